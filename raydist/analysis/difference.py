"""Do two models differ at all? An exact test that needs one answer from each."""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy
from scipy import sparse

from raydist.analysis.answered import Answered
from raydist.keys import seed_of
from raydist.stats.flips import Array, Statistic, combined_p, under_flips
from raydist.traits.base import Trait
from raydist.traits.corpus import Corpus, Indices

_TOKEN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{L}\p{M}\p{N}']+|\n+|\S"
_PHRASES, _QUESTIONS_FOR_PHRASES = 1000, 1500


def difference_p(
    answered: Answered, traits: Iterable[Trait], topics: Sequence[Indices], seed: int
) -> float:
    """The p-value of "swapping the two models' answers to a question would change nothing".

    It weighs the traits, the traits within each of the `topics`, and the commonest phrases. Of
    each group it takes the sum of the squared z, which sees many small changes, and the largest,
    which sees a single one.
    """
    gaps = sparse.csc_array(np.column_stack([_ranked(answered[trait].gaps) for trait in traits]))
    groups = [gaps, _phrase_gaps(answered)]
    if topics:
        inside = (np.bincount(rows, minlength=len(answered))[:, None] for rows in topics)
        groups.append(sparse.hstack([gaps.multiply(rows).tocsc() for rows in inside]))
    ends = np.cumsum([0, *(group.shape[1] for group in groups)])
    statistics = [each for n in range(len(groups)) for each in _statistics(*ends[n : n + 2])]
    return combined_p(under_flips(sparse.hstack(groups), statistics, seed_of("difference", seed)))


def _ranked(gaps: Array) -> Array:
    """Signed ranks, as in Wilcoxon's test, so that one odd answer among few can't hide a change."""
    ranks = np.zeros(len(gaps))
    ranks[gaps != 0] = scipy.stats.rankdata(abs(gaps[gaps != 0]))
    return ranks * np.sign(gaps)


def _statistics(start: int, end: int) -> list[Statistic]:
    def total(z: Array) -> Array:
        return np.asarray(np.einsum("ij,ij->j", z[start:end], z[start:end]))

    return [total, lambda z: abs(z[start:end]).max(axis=0, initial=0)]


def _phrase_gaps(answered: Answered) -> sparse.csc_array:
    """The gaps in the words, signs and pairs of them on which the answers most often differ.

    They are picked by the size of their gaps alone, which is blind to the model.
    """
    some = Answered(answered.exchanges[:_QUESTIONS_FOR_PHRASES])
    runs = Corpus(some.texts, _TOKEN).runs(2, fewest=3)
    gaps = sparse.csc_array(some.weights @ sparse.hstack([each.texts for each in runs]))
    gaps.data = gaps.data.round(12)
    gaps.eliminate_zeros()
    counts = np.diff(gaps.indptr)
    gaps = gaps[:, np.argsort(-counts, kind="stable")[: min(_PHRASES, (counts > 2).sum())]]
    unread = sparse.csc_array((len(answered) - len(some), gaps.shape[1]))
    return sparse.csc_array(sparse.vstack([gaps, unread]))
