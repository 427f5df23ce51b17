"""The result of `rank` and `complete`."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from raydist.results.common import DistanceResult, Estimate, Record, Topic

OrderMethod = Literal["consensus", "known", "paper", "length"]
FEWEST_IN_A_CELL = 5
"""A distance that rests on fewer questions is thin."""


class Rank(Record):
    model: str
    score: float
    rank: int
    rank_low: int
    """The best rank in its range; `rank_high` is the worst."""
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

    @property
    def is_thin(self) -> bool:
        """Whether it rests on a handful of questions. A distance that was given has no count."""
        return 0 < self.distance.n < FEWEST_IN_A_CELL

    @property
    def is_missed(self) -> bool:
        """Whether it is clearly further apart on random topics, so that its tuples mislead."""
        usual = self.baseline if self.tuples else None
        return bool(usual and self.distance.high < usual.low)


class CompletionError(Record):
    """Cross-validated over the measured cells. The errors are root mean squares."""

    error: float
    offsets_error: float
    explained: float | None


class Distinction(Record):
    """A confirmed trait of one model against the mean of the `rest` and their `median` model."""

    model: str
    trait: str
    description: str
    value: float
    rest: float
    median: float
    n: int
    """The questions."""
    p_value: float
    """It allows for all models and traits."""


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
    reliability: float | None = None
    """The correlation with a leaderboard on which the ranges rest."""
    groups: list[list[str]] = Field(default_factory=list)
    outliers: list[str] = Field(default_factory=list)
    changes: list[Distinction] | None = None
    """None without answers."""

    @property
    def range_title(self) -> str:
        """A result that was stored with no reliability covers the choice of questions alone."""
        return "Range over questions" if self.reliability is None else "90% range"

    @property
    def distinctions(self) -> dict[str, list[str]]:
        """What sets each model apart, in the order of the ranks."""
        own = {row.model: list[str]() for row in self.ranking}
        for change in self.changes or ():
            own[change.model].append(change.description)
        return {model: said for model, said in own.items() if said}

    @property
    def copy_sets(self) -> list[list[str]]:
        """Sets in which every two models are near-copies."""
        import networkx as nx

        return sorted(map(sorted, nx.find_cliques(nx.Graph(self.near_copies))))

    @property
    def kinships(self) -> list[tuple[str, str]]:
        """What the distances show, and of which models."""
        copies = self.copy_sets
        found = [("A group", group) for group in self.groups if sorted(group) not in copies]
        found += [("Near-copies", each) for each in copies]
        found += [("Far from all others", self.outliers)]
        return [(what, ", ".join(models)) for what, models in found if models]
