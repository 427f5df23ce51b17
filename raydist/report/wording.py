"""The sentences that every form of a report shares."""

from collections.abc import Iterator, Sequence

from raydist.distances import DISTANCES, DistanceKind
from raydist.results.common import Estimate, Measure, Result
from raydist.results.comparison import Change, Comparison, Conflicts, Turns
from raydist.results.ranking import Ranking
from raydist.stats.permutation import ALPHA

OVER_QUESTIONS = (
    "Ranges in brackets are 95% intervals. Several answers to one question count as one."
)
SELF_DISTANCE = "A model against its own second answer"
CAVEAT = "A difference does not say which model is better."
GROUPS = {"does": "What it does", "costs": "What it costs", "writes": "How it writes"}
CONFLICTS_ERR = "A small model picked these sentences, and it is sometimes wrong."

_ESTIMATORS = {
    "coupled": (
        "The models made their random choices with the same random numbers, so equal models would "
        "be at exactly 0."
    ),
    "excess": (
        "A distance here is how much further apart the two models' answers are than two answers "
        "of one model. For equal models, it is 0 on average."
    ),
    "raw": "Even equal models are apart on a question that allows many answers.",
}

ORDERS = {
    "consensus": (
        "The order is by consensus: how much of the others' wording a model covers, and whom it "
        "resembles. It favours full answers, and is a guess at quality, not a measure of it."
    ),
    "known": "The order is by being nearer to the known strong models than to the known weak ones.",
    "paper": (
        "The order is by each model's position on a map of the distances, which agrees poorly "
        "with leaderboards. Naming a few --strong and --weak models gives a better one."
    ),
    "length": "The order is by the mean length of the answers.",
}
_KINSHIPS = {
    "A group": "A group's members are all nearer to each other than to any outsider.",
    "Near-copies": "Near-copies are at less than a third of the usual distance.",
    "Far from all others": (
        "A model is far from all others if even its nearest is further than three in four other "
        "pairs are."
    ),
}
CELLS = (
    "Each cell is the distance on topics where that pair is far apart, measured on new questions."
)


def caveat(result: Result) -> str:
    """What a result does not say of better and worse."""
    if isinstance(result, Comparison) and result.judging:
        return "Better and worse are the judge's opinion, which may not be yours."
    return CAVEAT


def headed(changes: Sequence[Change]) -> Iterator[tuple[str, Change]]:
    """Each change, after a title if it is the first of its group. Unconfirmed ones are last."""
    titles = [GROUPS.get(c.group or "", "") if c.confirmed else "Not confirmed" for c in changes]
    for before, title, change in zip(["", *titles], titles, changes, strict=False):
        yield title if title != before else "", change


def changes_hold(result: Result) -> str:
    alpha = result.settings.get("alpha", ALPHA)
    return (
        "A confirmed change allows for all that was tried: the chance of any false alarm is "
        f"{100 * alpha:g}% at most."
    )


def on_ranking(result: Ranking) -> list[str]:
    """How to read its tables."""
    said = [ORDERS[result.order], on_ranges(result), on_kinships(result), on_distinctions(result)]
    return [*filter(None, [*said, CELLS if result.writer else ""])]


def on_kinships(result: Ranking) -> str:
    said = list(dict.fromkeys(_KINSHIPS[what] for what, _ in result.kinships))
    if (result.groups or result.outliers) and result.completion:
        said.append("Predicted cells count, with their error.")
    return " ".join(said)


def on_ranges(result: Ranking) -> str:
    if result.reliability is None:
        return ""
    meant = "A range allows for the method's own error, and is meant to hold the model's rank on a "
    checked = (
        "" if result.order == "consensus" else " This was checked only for the order by consensus."
    )
    return f"{meant}leaderboard nine times in ten.{checked}"


def on_distinctions(result: Ranking) -> str:
    if result.changes is None:
        return ""
    limit = "A habit that shows on fewer than about 15 questions can't be confirmed."
    if not result.changes:
        return f"No model was shown to stand out from the rest in length, refusals or form. {limit}"
    against = "Each model is set against the mean of the rest, and against most of them."
    return f"{against} {changes_hold(result)} {limit}"


def explained(measure: Measure) -> str:
    """What a result's figures are."""
    if not (kind := DISTANCES.get(measure.distance)) and measure.distance != "given":
        said = f"A distance here is the value of your function {measure.distance}"
        if measure.estimator == "excess":
            said += ", less its value between two answers of one model"
        return f"{said}."
    if kind and kind.explanation:
        return kind.explanation
    is_plain = measure.estimator == "excess" and not (kind and kind.needs_nli)
    scale = "" if is_plain else kind.scale if kind else DistanceKind.scale
    return f"{scale} {_ESTIMATORS[measure.estimator]}".strip()


def percent(estimate: Estimate | None) -> str:
    return f"{estimate.mean:z.0%} [{estimate.low:z.0%}, {estimate.high:z.0%}]" if estimate else ""


def shortened(text: str, most: int = 500, whole: str = "the report") -> str:
    return text if len(text) <= most else f"{text[:most]} [more in {whole}]"


def both_ends(text: str, most: int) -> str:
    """An answer's result is usually at its end."""
    return text if len(text) <= most else f"{text[: most // 3]} […] {text[-2 * most // 3 :]}"


def usual(result: Comparison) -> str:
    """What the baseline was measured on."""
    return (
        "random topics" if result.writer else "a random sample" if result.pool else "all questions"
    )


def where(change: Change) -> str:
    return change.topic.title if change.topic else "Overall"


def on_turns(turns: Turns) -> str:
    said = (
        f"Of {turns.n:,} questions with a gold that both answered, {turns.right_to_wrong:,} went "
        f"from right to wrong, and {turns.wrong_to_right:,} from wrong to right."
    )
    if unread := ", ".join(f"{count:,} of {label}" for label, count in turns.unparsed.items()):
        said += f" Answers that could not be read, and count as wrong: {unread}."
    return said


def on_conflicts(conflicts: Conflicts) -> str:
    said = (
        f"Answers of the two models conflict on {conflicts.count:,} of {conflicts.n:,} questions."
    )
    if conflicts.tested or not conflicts.count:
        return said
    return (
        f"{said} These are things to read, and no finding: a model may contradict itself as "
        "often. It takes a second answer from each to test that."
    )
