"""Two models' rows of the evidence, side by side on each case."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from raydist.dialogue import Answer, Question
from raydist.evidence.table import Evidence
from raydist.stats.paired import means_by
from raydist.stats.permutation import REST, Array, PermutationTest, Sparse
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
    scores: Array
    """What the tests read: a number for each of the pairing's units."""


class Pairing:
    """Some cases of a comparison. `pairing[trait]` gives a trait's values and gaps on them.

    Every sample counts. Where both models have as many, the test swaps the two sides of a case.
    Otherwise those are not exchangeable, so it deals the case's samples between the models. Its
    *units* are therefore the cases, followed by the samples of the uneven ones.
    """

    def __init__(self, evidence: Evidence, cases: Iterable[int] | None = None) -> None:
        self.evidence = evidence
        self.cases = list(range(len(evidence.cases)) if cases is None else cases)
        self.rows: list[tuple[list[int], list[int]]] = []
        """For each case, the first model's rows in the table, and the second's."""
        for case in self.cases:
            a, b = (evidence.answered_rows(case, model) for model in evidence.models)
            self.rows.append((a, b) if a and b else ([], []))
        sides = [side for both in self.rows for side in both]
        self._all_rows = np.array([row for side in sides for row in side], dtype=int)
        # For each of those rows: twice its case, plus its side.
        self._cells = np.repeat(np.arange(len(sides)), [*map(len, sides)] or 0)
        self._sizes = np.bincount(self._cells, minlength=len(sides))
        self._is_even = self._sizes[::2] == self._sizes[1::2]
        self._dealt = np.flatnonzero(~self._is_even[self._cells // 2])
        """The places in `_all_rows` of the samples that are units."""
        self.unit_cases = np.concatenate([np.arange(len(self)), self._cells[self._dealt] // 2])
        self._paired: dict[str, Paired] = {}

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, trait: Trait) -> Paired:
        if trait.name not in self._paired:
            self.evidence.add([trait])
            a, b, gaps = self._conflicts() if trait.of_pairs else self._means(trait)
            known, gaps = ~np.isnan(gaps), np.nan_to_num(gaps).round(12)
            self._paired[trait.name] = Paired(a, b, gaps, known, self._scores(trait, gaps))
        return self._paired[trait.name]

    def _scores(self, trait: Trait, gaps: Array) -> Array:
        """An even case's gap, and each sample's gap from the mean of its uneven case."""
        # These have one value for each side, however many samples it has.
        if trait.of_pairs or trait.in_words or not len(self._dealt):
            return self.swapped_whole(gaps)
        values = self.evidence.values(trait.name)[self._all_rows[self._dealt]]
        cases = self.unit_cases[len(self) :]
        means = means_by(cases, values, len(self))
        own = np.nan_to_num(trait.gaps(means[cases], values)).round(12)
        return np.concatenate([gaps * self._is_even, own])

    def swapped_whole(self, gaps: Array) -> Array:
        """The units' scores for gaps whose sign alone the test may change, in any case."""
        return np.pad(gaps, (0, len(self._dealt)))

    def varying(self, scores: Array) -> NDArray[np.bool]:
        """Whether each case's answers differ in a trait. No dealing changes that."""
        return np.bincount(self.unit_cases, scores != 0, len(self)) > 0

    def test(self, columns: Sparse) -> PermutationTest:
        """The test of whether B is above A in some columns of scores, with a row for each unit."""
        cases, cells = np.arange(len(self)), self._cells[self._dealt]
        own, other = self._sizes[cells], self._sizes[cells ^ 1]
        # So an uneven case adds half of its gap to a sum, as an even one does.
        weights = np.concatenate([np.ones(len(self)), (own + other) / (2 * own * other)])
        rows = sparse.csr_array(columns.multiply(weights[:, None]))
        zeros = sparse.csr_array((len(self), rows.shape[1]))
        return PermutationTest(
            sparse.csr_array(sparse.vstack([rows[: len(self)], zeros, rows[len(self) :]])),
            np.concatenate([cases, cases, len(self) + cells // 2]),
            np.concatenate([np.repeat([0, REST], len(self)), np.where(cells % 2, 0, REST)]),
        )

    def _means(self, trait: Trait) -> tuple[Array, Array, Array]:
        values = self.evidence.values(trait.name)[self._all_rows]
        a, b = means_by(self._cells, values, 2 * len(self)).reshape(-1, 2).T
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

    @property
    def unit_weights(self) -> sparse.csr_array:
        """As `weights`, but for the units' scores."""
        samples = sparse.eye_array(len(self._cells), format="csr")[self._dealt]
        even = self.weights.multiply(self._is_even[:, None])
        return sparse.csr_array(sparse.vstack([even, samples]))
