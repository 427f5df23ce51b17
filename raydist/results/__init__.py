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

__all__ = [
    "Calls",
    "Comparison",
    "Distinguisher",
    "Estimate",
    "Estimator",
    "Example",
    "Finding",
    "Measure",
    "ModelInfo",
    "Result",
    "Tally",
    "Theme",
    "Topic",
    "Verdict",
]
