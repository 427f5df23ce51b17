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
from raydist.stats.permutation import REST, Array, Indices, PermutationTest, Sparse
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

    In a replay, a case's score is the plain sum of its steps' differences. That is 0 on average for
    equal models, which no ratio or rank of it need be.
    """

    def __init__(self, evidence: Evidence, cases: Iterable[int] | None = None) -> None:
        self.evidence = evidence
        self.cases = list(range(len(evidence.cases)) if cases is None else cases)
        self.rows = [*map(self._sides, self.cases)]
        """For each case, the first model's rows in the table, and the second's."""
        sides = [side for both in self.rows for side in both]
        self._all_rows = np.array([row for side in sides for row in side], dtype=int)
        # For each of those rows: twice its case, plus its side.
        self._cells = np.repeat(np.arange(len(sides)), [*map(len, sides)] or 0)
        self._sizes = np.bincount(self._cells, minlength=len(sides))
        first, second = self._sizes[::2], self._sizes[1::2]
        self._is_even = (first == second) | (first * second == 0)
        self._dealt = np.flatnonzero(~self._is_even[self._cells // 2])
        """The places in `_all_rows` of the samples that are units."""
        self.unit_cases = np.concatenate([np.arange(len(self)), self._cells[self._dealt] // 2])
        self._paired: dict[str, Paired] = {}

    def _sides(self, case: int) -> tuple[list[int], list[int]]:
        a, b = (self.evidence.answered_rows(case, model) for model in self.evidence.models)
        return (a, b) if a and b else ([], [])

    def among(self, cases: Iterable[int]) -> "Pairing":
        """The same kind of pairing, of other cases in the evidence."""
        return Pairing(self.evidence, cases)

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, trait: Trait) -> Paired:
        if trait.name not in self._paired:
            self.evidence.add([trait])
            self._paired[trait.name] = self._pair(trait)
        return self._paired[trait.name]

    def _pair(self, trait: Trait) -> Paired:
        a, b, gaps = self._conflicts() if trait.of_pairs else self._means(trait)
        known, gaps = ~np.isnan(gaps), np.nan_to_num(gaps).round(12)
        is_summed = self.evidence.is_replay and not trait.of_pairs
        scores = np.nan_to_num(b - a).round(12) if is_summed else self._scores(trait, gaps)
        return Paired(a, b, gaps, known, scores)

    def _scores(self, trait: Trait, gaps: Array) -> Array:
        """An even case's gap, and each sample's gap from the mean of its uneven case."""
        # These have one value for each side, however many samples it has.
        if trait.of_pairs or trait.in_words or trait.is_judged or not len(self._dealt):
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
    def rivals(self) -> list[list[Answer]]:
        """Groups of answers that equal models would make alike, with no word of whose each is."""
        return [[*a, *b] for _, a, b in self.exchanges]

    @property
    def shared(self) -> int:
        """The number of cases that are compared."""
        return sum(bool(a or b) for a, b in self.rows)

    @cached_property
    def texts(self) -> list[str]:
        """Every answer that is compared, case by case. In a replay, each step is one."""
        if not self.evidence.is_replay:
            return [self.evidence.replies[row].answer.text for row in self._all_rows]
        return [step.text for row in self._all_rows for step in self.evidence.reader.steps_of(row)]

    @cached_property
    def weights(self) -> sparse.csr_array:
        """The matrix of cases × `texts` that turns a value of each text into the cases' gaps."""
        places, cells = np.flatnonzero([bool(text) for text in self.texts]), self._cells
        if self.evidence.is_replay:
            cells = np.repeat(cells, np.diff(self.evidence.reader.starts)[self._all_rows])
        cells = cells[places]
        counts = np.bincount(cells, minlength=2 * len(self))
        shape = len(self), len(self.texts)
        return sparse.csr_array((self._weigh(cells, counts), (cells // 2, places)), shape=shape)

    def _weigh(self, cells: Indices, counts: Indices) -> Array:
        """The weights of texts in these `cells`. `counts` are the texts in each cell."""
        samples = self._sizes if self.evidence.is_replay else counts
        return np.asarray((counts[cells ^ 1] > 0) * (2 * (cells % 2) - 1) / samples[cells])

    @property
    def unit_weights(self) -> sparse.csr_array:
        """As `weights`, but for the units' scores."""
        samples = sparse.eye_array(len(self.texts), format="csr")[self._dealt]
        even = self.weights.multiply(self._is_even[:, None])
        return sparse.csr_array(sparse.vstack([even, samples]))
