"""The result of `rank` and `complete`."""

from collections.abc import Sequence
from typing import Literal

from raydist.results.common import DistanceResult, Estimate, Record, Topic

OrderMethod = Literal["consensus", "known", "paper", "length"]


class Rank(Record):
    model: str
    score: float
    rank: int
    rank_low: int
    """The best rank in its 95% range; `rank_high` is the worst."""
    rank_high: int


class DistanceMatrix(Record):
    models: list[str]
    distance: list[list[float]]
    measured: list[list[bool]]
    """False where completion filled the cell in."""


class PairResult(Record):
    a: str
    b: str
    distance: Estimate
    baseline: Estimate | None = None
    tuples: Sequence[list[Topic]] = ()
    """The pair's top tuples, on which `distance` was measured."""


class CompletionError(Record):
    """Cross-validated over the measured cells. The errors are root mean squares."""

    error: float
    offsets_error: float
    explained: float | None


class MapPoint(Record):
    model: str
    x: float
    y: float


class Ranking(DistanceResult):
    study: Literal["rank"] = "rank"
    order: OrderMethod
    ranking: list[Rank]
    other_orders: dict[OrderMethod, list[str]]
    matrix: DistanceMatrix
    baseline_matrix: DistanceMatrix | None = None
    pairs: list[PairResult]
    completion: CompletionError | None
    map: list[MapPoint]
    near_copies: list[tuple[str, str]]
