"""From pairs of answers to verdicts, and from verdicts to win rates and ranks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any, TypeVar

from raydist.cases import Pair
from raydist.dialogue import Answer
from raydist.evidence.table import Evidence
from raydist.grading.judging import in_both_orders, outcome
from raydist.readers.verdicts import Verdict
from raydist.results.evaluation import Matchup, WinRate, WinRates
from raydist.stats.looks import in_parts
from raydist.stats.wins import shared_ranks, win_rates
from raydist.structure import respelt

BEATS = "beats:"
"""How the names of the columns of verdicts start. The opponent's label follows."""

T = TypeVar("T")
Judgements = tuple[list[Verdict], Counter[Pair]]
"""The verdicts, and each pair's comparisons that got none."""


@dataclass(frozen=True)
class Judged:
    """The verdicts of a study, which may have stopped early."""

    verdicts: list[Verdict]
    unjudged: Counter[Pair]
    used: int
    """The questions that it took, of those `available`."""
    available: int
    alpha: float
    """The error rate at which the intervals hold despite any early stop."""


def judge_pairs(
    evidence: Evidence, ask_judge: Callable[[Sequence[str]], Sequence[Answer]]
) -> Judgements:
    """Judge each sample against the one that shared its noise, in both orders. Equal ones tie."""
    verdicts, unjudged, open_cases = [], Counter[Pair](), []
    for case, question in enumerate(each.question for each in evidence.cases):
        for a, b in combinations(evidence.models, 2):
            samples = (map(evidence.answer, evidence.rows(case, model)) for model in (a, b))
            for first, second in zip(*samples, strict=False):
                if first.unanswered or second.unanswered:
                    unjudged[a, b] += 1
                elif respelt(first.text) == respelt(second.text):
                    verdicts.append(Verdict(question.id, a, b, 0))
                else:
                    open_cases.append((question, a, b, (first.text, second.text)))
    prompts = [p for q, _, _, texts in open_cases for p in in_both_orders(q.in_full, texts)]
    replies = iter(ask_judge(prompts))
    for question, a, b, texts in open_cases:
        if (found := outcome(next(replies), next(replies), texts)) is None:
            unjudged[a, b] += 1
        else:
            verdicts.append(Verdict(question.id, a, b, found))
    return verdicts, unjudged


def add_wins(evidence: Evidence, verdicts: Sequence[Verdict]) -> None:
    """Add a column for each opponent, with the share of a case's verdicts that a model won."""
    won: dict[tuple[str, str, str], list[bool]] = defaultdict(list)
    for case, a, b, found in verdicts:
        won[case, a, b].append(found > 0)
        won[case, b, a].append(found < 0)
    rows = evidence.table["case", "model"].rows()
    for other in evidence.models:
        shares = [fmean(own) if (own := won.get((c, m, other))) else None for c, m in rows]
        evidence.put(f"{BEATS}{other}", shares)


def judge_until_settled(
    questions: Sequence[T],
    judge: Callable[[Sequence[T]], Judgements],
    models: int,
    seed: int,
    *,
    stop_early: bool,
) -> Judged:
    """Judge part after part of the questions, until each model has a rank of its own."""
    parts, alpha = in_parts(questions, seed, stop_early)
    verdicts, unjudged, used = list[Verdict](), Counter[Pair](), 0
    for part in parts:
        found, lacking = judge(part)
        verdicts, unjudged, used = verdicts + found, unjudged + lacking, used + len(part)
        if len(set(shared_ranks(win_rates(verdicts, alpha / models)).values())) == models:
            break
    return Judged(verdicts, unjudged, used, len(questions), alpha)


def win_table(judged: Judged, fields: Mapping[str, Any]) -> WinRates:
    """The result's figures. `fields` are those of every result, with `judge` and `coupled`."""
    rates = win_rates(judged.verdicts, judged.alpha)
    ranks, counts = shared_ranks(rates), Counter[tuple[str, str, int]]()
    for _, a, b, found in judged.verdicts:
        counts.update([(a, b, found), (b, a, -found)])
    pairs = [
        Matchup(
            a=a,
            b=b,
            wins=counts[a, b, 1],
            ties=counts[a, b, 0],
            losses=counts[a, b, -1],
            unjudged=judged.unjudged[a, b],
        )
        for a, b in combinations([model.label for model in fields["models"]], 2)
    ]
    return WinRates(
        **fields,
        summary="",
        questions=judged.used,
        stopped_early=judged.used < judged.available,
        ranking=[
            WinRate(model=model, win_rate=rates[model], rank=ranks[model])
            for model in sorted(rates, key=lambda model: (ranks[model], -rates[model].mean))
        ],
        pairs=[pair for pair in pairs if pair.wins + pair.ties + pair.losses + pair.unjudged],
    )
