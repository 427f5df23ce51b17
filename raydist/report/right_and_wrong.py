"""The questions with a gold whose answer went from right to wrong, or from wrong to right."""

from collections import Counter

import numpy as np

from raydist.evidence.fresh import FreshCases
from raydist.evidence.pairing import Paired
from raydist.report.quotes import about
from raydist.results import Turn, Turns
from raydist.stats.permutation import Indices
from raydist.traits.base import Reply
from raydist.traits.correct import Correct

_LISTED = 20  # In each direction.


def _turned(paired: Paired, rows: Indices) -> tuple[Indices, Indices]:
    """The cases that went wrong, and those that went right. Of several samples, most decide."""
    a, b = paired.a[rows], paired.b[rows]
    return rows[(a > 0.5) & (b < 0.5)], rows[(a < 0.5) & (b > 0.5)]


def turn_counts(paired: Paired, rows: Indices) -> str:
    """How many of these cases turned each way, in words. It is empty if none did."""
    wrong, right = map(len, _turned(paired, rows))
    if not (wrong or right):
        return ""
    return f"{wrong:,} went from right to wrong, and {right:,} from wrong to right"


def turns_of(fresh: FreshCases, trait: Correct) -> Turns | None:
    """What became of the answers to the questions with a gold.

    None where no answer is right: such a column is no gold, but a label or a model answer.
    """
    paired, labels = fresh.tested(trait), fresh.evidence.models
    rows = np.flatnonzero(paired.known)
    if not (paired.a[rows].any() or paired.b[rows].any()):
        return None

    def shown(row: int, now_right: bool) -> Turn:
        question, *sides = fresh.pairing.exchanges[row]
        picks = (
            next(x for x in side if x.text and bool(trait.mark(Reply(question, x))) == right)
            for side, right in zip(sides, (not now_right, now_right), strict=True)
        )
        return Turn(
            **about(fresh.evidence, row),
            answers={label: answer.text for label, answer in zip(labels, picks, strict=True)},
            gold=question.gold or "",
            now_right=now_right,
        )

    unparsed = Counter(
        label
        for question, *sides in fresh.pairing.exchanges
        for label, side in zip(labels, sides, strict=True)
        for reply in (Reply(question, answer) for answer in side)
        if trait.applies(reply) and trait.mark(reply) is None
    )
    wrong, right = _turned(paired, rows)
    return Turns(
        n=len(rows),
        right_to_wrong=len(wrong),
        wrong_to_right=len(right),
        unparsed=dict(unparsed),
        examples=[
            shown(row, bool(n)) for n, some in enumerate((wrong, right)) for row in some[:_LISTED]
        ],
    )
