"""Two models' answers to the same questions, and the values of a trait on them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from raydist.dialogue import Answer, Question
from raydist.structure import comparable, prose_in
from raydist.traits.base import Reply, Trait, Values


class Exchange(NamedTuple):
    """A question with its text, and each model's samples."""

    question: Question
    a: Sequence[Answer]
    b: Sequence[Answer]


class Paired(NamedTuple):
    """A trait on each question: the mean of each model's samples, and B's gap over A."""

    a: Values
    b: Values
    gaps: Values
    """0 where it is not `known`."""
    known: NDArray[np.bool]
    """Whether both models have a value."""


class Answered:
    """Both models get as many samples of a question as either has, or the two could not swap."""

    def __init__(self, exchanges: Iterable[Exchange]) -> None:
        self.exchanges: list[Exchange] = []
        for question, *sides in exchanges:
            a, b = ([comparable(x) for x in side if not x.is_missing] for side in sides)
            self.exchanges.append(Exchange(question, a[: len(b)], b[: len(a)]))
        self.replies = [Reply(q, x) for q, a, b in self.exchanges for x in (*a, *b)]
        sizes = [len(side) for _, a, b in self.exchanges for side in (a, b)]
        self._cell = np.repeat(np.arange(len(sizes)), sizes)  # Twice the question, plus the side.
        self._measured: dict[str, Paired] = {}

    def __len__(self) -> int:
        return len(self.exchanges)

    @property
    def shared(self) -> int:
        """The questions that both models were asked."""
        return sum(bool(exchange.a) for exchange in self.exchanges)

    def __getitem__(self, trait: Trait) -> Paired:
        if trait.name not in self._measured:
            values = np.array(trait.measure(self.replies), dtype=float)
            cells, values = self._cell[~np.isnan(values)], values[~np.isnan(values)]
            counts = np.bincount(cells, minlength=2 * len(self))
            with np.errstate(invalid="ignore"):
                a, b = (np.bincount(cells, values, len(counts)) / counts).reshape(-1, 2).T
            gaps = trait.gaps(a, b).round(12)
            self._measured[trait.name] = Paired(a, b, np.nan_to_num(gaps), ~np.isnan(gaps))
        return self._measured[trait.name]

    def __setitem__(self, name: str, paired: Paired) -> None:
        """For a trait that is read off pairs of answers."""
        self._measured[name] = paired

    @property
    def texts(self) -> list[str]:
        return [reply.answer.text for reply in self.replies]

    @property
    def prose(self) -> list[str]:
        """As `texts`, without tools and fields, which are traits of their own."""
        return [*map(prose_in, self.texts)]

    @cached_property
    def weights(self) -> sparse.csr_array:
        """The matrix of questions × `texts` that turns a value of each text into the gaps."""
        places = np.flatnonzero([bool(text) for text in self.texts])
        cells = self._cell[places]
        counts = np.bincount(cells, minlength=2 * len(self))
        weights = (counts[cells ^ 1] > 0) * (2 * (cells % 2) - 1) / counts[cells]
        shape = len(self), len(self.replies)
        return sparse.csr_array((weights, (cells // 2, places)), shape=shape)
