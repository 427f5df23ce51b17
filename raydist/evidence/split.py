"""The two sides of a random split of traffic, in which each case has one model's answer."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from raydist.dialogue import Answer
from raydist.evidence.pairing import Paired, Pairing
from raydist.evidence.table import Evidence
from raydist.stats.permutation import REST, Array, Indices, PermutationTest, Sparse
from raydist.traits.base import Trait

_FEWEST_ON_A_SIDE = 4  # The cases that a block's smaller side has on average.


class Split(Pairing):
    """The test deals whole cases between the models, within a block of like topics and segments.

    A case's score is its gap from its block's median. Its gap is that score, with its side's sign
    and weight, so that the mean gap is the difference between the sides, as in a pairing. Of `a`
    and `b`, one is NaN.
    """

    def __init__(self, evidence: Evidence, cases: Iterable[int], blocks: Indices) -> None:
        """`blocks` number the block of each case in the evidence."""
        super().__init__(evidence, cases)
        self._all_blocks, self._blocks = blocks, blocks[self.cases]
        self.is_second = self._sizes[1::2] > 0

    def _sides(self, case: int) -> tuple[list[int], list[int]]:
        a, b = (self.evidence.answered_rows(case, model) for model in self.evidence.models)
        return a, b

    def among(self, cases: Iterable[int]) -> "Split":
        return Split(self.evidence, cases, self._all_blocks)

    def _pair(self, trait: Trait) -> Paired:
        a, b, _ = self._means(trait)
        values = pl.DataFrame({"value": np.fmax(a, b), "block": self._blocks}, nan_to_null=True)
        middle = values.select(pl.col("value").median().over("block")).to_series().to_numpy()
        scores = trait.gaps(middle, np.fmax(a, b))
        weights = self._side_weights(~np.isnan(scores))
        scores = np.nan_to_num(scores).round(12) * (weights != 0)
        return Paired(a, b, scores * weights, weights != 0, scores)

    def _side_weights(self, known: NDArray[np.bool]) -> Array:
        """For each case, its block's size over its side's, signed. 0 if a side has no `known`."""
        cells = 2 * self._blocks + self.is_second
        counts = np.bincount(cells, known, 2 * self._blocks.max(initial=0) + 2)
        own, other = counts[cells], counts[cells ^ 1]
        return np.asarray(
            known * (other > 0) * (2 * self.is_second - 1) * (1 + other / own.clip(1))
        )

    def test(self, columns: Sparse) -> PermutationTest:
        return PermutationTest(columns, self._blocks, np.where(self.is_second, 0, REST))

    @property
    def rivals(self) -> list[list[Answer]]:
        """Any two cases in a row, since their order is random."""
        own = super().rivals
        return [[*first, *second] for first, second in zip(own[::2], own[1::2], strict=False)]

    def _weigh(self, cells: Indices, counts: Indices) -> Array:
        has_text = counts[::2] + counts[1::2] > 0
        return np.asarray(self._side_weights(has_text)[cells // 2] / 2 / counts[cells])

    @property
    def unit_weights(self) -> sparse.csr_array:
        sizes = abs(self.weights)
        return sparse.csr_array(sizes.multiply(1 / sizes.sum(axis=1).clip(min=1e-12)[:, None]))


def blocks_of(evidence: Evidence, groupings: Sequence[Sequence[Hashable]]) -> Indices:
    """Each case's block: its group in the first of the `groupings` where that is large enough.

    A small group often has one side alone, and would drop out of every test. So the cases of such
    groups fall to the next grouping, and at last into one block.
    """
    share = np.mean([evidence.models[0] in episodes for episodes in evidence.episodes])
    fewest, blocks = _FEWEST_ON_A_SIDE / min(share, 1 - share), np.zeros(len(evidence.cases), int)
    numbers: dict[Hashable, int] = {}
    for level, groups in enumerate(groupings):
        left = np.flatnonzero(blocks == 0).tolist()
        sizes = Counter(groups[case] for case in left)
        for case in (case for case in left if sizes[groups[case]] >= fewest):
            blocks[case] = numbers.setdefault((level, groups[case]), len(numbers) + 1)
    return blocks


def in_random_pairs(a: Array, b: Array) -> tuple[Array, Array]:
    """Two samples as one of pairs, in which each of the smaller meets a mean of the larger's.

    The pairs are independent, so the bounds on a paired change hold for them. Each sample must be
    in an order that its values did not decide.
    """
    if not (count := min(len(a), len(b))):
        return a[:0], b[:0]
    groups = [np.arange(len(side)) % count for side in (a, b)]
    first, second = (
        np.bincount(g, x) / np.bincount(g) for g, x in zip(groups, (a, b), strict=True)
    )
    return first, second
