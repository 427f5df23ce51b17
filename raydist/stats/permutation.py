"""The one permutation test: does a group of rows have higher or lower values than the others?

Each row is in one block and one group. If the groups are alike, any other dealing of the groups
among a block's rows was as likely as the one that was seen. So the dealings give the exact null
distribution of any statistic, whatever the columns are and however they go together.

| Question | A row | A block | A group |
|---|---|---|---|
| Does a trait differ between two models? | A model on a case | A case | The second model |
| The same, with no cases in common | A case | A topic or segment | The second model |
| Is a topic further apart than others? | A case | The topic and its control | The topic |
| Does one of many models stand out? | A model on a case | A case | Each model |

A column is a trait in one place: it holds 0 for the rows outside that place.
"""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Sparse = sparse.csr_array | sparse.csc_array

ALPHA = 0.05
"""The usual chance of any false alarm in a run."""
REST = -1
"""The group of the rows that are only compared with."""

_MOST_DRAWS, _FEWEST_DRAWS, _WORK = 9999, 3999, 2e8
_DRAWS_TO_RESOLVE = 60  # Over the error rate, of which one family of tests may get a tenth.
_CELLS_AT_ONCE, _LARGE_BLOCK = 800_000, 1000
_THREADS = min(4, os.cpu_count() or 1)
_TIE = 1e-9


