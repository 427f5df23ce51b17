"""Exact tests on paired gaps, by flipping their signs.

If two models are equal, swapping their answers to a question changes nothing but the sign of every
gap on that question. So the gaps that were seen are one draw among all the ways to flip whole
questions, whatever the traits are and however they go together.

Gaps are a sparse matrix of questions × columns, and a column's z is Σ gap / √(Σ gap²).
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[np.float64]
Sparse = sparse.csr_array | sparse.csc_array
Statistic = Callable[[Array], Array]
"""From a matrix of columns × draws of z, a number for each draw. High speaks for a difference."""

_MOST_DRAWS, _FEWEST_DRAWS, _WORK = 9999, 3999, 2e8
_CELLS_AT_ONCE = 4_000_000
_TIE = 1e-9


def z_of(gaps: Array) -> float:
    return float(gaps.sum() / (np.sqrt(np.square(gaps).sum()) or 1))


def under_flips(gaps: Sparse, statistics: Sequence[Statistic], seed: int) -> Array:
    """A matrix of statistics × draws. The first draw flips nothing, and the rest are random."""
    columns = sparse.csr_array(gaps.T)
    norms = np.sqrt(columns.multiply(columns).sum(axis=1))
    columns = sparse.csr_array(columns.multiply(1 / np.where(norms > 0, norms, 1)[:, None]))
    draws = 1 + int(np.clip(_WORK / (1 + columns.nnz), _FEWEST_DRAWS, _MOST_DRAWS))
    step, rng, found = 1 + _CELLS_AT_ONCE // max(1, *columns.shape), np.random.default_rng(seed), []
    for start in range(0, draws, step):
        size = columns.shape[1], min(step, draws - start)
        signs = 2.0 * rng.integers(0, 2, size, dtype=np.int8) - 1
        if not start:
            signs[:, 0] = 1
        z = columns @ signs
        found.append([statistic(z) for statistic in statistics])
    return np.concatenate(found, axis=1)


def share_as_high(draws: Array, values: Array | float) -> Array:
    """The p-value of each of `values`: the share of `draws` that reach it."""
    return np.asarray(1 - np.searchsorted(np.sort(draws), values - _TIE) / len(draws))


def combined_p(draws: Array) -> float:
    """One p-value for several statistics, nearly as small as the best one's.

    Each draw gets the harmonic mean of its own p-values, and is then ranked by that.
    """
    ranks = scipy.stats.rankdata(-draws.round(9), method="max", axis=1)
    combined = (1 / ranks).sum(axis=0)
    return float(share_as_high(combined, combined[0]))


def above_zero_p(values: Sequence[float], seed: int) -> float:
    """The one-sided p-value for "the mean is above 0"."""
    column = sparse.csc_array(np.reshape(values, (-1, 1)))
    (draws,) = under_flips(column, [lambda z: z[0]], seed)
    return float(share_as_high(draws, draws[0]))
