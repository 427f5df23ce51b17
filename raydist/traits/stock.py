"""Nominating stock sentences: what one model keeps saying, in various words. None is a finding."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from raydist.distances.likeness import AKIN, ALIKE, Matrix
from raydist.stats.permutation import Sparse
from raydist.traits.says import Said

_FIRST, _LAST = 3, 2
_MOST, _MOST_WORDINGS = 4, 20
_LEAST_Z = 1.7  # Three cases besides a sentence's own.
_TYPICAL = 0.63  # Sentences that share only a subject are less alike than this, on average.
_OVERLAP = 0.4  # The share of a nominee's sentences that may be like an earlier nominee too.

Wordings = list[str]
"""A nominee's most typical sentence, and then others that are like it."""


def edges_of(sentences: Sequence[Said]) -> list[str]:
    """A step's first and last plain sentences, where stock ones stand."""
    plain = [each.text for each in sentences if each.is_plain]
    return [*plain[:_FIRST], *plain[_FIRST:][-_LAST:]]


def nominate(
    sentences: Sequence[str],
    likeness: Matrix,
    own: Sequence[Sequence[int]],
    weights: Sparse,
    places: Sparse,
) -> list[Wordings]:
    """The sentences whose like one model says far more than the other, no two of them alike.

    `likeness` is between the `sentences`, and `own` has each text's places among those. `weights`
    turns the texts' values into the cases' gaps, and `places` sums the cases, as in `mine`.
    """
    nearest = np.array([likeness[each].max(axis=0, initial=0) for each in map(list, own)])
    has_it = nearest >= ALIKE
    gaps = np.asarray(weights @ has_it)
    # A sentence is like itself, which says nothing unless another case has it too.
    is_own = np.asarray(abs(weights) @ (nearest >= 0.999)) > 0
    gaps[is_own & (is_own.sum(axis=0) == 1)] = 0
    places = sparse.csr_array(places)
    z = (places @ gaps) / np.sqrt((places @ np.square(gaps)).clip(1))
    scores = np.square(z)
    scores[1:] -= 2 * np.log(len(scores))  # The best of many topics is partly luck.
    signs, scores = np.sign(z[scores.argmax(axis=0), range(len(sentences))]), scores.max(axis=0)
    counts = has_it.sum(axis=0)
    typical = ((nearest * has_it).sum(axis=0) - 1) / (counts - 1).clip(1)
    scores = np.where((scores >= _LEAST_Z**2) & (typical >= _TYPICAL), scores * typical, 0)

    found, taken = list[Wordings](), np.zeros(len(sentences), bool)
    for at in np.argsort(-scores.round(6), kind="stable")[: np.count_nonzero(scores)]:
        alike = np.flatnonzero(likeness[at] >= ALIKE)
        if len(found) < _MOST and taken[alike].mean() <= _OVERLAP and not taken[at]:
            # Two akin sentences of one model's are one change.
            taken |= likeness[at] >= np.where(signs == signs[at], AKIN, ALIKE)
            others = (sentences[each] for each in alike[:_MOST_WORDINGS] if each != at)
            found.append([sentences[at], *others])
    return found