class PermutationTest:
    """The z of each column in each group, as it was seen and under random dealings.

    z is the group's sum, less what its blocks lead one to expect, over a standard error. That is
    the larger of two: the one under permutation, and one from the spread within each side. The
    second allows for a group that is merely noisier, as Welch's t does. With two rows in each
    block, the two are equal, and z is Σ gap / √(Σ gap²).
    """

    def __init__(self, values: Sparse | Array, blocks: Indices, groups: Indices) -> None:
        """`values` are rows × columns, and `blocks` and `groups` number each row's from 0.

        If there are several groups beside `REST`, each may have only one row in a block.
        """
        self._groups, self._count = groups, int(groups.max(initial=0)) + 1
        sizes = np.bincount(blocks, minlength=1).clip(min=1)[:, None]
        in_block, rows = _one_hot(blocks, len(sizes)), sparse.csr_array(values)
        members = (in_block.T @ _one_hot(groups, self._count)).toarray()
        shares = members / sizes
        means = sparse.csr_array((in_block.T @ rows).multiply(1 / sizes))
        unbiased = sizes / (sizes - 1).clip(min=1)
        squares = (rows - in_block @ means).power(2).multiply(unbiased[blocks])
        spreads = (in_block.T @ squares).T

        self._values = sparse.csr_array(rows.T)
        self._expected = (means.T @ members)[:, :, None]
        self._pooled = (spreads @ (shares * (1 - shares)))[:, :, None].clip(min=1e-18)
        # The variance within the sides is a part that no dealing moves, plus one for each member.
        self._unmoved = (spreads @ shares**2)[:, :, None]
        self._moved = sparse.csr_array(squares.multiply(1 - 2 * shares.max(axis=1)[blocks, None]).T)
        self._moved.eliminate_zeros()
        # A row of zeros, such as one side of each pair of gaps, need not be dealt a group.
        self._used = np.union1d(self._values.indices, self._moved.indices)
        self._values, self._moved = self._values[:, self._used], self._moved[:, self._used]
        place = np.full(len(groups), -1)
        place[self._used] = np.arange(len(self._used))
        self._blocks = [(groups[own].astype(np.int16), place[own]) for own in _rows_by_size(blocks)]
        """For each size of block: its rows' groups, and their places among the used or else -1."""

    @classmethod
    def of_gaps(cls, gaps: Sparse | Array) -> Self:
        """The test of paired gaps, which are cases × columns. A dealing flips whole cases."""
        cases = np.arange(gaps.shape[0])
        values = sparse.vstack([sparse.csr_array(gaps), sparse.csr_array(gaps.shape)], format="csr")
        return cls(sparse.csr_array(values), np.tile(cases, 2), np.repeat([0, REST], len(cases)))

    @property
    def observed(self) -> Array:
        """The z that were seen: each group's for the first column, then for the second, and on."""
        return self._z(self._groups[self._used, None])[:, 0]

    def draws(self, seed: int, alpha: float = ALPHA) -> Iterator[Array]:
        """Matrices with the rows of `observed`, and a column a dealing. The first was seen.

        There are enough dealings to resolve a run's error rate of `alpha`.
        """
        work = 1 + self._values.nnz + self._moved.nnz
        usual = np.clip(_WORK / work, _FEWEST_DRAWS, _MOST_DRAWS)
        total = 1 + int(max(usual, _DRAWS_TO_RESOLVE / alpha))
        step = 1 + _CELLS_AT_ONCE // max(1, len(self._used), self._expected.size)
        starts = range(0, total, step)

        def chunk(start: int) -> Array:
            dealt = self._dealt(min(step, total - start), np.random.default_rng([seed, start]))
            if not start:
                dealt[:, 0] = self._groups[self._used]
            return self._z(dealt)

        # Each chunk has a generator of its own, so the threads' timing changes nothing.
        with ThreadPoolExecutor(_THREADS) as threads:
            for at in range(0, len(starts), _THREADS):
                yield from threads.map(chunk, starts[at : at + _THREADS])

    def _dealt(self, draws: int, rng: np.random.Generator) -> NDArray[np.int16]:
        """The used rows × draws of the rows' groups, shuffled within each block."""
        dealt = np.full((len(self._used) + 1, draws), REST, np.int16)  # The last is for the unused.
        for groups, places in self._blocks:
            if groups.shape[1] == 2:  # A coin for each pair is many times quicker than a shuffle.
                bits = rng.integers(0, 256, (len(groups), -(-draws // 8)), dtype=np.uint8)
                pairs, sides = np.nonzero(places >= 0)
                coins = np.unpackbits(bits[pairs], axis=1, count=draws)
                own, other = groups[pairs, sides, None], groups[pairs, 1 - sides, None]
                dealt[places[pairs, sides]] = own + coins * (other - own)
            elif groups.shape[1] > _LARGE_BLOCK and self._count == 1:
                # Picking the members of one group takes less than a shuffle.
                for members, own in zip((groups != REST).sum(axis=1), places, strict=True):
                    picks = [rng.choice(own, members, False, shuffle=False) for _ in range(draws)]
                    dealt[np.array(picks), np.arange(draws)[:, None]] = 0
            else:
                each = np.broadcast_to(groups[:, :, None], (*groups.shape, draws))
                dealt[places] = rng.permuted(each, axis=1)
        return dealt[:-1]

    def _z(self, dealt: NDArray[np.integer]) -> Array:
        shape = len(self._expected), self._count, dealt.shape[1]
        if self._count == 1:
            members: Array | Sparse = (dealt == 0).astype(float)
        else:
            rows, draws = np.nonzero(dealt != REST)
            cells = rows, dealt[rows, draws].astype(int) * shape[2] + draws
            members = sparse.csr_array(
                (np.ones(len(rows)), cells), (len(dealt), shape[1] * shape[2])
            )

        def summed(columns: Sparse) -> Array:
            sums = columns @ members
            return np.reshape(sums if isinstance(sums, np.ndarray) else sums.toarray(), shape)

        variance = self._pooled
        if self._moved.nnz:
            variance = np.maximum(variance, self._unmoved + summed(self._moved))
        z = (summed(self._values) - self._expected) / np.sqrt(variance)
        return np.reshape(z * (self._pooled > 1e-18), (-1, shape[2]))


def step_down(draws: Iterable[Array], observed: Array | None = None) -> Array:
    """Each hypothesis' p-value, allowing for all of them: Westfall and Young's step-down maximum.

    `draws` are matrices of hypotheses × dealings of a statistic that is high where a hypothesis is
    false. The highest `observed` one is set against each dealing's maximum, the next against the
    maximum of the others, and so on. By default, `observed` is the first dealing.
    """
    chunks = iter(draws)
    first = next(chunks)
    observed = first[:, 0] if observed is None else observed
    rising, reached, total = np.argsort(observed, kind="stable"), np.zeros(len(observed)), 0
    for chunk in chain([first], chunks):
        maxima = np.maximum.accumulate(chunk[rising], axis=0)
        reached += (maxima >= observed[rising, None] - _TIE).sum(axis=1)
        total += chunk.shape[1]
    p_values = np.empty(len(observed))
    p_values[rising[::-1]] = np.maximum.accumulate(reached[::-1].clip(min=1)) / total
    return p_values


def own_p_values(draws: Array) -> Array:
    """For statistics × dealings: the share of each statistic's dealings that reach each one."""
    reaching = [np.searchsorted(np.sort(row), row, side="right") for row in -draws.round(9)]
    return np.asarray(np.reshape(reaching, draws.shape) / draws.shape[1])


def ranks(values: Array) -> Array:
    """From 1, with the mean rank for ties. SciPy's function takes a second to import."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, side="right") + 1) / 2


def known(values: Array) -> Array:
    """The values that are not NaN."""
    return values[~np.isnan(values)]


def z_of(gaps: Array) -> float:
    """The z of one column of paired gaps."""
    return float(gaps.sum() / (np.sqrt(np.square(gaps).sum()) or 1))


def _one_hot(labels: Indices, count: int) -> sparse.csr_array:
    (rows,) = np.nonzero(labels != REST)
    return sparse.csr_array((np.ones(len(rows)), (rows, labels[rows])), (len(labels), count))


def _rows_by_size(blocks: Indices) -> list[Indices]:
    """For each size of block, a matrix with the rows of one such block in each line."""
    order = np.argsort(blocks, kind="stable")
    sizes = np.bincount(blocks)[blocks[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
