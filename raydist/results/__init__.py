"""What studies return. Each result's fields are those of its `result.json`."""

from raydist.results.common import (
    Calls,
    Estimate,
    Estimator,
    Measure,
    ModelInfo,
    Result,
    Tally,
    Topic,
)
from raydist.results.comparison import Comparison, Distinguisher, Example, Finding, Theme, Verdict
from raydist.results.evaluation import (
    Evaluation,
    Matchup,
    ModelScore,
    ScoreDifference,
    Scores,
    WinRate,
    WinRates,
)
from raydist.results.ranking import (
    CompletionError,
    DistanceMatrix,
    MapPoint,
    OrderMethod,
    PairResult,
    Rank,
    Ranking,
)

__all__ = [
    "Calls",
    "Comparison",
    "CompletionError",
    "DistanceMatrix",
    "Distinguisher",
    "Estimate",
    "Estimator",
    "Evaluation",
    "Example",
    "Finding",
    "MapPoint",
    "Matchup",
    "Measure",
    "ModelInfo",
    "ModelScore",
    "OrderMethod",
    "PairResult",
    "Rank",
    "Ranking",
    "Result",
    "ScoreDifference",
    "Scores",
    "Tally",
    "Theme",
    "Topic",
    "Verdict",
    "WinRate",
    "WinRates",
]
