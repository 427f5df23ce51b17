"""The sentences that every form of a report shares."""

from raydist.analysis.notes import blanks_of
from raydist.distances import DISTANCES
from raydist.results import DistanceResult, Estimate, Measure, Result

OVER_QUESTIONS = "Intervals are 95%, over questions: several samples of one count as one."
SELF_DISTANCE = "Each model against itself, sampled twice"
CAVEAT = (
    "A distance says where answers differ, not which is better. On medical topics, it is no "
    "clinical assessment."
)

_ESTIMATORS = {
    "coupled": "Both models drew the same sampling noise, so equal models are at distance 0.",
    "excess": (
        "Figures are the excess: the distance between the models less that of each to itself, "
        "which is 0 on average for equal models."
    ),
    "raw": (
        "Figures are raw distances. Any sampling noise is part of them, so they also grow "
        "wherever the models merely vary."
    ),
}

ORDERS = {
    "consensus": (
        "The order is by consensus: how much of the others' wording a model covers, and whom it "
        "resembles. It favours full answers, and is a guess at quality, not a measure of it."
    ),
    "known": "The order is by being nearer to the known strong models than to the known weak ones.",
    "paper": (
        "The order is the paper's projection of the map, which agrees poorly with leaderboards. "
        "Naming a few --strong and --weak models gives a better one."
    ),
    "length": "The order is by the mean length of the answers.",
}


def explained(measure: Measure) -> str:
    """What a result's figures are."""
    kind = DISTANCES.get(measure.distance)
    return kind.explanation if kind and kind.explanation else _ESTIMATORS[measure.estimator]


def percent(estimate: Estimate | None) -> str:
    return f"{estimate.mean:z.0%} [{estimate.low:z.0%}, {estimate.high:z.0%}]" if estimate else ""


def shortened(text: str, most: int = 500, whole: str = "the report") -> str:
    return text if len(text) <= most else f"{text[:most]} [more in {whole}]"


def gate(result: Result) -> str:
    """What came of `--fail-above`; empty if it was not given."""
    if not (isinstance(result, DistanceResult) and result.gate and result.floor):
        return ""
    limit, floor = f"--fail-above {result.gate.limit:g}", result.floor
    if result.gate.crossed:
        return (
            f"Failed {limit}: with 95% confidence, the distance on {floor.of} is at least "
            f"{floor.value:z.3f}."
        )
    return (
        f"Passed {limit}: no distance is shown to be above it. The highest lower bound is "
        f"{floor.value:z.3f}, on {floor.of}."
    ) + (
        f" But blank answers are in no distance ({blanks})."
        if (blanks := blanks_of(result))
        else ""
    )
