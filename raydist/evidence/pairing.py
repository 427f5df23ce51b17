"""Two models' rows of the evidence, side by side on each case."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from raydist.dialogue import Answer, Question
from raydist.evidence.table import Evidence
from raydist.stats.permutation import Array
from raydist.traits.base import Trait


class Exchange(NamedTuple):
    """A question, and the samples of each model that are compared."""

    question: Question
    a: Sequence[Answer]
    b: Sequence[Answer]


class Paired(NamedTuple):
    """A trait on each case: the mean of each model's samples, and B's gap over A."""

    a: Array
    b: Array
    gaps: Array
    """The gaps are 0 where they are not `known`."""
    known: NDArray[np.bool]
    """Whether both models have a value."""


class Pairing:
    """Some cases of a comparison. `pairing[trait]` gives a trait's values and gaps on them.

    Both models' samples of a case are cut to the same number, or the two could not be swapped.
    """

    def __init__(self, evidence: Evidence, cases: Iterable[int] | None = None) -> None:
        self.evidence = evidence
        self.cases = list(range(len(evidence.cases)) if cases is None else cases)
        self.rows: list[tuple[list[int], list[int]]] = []
        """For each case, the first model's rows in the table, and the second's."""
        for case in self.cases:
            a, b = (evidence.answered_rows(case, model) for model in evidence.models)
            self.rows.append((a[: len(b)], b[: len(a)]))
        sides = [side for both in self.rows for side in both]
        self._all_rows = np.array([row for side in sides for row in side], dtype=int)
        # For each of those rows: twice its case, plus its side.
        self._cells = np.repeat(np.arange(len(sides)), [*map(len, sides)] or 0)
        self._paired: dict[str, Paired] = {}

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, trait: Trait) -> Paired:
        if trait.name not in self._paired:
            self.evidence.add([trait])
            a, b, gaps = self._conflicts() if trait.of_pairs else self._means(trait)
            self._paired[trait.name] = Paired(a, b, np.nan_to_num(gaps).round(12), ~np.isnan(gaps))
        return self._paired[trait.name]

    def _means(self, trait: Trait) -> tuple[Array, Array, Array]:
        values = self.evidence.values(trait.name)[self._all_rows]
        cells, values = self._cells[~np.isnan(values)], values[~np.isnan(values)]
        counts = np.bincount(cells, minlength=2 * len(self))
        with np.errstate(invalid="ignore"):
            a, b = (np.bincount(cells, values, len(counts)) / counts).reshape(-1, 2).T
        return a, b, trait.gaps(a, b)

    def _conflicts(self) -> tuple[Array, Array, Array]:
        """The share of a model's own pairs of answers that conflict, and of those between."""
        shares = [each[:3] if each else (None,) * 3 for each in self.evidence.clashes()]
        own, between, gaps = np.array(shares, dtype=float).reshape(-1, 3)[self.cases].T
        return own, between, gaps

    @cached_property
    def exchanges(self) -> list[Exchange]:
        cases, replies = self.evidence.cases, self.evidence.replies
        return [
            Exchange(
                cases[case].question, *([replies[row].answer for row in side] for side in both)
            )
            for case, both in zip(self.cases, self.rows, strict=True)
        ]

    @property
    def shared(self) -> int:
        """The number of cases that both models were asked."""
        return sum(bool(a) for a, _ in self.rows)

    @property
    def texts(self) -> list[str]:
        """Every answer that is compared, case by case."""
        return [self.evidence.replies[row].answer.text for row in self._all_rows]

    @cached_property
    def weights(self) -> sparse.csr_array:
        """The matrix of cases × `texts` that turns a value of each text into the cases' gaps."""
        places = np.flatnonzero([bool(text) for text in self.texts])
        cells = self._cells[places]
        counts = np.bincount(cells, minlength=2 * len(self))
        weights = (counts[cells ^ 1] > 0) * (2 * (cells % 2) - 1) / counts[cells]
        shape = len(self), len(self._cells)
        return sparse.csr_array((weights, (cells // 2, places)), shape=shape)
