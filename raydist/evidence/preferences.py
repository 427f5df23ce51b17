"""A judge's verdicts on a comparison's cases, as the trait `preferred`."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from raydist.dialogue import Answer
from raydist.evidence.pairing import Pairing
from raydist.grading.contests import Contest, contests
from raydist.grading.judging import follows_place, in_both_orders, outcome
from raydist.results.comparison import Judging
from raydist.traits import PREFERRED


class _Decided(NamedTuple):
    outcome: int | None
    """1 if the first model's answer wins, -1 if it loses, 0 for a tie, and None for no verdict."""
    by_place: bool


def add_preferences(
    pairing: Pairing, judge: str, ask: Callable[[Sequence[str]], Sequence[Answer]]
) -> Judging:
    """Have each sample judged against its counterpart, and put the column in the evidence.

    A judge sees both orders, so swapping the two models' answers swaps the values, whatever its
    tastes. The permutation test therefore holds for any judge.
    """
    evidence, found = pairing.evidence, [*_contests(pairing)]
    sent = [contest for *_, contest in found if not contest.is_even]
    decided = _decide(sent, ask)
    given = [decided[contest] for contest in sent if decided[contest].outcome is not None]
    judging = Judging(
        model=judge,
        compared=len(sent),
        identical=len(found) - len(sent),
        no_verdict=len(sent) - len(given),
        by_place=sum(each.by_place for each in given),
        by_answer=sum(bool(each.outcome) and not each.by_place for each in given),
    )
    values, winners, longer = np.full(evidence.table.height, np.nan), 0, 0
    for first, second, contest in found:
        result, by_place = decided.get(contest, _Decided(0, by_place=False))
        if result is None:
            continue
        # A local judge's probabilities would name winners even if it always picked one place.
        result = 0 if by_place and judging.follows_place else result
        for row, has_won in ((first, result > 0), (second, result < 0)):
            values[row] = np.nan_to_num(values[row]) + has_won
        winners += result != 0
        longer += result * (len(contest.answers[0]) - len(contest.answers[1])) > 0
    evidence.put(PREFERRED, values)
    return judging.model_copy(update={"decided": winners, "longer_preferred": longer})


def _contests(pairing: Pairing) -> Iterator[tuple[int, int, Contest]]:
    """Each contest, after the two rows that it is between.

    Where one model has more samples, as many as the other's are picked at random. Setting them all
    against the few would skew the gaps, and raise false alarms.
    """
    evidence = pairing.evidence
    for case, sides in zip(pairing.cases, pairing.rows, strict=True):
        pick, count = random.Random(evidence.cases[case].question.id).sample, min(map(len, sides))
        for first, second in zip(*(sorted(pick(rows, count)) for rows in sides), strict=True):
            both = evidence.episode(first), evidence.episode(second)
            own = contests(evidence.cases[case].question, *both, is_replay=evidence.is_replay)
            yield from ((first, second, contest) for contest in own)


def _decide(
    sent: Sequence[Contest], ask: Callable[[Sequence[str]], Sequence[Answer]]
) -> dict[Contest, _Decided]:
    replies = ask([prompt for contest in sent for prompt in in_both_orders(*contest)])
    return {
        each: _Decided(outcome(there, back, each.answers), follows_place(there, back, each.answers))
        for each, there, back in zip(sent, replies[::2], replies[1::2], strict=True)
    }
