"""A distance of the user's own: a function of two texts."""

import math
from collections.abc import Sequence

from raydist.distances.base import AnswerPair, Distance
from raydist.distances.estimators import Measurement, Scoring, estimate_distance
from raydist.errors import InputError
from raydist.functions import Function


class FunctionDistance(Distance):
    """It gets the texts as they are. Equal ones are at 0, on which the tests rely."""

    def __init__(self, function: Function) -> None:
        self._function = function

    def measure(self, cases: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        sides = (([x.text or None for x in side] for side in case[:2]) for case in cases)
        return [estimate_distance(self._between, a, b, scoring) for a, b in sides]

    def _between(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        values = [0.0 if a == b else self._function.number(a, b) for a, b in pairs]
        if any(map(math.isnan, values)):
            raise InputError(f"The distance {self._function.name} must return a finite number.")
        return values
