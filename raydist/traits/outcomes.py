"""Traits of how an answer ended: its length, and whether it is blank or cut off."""

import math
from collections.abc import Sequence

from raydist.traits.base import Reply, Trait, Values, relative_gaps


class Length(Trait):
    """In characters. A blank has none: it is the trait `unanswered`."""

    unit = "characters"

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        return [answer.length or math.nan for _, answer in replies]

    def gaps(self, a: Values, b: Values) -> Values:
        return relative_gaps(a, b)


class Unanswered(Trait):
    """Among the questions that the model was asked."""

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        return [
            math.nan if a.is_missing else float(bool(a.unanswered) or not a.text)
            for _, a in replies
        ]


class CutOff(Trait):
    """Among the answers that have any text."""

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        return [float(answer.cut_off) if answer.text else math.nan for _, answer in replies]


class _OfTwo(Trait):
    """A trait in which an answer has no value until it is set beside the other model's."""

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        return [math.nan] * len(replies)


class Contradicts(_OfTwo):
    """The distance reads it off pairs of answers."""

    of_pairs = True


class Preferred(_OfTwo):
    """The answer that the judge prefers has 1, and the other 0. In a tie, both have 0."""

    is_judged = True
