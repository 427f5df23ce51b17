"""Matrices that are means over questions, kept so that the questions can be resampled."""

from collections.abc import Sequence

import numpy as np

from raydist.ranking.completion import Matrix

BLOCKS = 100


class BlockMeans:
    """A matrix of means, kept in blocks of questions so that its memory is bounded."""

    def __init__(self, models: int) -> None:
        self._sums = np.zeros((BLOCKS, models, models))
        self._counts = np.zeros((BLOCKS, models, models))

    def add(self, question: int, values: Matrix) -> None:
        """One question's values, with NaN where it has none."""
        self._sums[question % BLOCKS] += np.nan_to_num(values)
        self._counts[question % BLOCKS] += ~np.isnan(values)

    def add_pair(self, i: int, j: int, questions: Sequence[int], values: Sequence[float]) -> None:
        """One pair's values, on the questions with these numbers."""
        blocks = np.array([question % BLOCKS for question in questions], dtype=int)
        for table, amounts in ((self._sums, values), (self._counts, None)):
            table[:, [i, j], [j, i]] += np.bincount(blocks, amounts, BLOCKS)[:, None]

    def counts(self) -> Matrix:
        """The number of questions behind each mean."""
        return np.asarray(self._counts.sum(axis=0))

    def mean(self, weights: Matrix | None = None) -> Matrix:
        """The means under the `weights` of `resampled`. NaN where no question has a value."""
        weights = np.ones(BLOCKS) if weights is None else weights
        with np.errstate(invalid="ignore"):
            return np.asarray(
                np.tensordot(weights, self._sums, 1) / np.tensordot(weights, self._counts, 1)
            )


def resampled(rng: np.random.Generator) -> Matrix:
    """The Bayesian bootstrap's weights. None is 0, so no cell is ever left empty."""
    return rng.exponential(size=BLOCKS)
