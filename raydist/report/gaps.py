"""Warnings on the answers that a result lacks, for a screen that has no room for its notes."""

from collections.abc import Iterator, Mapping

from raydist.results.common import Result
from raydist.results.comparison import Comparison
from raydist.results.evaluation import Evaluation
from raydist.results.ranking import Ranking

_NOTABLE = 0.05  # Of the cases.
_MOST_NAMED = 3


def gap_warnings(result: Result) -> Iterator[str]:
    """A limit on tokens or on questions that the user set leaves gaps too, but those are meant."""
    least = max(2, _NOTABLE * _cases(result))
    blanks = {m: sum(own.values()) - own.get("missing", 0) for m, own in result.unanswered.items()}
    if listed := _listed(blanks, least):
        yield f"Warning: answers are blank: {listed}. The report says why."
    if "--max-tokens" not in result.command and (listed := _listed(result.cut_off, least)):
        yield f"Warning: answers were cut off: {listed}. Raise their token limit."
    unmatched = {m: own.left_out.get("unmatched", 0) for m, own in (result.accounted or {}).items()}
    if listed := _listed(unmatched, least):
        yield f"Warning: rows with no counterpart were left out: {listed}. Check the files' ids."


def _cases(result: Result) -> int:
    match result:
        case Comparison() if result.difference:
            return result.difference.n
        case Ranking():
            return max((pair.distance.n for pair in result.pairs), default=0)
        case Evaluation():
            return result.questions
    return 0


def _listed(counts: Mapping[str, int], least: float) -> str:
    said = [f"{count:,} of {label}" for label, count in counts.items() if count >= least]
    rest = len(said) - _MOST_NAMED
    return ", ".join(said[:_MOST_NAMED]) + (f", and some of {rest} more models" if rest > 0 else "")
