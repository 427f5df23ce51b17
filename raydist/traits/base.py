"""What every trait takes and gives."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from raydist.dialogue import Answer, Question
from raydist.results.comparison import SHARE

Span = tuple[int, int]
"""Where a stretch of a text starts and ends."""
Values = NDArray[np.float64]


class Reply(NamedTuple):
    """One answer with its question. Nothing here tells which model gave it."""

    question: Question
    answer: Answer


class Trait:
    """A batched function of one answer. Most are 1 where the answer shows them, and otherwise 0."""

    whole, weight = False, 1.0
    """See `TraitKind`."""
    nominated = False
    """It was picked by reading answers, so it may be tested only on other questions."""
    in_words = False
    """A model judges it, and can't say where in the text it is."""
    is_part = False
    """It is about one tool or one field, which says more than that the length changed."""
    of_pairs = False
    """It is read off pairs of answers, by a distance, and can only rise."""
    unit = SHARE

    def __init__(self, name: str, habit: str) -> None:
        self.name, self.habit = name, habit

    @property
    def is_share(self) -> bool:
        """Whether its values all lie from 0 to 1, so that a margin for it is in points."""
        return self.unit == SHARE

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        """Each reply's value, or NaN where it has none. By default, whether it has any `spans`."""
        return [
            float(any(self.spans(answer.text))) if answer.text else math.nan
            for _, answer in replies
        ]

    def spans(self, text: str) -> Iterable[Span]:
        """Where a text shows the trait, in order. Reports mark these."""
        return ()

    def gaps(self, a: Values, b: Values) -> Values:
        """How much more B shows it than A, from -1 to 1. Swapping the two changes only the sign."""
        return b - a


class Found(Trait):
    """A trait that an answer has if `finder` finds it anywhere."""

    def __init__(self, name: str, habit: str, finder: Callable[[str], Iterable[Span]]) -> None:
        super().__init__(name, habit)
        self._finder = finder

    def spans(self, text: str) -> Iterable[Span]:
        return self._finder(text)
