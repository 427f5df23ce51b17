"""Which sentences say the same thing, by a distance's embedder. These run where the distance does.

None of them is told which model wrote a sentence, so what they find favours neither.
"""

from collections.abc import Sequence
from itertools import compress, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from raydist.distances.embedding import EmbeddingDistance

Matrix = NDArray[np.float32]

ALIKE, AKIN = 0.55, 0.4
"""The likeness from which two sentences say the same, and that from which they may."""
_WORTH_A_LOOK = 0.25  # The likeness of a long sentence from which its parts are read too.
_FEWEST_WORDS = 6  # In such a part.
_AT_ONCE, _FEWEST_AT_ONCE = 0.006, 10  # A batch, as a share of the sentences and as a number.
UNRELATED = (
    "The train leaves at half past six.",
    "Boil the rice in salted water.",
    "Her second novel won no prizes.",
    "Copper conducts heat well.",
    "Thank you for waiting so long.",
    "Interest rates fell again in March.",
)


class Matches(NamedTuple):
    """For each of some stock sentences, the sentences that are like it."""

    alike: list[set[str]]
    embedded: int
    """The characters that were embedded to find those."""


def likeness(
    embedding: "EmbeddingDistance",
    these: Sequence[str],
    those: Sequence[str],
    unlike: Sequence[str] = UNRELATED,
) -> Matrix:
    """The cosines, on a scale on which the median pair of some `unlike` sentences is at 0.

    Some embedders, such as E5, put all sentences at a cosine of 0.7 or more. An English one does
    much the same with all sentences in Finnish.
    """
    unrelated = embedding.vectors(unlike)
    floor = max(
        0.0, float(np.median((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)]))
    )
    cosines = embedding.vectors(these) @ embedding.vectors(those).T
    return np.asarray((cosines - floor) / max(1 - floor, 1e-6), dtype=np.float32).round(3)


def best_likeness(
    embedding: "EmbeddingDistance", wanted: Sequence[str], sentences: Sequence[str]
) -> Matrix:
    """As `likeness`, but a long sentence is as like as the likest stretch of its words."""
    found = likeness(embedding, wanted, sentences)
    for row, sentence in zip(found, wanted, strict=True):
        size = max(_FEWEST_WORDS, len(sentence.split()) + 1)
        parts = [
            (at, " ".join(words[start : start + size]))
            for at in np.flatnonzero((row >= _WORTH_A_LOOK) & (row < ALIKE)).tolist()
            if len(words := sentences[at].split()) > size
            for start in (*range(0, len(words) - size, size // 2), len(words) - size)
        ]
        if parts:
            places, texts = zip(*parts, strict=True)
            np.maximum.at(row, [*places], likeness(embedding, [sentence], texts)[0])
    return found


def likely_matches(
    embedding: "EmbeddingDistance",
    wordings: Sequence[Sequence[str]],
    sentences: Sequence[str],
    unlike: Sequence[str],
) -> Matches:
    """Nearly all of the sentences that are like each stock one, with few of them embedded.

    `wordings` has each stock sentence, followed by others that are known to be like it. A sketch
    puts the sentences in order of their likeness to those, and they are embedded in that order
    until a whole batch is unlike.
    """
    known = [wording for own in wordings for wording in own]
    sketches = _whitened(embedding.sketches([*sentences, *known]))
    ends = len(sentences) + np.cumsum([0, *map(len, wordings)])
    step, waiting = max(_FEWEST_AT_ONCE, round(_AT_ONCE * len(sentences))), {}
    for number, (start, end) in enumerate(pairwise(ends)):
        nearness = sketches[: len(sentences)] @ sketches[start:end].mean(axis=0)
        waiting[number] = [sentences[at] for at in np.argsort(-nearness.round(4), kind="stable")]
    found, embedded = [set[str]() for _ in wordings], set[str]()
    while batch := sorted({sentence for own in waiting.values() for sentence in own[:step]}):
        rows = likeness(embedding, [own[0] for own in wordings], batch, unlike)
        for alike, row in zip(found, rows, strict=True):
            alike.update(compress(batch, row >= ALIKE))
        embedded.update(batch)
        waiting = {n: own[step:] for n, own in waiting.items() if found[n].intersection(own[:step])}
    return Matches(found, sum(map(len, embedded.difference(known))))


def _whitened(sketches: Matrix) -> Matrix:
    """Unit vectors, in which what all of the sentences share counts for little."""
    centred = _unit(sketches) - _unit(sketches).mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    return _unit(centred @ axes / np.sqrt(variances.clip(0) + variances.mean() + 1e-9))


def _unit(rows: Matrix) -> Matrix:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9))
