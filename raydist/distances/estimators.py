"""From two models' answers to one question, to that question's distance."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from raydist.results.common import Estimator

K = TypeVar("K")
Texts = Sequence[str | None]
"""One model's samples, in order, with None for a blank."""
Between = Callable[[Sequence[tuple[str, str]]], list[float]]
"""The distance within each of some pairs of texts."""


@dataclass(frozen=True)
class Scoring:
    """How answers become a question's distance."""

    estimator: Estimator
    samples: int
    """The answers from each model that the distance uses."""
    with_self: bool = False
    """Each model gave at least two samples, so that it can be measured against itself."""


class Clash(NamedTuple):
    """A sentence of each model's, and how surely they conflict."""

    distance: float
    sentences: Sequence[str]


class Clashes(NamedTuple):
    """The shares of one question's pairs of answers that conflict."""

    own: float | None
    between: float
    gap: float | None
    """A form of `between` less `own` that equal models would give with either sign."""
    worst: Clash | None


class Measurement(NamedTuple):
    """What one question shows of one pair of models."""

    distance: float | None
    """None if the answers that it needs are missing. A blank is neither agreement nor distance."""
    self_distance: float | None = None
    excess: float | None = None
    identical: bool = False
    lean: float | None = None
    """How much nearer later answers are to their own model's first than to the other's. Swapping
    the first ones changes only the sign. It is set where no excess can be tested in that way."""
    clashes: Clashes | None = None

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Measurement":
        found = cls(**{name: record[name] for name in cls._fields if name in record})
        if not found.clashes:
            return found
        own, between, gap, worst = found.clashes
        return found._replace(clashes=Clashes(own, between, gap, worst and Clash(*worst)))


def known_distances(measured: Mapping[K, Measurement]) -> dict[K, float]:
    """The distances that are known. A blank answer leaves its question without one."""
    return {key: each.distance for key, each in measured.items() if each.distance is not None}


def estimate_distance(between: Between, a: Texts, b: Texts, scoring: Scoring) -> Measurement:
    """Apply the estimator to two models' samples.

    `coupled` averages over the answers that shared their noise, and `raw` over all pairs of
    answers, as the paper does. `excess` is `raw` less the mean of each model against itself. It is
    0 in expectation for equal models, however much both ramble.
    """

    def mean(pairs: Iterable[tuple[str | None, str | None]]) -> float | None:
        whole = [(x, y) for x, y in pairs if x is not None and y is not None]
        return fmean(between(whole)) if whole else None

    own_a, own_b = mean(combinations(a, 2)), mean(combinations(b, 2))
    within = None if own_a is None or own_b is None else (own_a + own_b) / 2
    used = a[: scoring.samples], b[: scoring.samples]
    identical = a[0] is not None and a[0] == b[0]
    if scoring.estimator == "coupled":
        return Measurement(mean(zip(*used, strict=True)), within, None, identical)
    across = None if within is None else mean(product(a, b))
    excess = None if across is None or within is None else round(across - within, 12)
    value = excess if scoring.estimator == "excess" else mean(product(*used))
    lean = None
    if scoring.estimator == "raw" and (own_a is None) != (own_b is None):
        lone, (first, second, *_) = (a[0], b) if own_a is None else (b[0], a)
        far, near = mean([(lone, second)]), mean([(first, second)])
        lean = None if far is None or near is None else round(far - near, 12)
    return Measurement(value, within, excess, identical, lean)
