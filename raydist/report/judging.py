"""What a comparison says of its judge, and of how far its verdicts can be trusted."""

from raydist.evidence.doubts import MOST_LACKING
from raydist.results.comparison import Comparison, Judging
from raydist.traits import PREFERRED

_NEARLY_ALWAYS, _FEWEST_DECIDED = 0.85, 10


def on_the_judge(result: Comparison) -> str:
    """What the summary must say of the judge, besides any change in `preferred`."""
    if not (judging := result.judging) or not judging.compared:
        return ""
    if judging.no_verdict == judging.compared:
        return "The judge was of no use: it gave no verdict."
    verdicts = [c for c in result.changes if c.trait == PREFERRED and c.confirmed]
    if not verdicts and judging.follows_place:
        return "The judge was of no use: its verdicts followed the place, and not the answer."
    said = [] if verdicts else ["The judge was not shown to prefer either."]
    if _follows_length(judging):
        said.append("The answer that the judge prefers is nearly always the longer one.")
    return " ".join(said)


def judge_notes(judging: Judging) -> list[str]:
    """What it was given, and warnings on its verdicts."""
    name, given = judging.model, judging.with_verdict
    said = [
        f"{name} read {judging.compared:,} pairs of answers in both orders, and named a winner for "
        f"{judging.decided:,}. Pairs that were identical, and tied with no call: "
        f"{judging.identical:,}."
    ]
    if judging.no_verdict:
        warning = "Warning: " if judging.no_verdict > MOST_LACKING * judging.compared else ""
        said.append(
            f"{warning}{name} gave no verdict on {judging.no_verdict:,} of them, which count for "
            "neither model."
        )
    if judging.follows_place:
        said.append(
            f"Warning: for {judging.by_place:,} of {given:,} pairs, {name} picked the same place "
            "in both orders, whichever answer stood there. Those count as ties, and it is of no "
            "use for showing that a model is no worse. Name a stronger --judge."
        )
    if _follows_length(judging):
        said.append(
            f"Warning: the preferred answer is nearly always the longer one "
            f"({judging.longer_preferred:,} of {judging.decided:,}). Read some examples: the judge "
            "may be rewarding length alone."
        )
    return said


def _follows_length(judging: Judging) -> bool:
    is_enough = judging.decided >= _FEWEST_DECIDED
    return is_enough and judging.longer_preferred >= _NEARLY_ALWAYS * judging.decided
