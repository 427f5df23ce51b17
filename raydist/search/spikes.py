"""Spikes: the few subtrees, or meetings of two, whose effect is far larger than their peers'.

A Gaussian process gives all the blocks of a tree one prior. Where one block in hundreds stands
out, it shrinks that one towards nothing, and believes in the noise of the others. So such effects
are picked one by one, by their posterior odds, and each gets a variance of its own.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from raydist.search.embedding import EmdEmbedding, Indices

Array = NDArray[np.float64]
_VARIANCE = 4.0  # Of a spike's effect, in that of one question's distance.
_EXPECTED = 0.5  # Spikes of each kind, before any evidence.
_MOST, _LEAST_CHANCE = 12, 0.03


class Spike(NamedTuple):
    nodes: tuple[int, ...]
    """A tuple has the effect if it touches all of these."""
    variance: float


def touches(embedding: EmdEmbedding, x: Indices, spikes: Sequence[Spike]) -> Array:
    """Whether each tuple has each spike's effect, as a matrix of tuples × spikes."""
    nodes, found = x // embedding.k, np.ones((len(x), len(spikes)))
    for column, spike in enumerate(spikes):
        for node in spike.nodes:
            found[:, column] *= (nodes == node).any(axis=1)
    return found


def find_spikes(embedding: EmdEmbedding, x: Indices, y: Array, precision: Array) -> list[Spike]:
    """The spikes that best explain `y`. `precision` is its inverse covariance with no spike."""
    candidates, kinds, features = _candidates(embedding, x)
    peers = Counter(kinds)
    prior = np.log([_EXPECTED / peers[kind] for kind in kinds])
    # As in Tipping and Faul's fast sparse Bayesian learning: each pick is a rank-one update.
    weighted = np.asarray(features @ precision)
    information, effect = features.multiply(weighted).sum(axis=1), weighted @ y
    spikes: list[Spike] = []
    taken: list[Array] = []
    while len(spikes) < _MOST:
        spread = 1 / (information + 1 / _VARIANCE)
        odds = prior + (effect**2 * spread + np.log(spread / _VARIANCE)) / 2
        pick = int(odds.argmax())
        if (chance := special.expit(odds[pick])) < _LEAST_CHANCE:
            break
        # The variance at which the posterior mean is that of the mixture of spike and no spike.
        share = chance * spread[pick]
        spikes.append(Spike(candidates[pick], float(share / (1 - share * information[pick]))))
        overlap = features @ weighted[pick] - sum(past * past[pick] for past in taken)
        effect = effect - overlap * share * effect[pick]
        information = (information - overlap**2 * share).clip(min=0)
        taken.append(overlap * np.sqrt(share))
        prior[pick] = -np.inf
    return spikes


def _candidates(
    embedding: EmdEmbedding, x: Indices
) -> tuple[list[tuple[int, ...]], list[int], sparse.csr_array]:
    """The spikes that some tuple has; each one's level, or -1 for a meeting; and their tuples."""
    kinds: dict[tuple[int, ...], int] = {}
    rows: dict[tuple[int, ...], list[int]] = {}
    for level in range(embedding.levels):
        for row, nodes in enumerate(embedding.counts(x, level).tolist()):
            distinct = sorted(set(nodes) - {-1})
            meetings = combinations(distinct, 2) if level == 0 else ()
            for candidate in (*zip(distinct), *meetings):
                kinds[candidate] = level if len(candidate) == 1 else -1
                rows.setdefault(candidate, []).append(row)
    starts = np.cumsum([0, *map(len, rows.values())])
    cells = (np.ones(starts[-1]), np.concatenate(list(rows.values())), starts)
    return list(rows), list(kinds.values()), sparse.csr_array(cells, shape=(len(rows), len(x)))
