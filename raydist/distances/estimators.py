"""From two models' answers to one question, to that question's distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from statistics import fmean
from typing import NamedTuple

from raydist.distances import Distance
from raydist.results import Estimator

Answers = Sequence[str | None]
"""One model's samples, in order. None is unanswered."""


@dataclass(frozen=True)
class Scoring:
    estimator: Estimator
    samples: int
    """Answers a model that the distance uses."""
    with_self: bool = False
    """Draw a second sample if need be, to measure each model against itself."""

    @property
    def draws(self) -> int:
        return max(self.samples, 2 if self.with_self else 1)


class Measurement(NamedTuple):
    distance: float | None
    """None if the answers that it needs are missing. A blank is neither agreement nor distance."""
    self_distance: float | None = None
    excess: float | None = None
    identical: bool = False


def measure(distance: Distance, a: Answers, b: Answers, scoring: Scoring) -> Measurement:
    """`coupled` pairs answers that shared their noise. `raw` pairs all of them, as the paper does.

    `excess` is the mean distance between the models less the mean of each against itself. It is
    0 in expectation for equal models, however much both ramble.
    """

    def mean(pairs: Sequence[tuple[str | None, str | None]]) -> float | None:
        whole = [(x, y) for x, y in pairs if x is not None and y is not None]
        return fmean(distance.between(whole)) if whole else None

    own = [mean(list(combinations(answers, 2))) for answers in (a, b)]
    within = None if own[0] is None or own[1] is None else (own[0] + own[1]) / 2
    used = a[: scoring.samples], b[: scoring.samples]
    identical = a[0] is not None and a[0] == b[0]
    if scoring.estimator == "coupled":
        return Measurement(mean(list(zip(*used, strict=True))), within, None, identical)
    across = mean(list(product(a, b)))
    excess = None if across is None or within is None else round(across - within, 12)
    value = excess if scoring.estimator == "excess" else mean(list(product(*used)))
    return Measurement(value, within, excess, identical)
