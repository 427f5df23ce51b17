"""The summaries of scores and win rates, and the notes on their figures."""

import math

from raydist.results.common import Estimate
from raydist.results.evaluation import Evaluation, Scores, WinRates
from raydist.stats.permutation import ALPHA


def interval(estimate: Estimate) -> str:
    return f"{estimate.mean:z.3f} [{estimate.low:z.3f}, {estimate.high:z.3f}]"


def score_summary(result: Scores) -> str:
    best, *others = result.best_first
    lead = f"{best.model} scores {interval(best.score)} on {best.score.n:,} questions"
    if not others:
        return f"{lead}."
    second = others[0]
    gaps = {(p.a, p.b): p.difference.low for p in result.pairs}
    gaps |= {(p.b, p.a): -p.difference.high for p in result.pairs}
    if (best.model, second.model) not in gaps:
        return f"{lead}, but shares no question with {second.model}."
    if gaps[second.model, best.model] > 0:
        return f"{lead}, but is behind {second.model} on the questions that they share."
    relation = "ahead of" if gaps[best.model, second.model] > 0 else "and can't be told from"
    return f"{lead}, {relation} {second.model} at {interval(second.score)}."


def score_notes(result: Scores, available: int, alpha: float) -> list[str]:
    notes = _stopping(result, available, alpha)
    if unparsed := [f"{m.unparsed} of {m.model}" for m in result.models if m.unparsed]:
        notes.append(
            f"Answers that could not be parsed, and count as wrong: {', '.join(unparsed)}."
        )
    if any(pair.samples_saved is not None for pair in result.pairs):
        notes.append(
            "Samples saved says how many fewer answers it takes to measure a difference as "
            "precisely, because the models used the same random numbers."
        )
    return notes


def winrate_summary(result: WinRates) -> str:
    first = [row for row in result.ranking if row.rank == 1]
    if len(first) == 1:
        return f"{first[0].model} ranks first, with a win rate of {interval(first[0].win_rate)}."
    level = ", ".join(row.model for row in first)
    return f"No model is clearly first: the intervals can't separate {level}."


def winrate_notes(result: WinRates, available: int, alpha: float) -> list[str]:
    notes = _stopping(result, available, alpha)
    if unjudged := sum(pair.unjudged for pair in result.pairs):
        notes.append(f"Comparisons left out for a blank answer or no verdict: {unjudged}.")
    judged = sum(pair.wins + pair.ties + pair.losses > 0 for pair in result.pairs)
    if judged < math.comb(len(result.models), 2):
        notes.append(
            "Not every pair has a verdict, so the win rates are against different opponents."
        )
    return [*notes, "A tie is a win for neither, so win rates average less than a half."]


def _stopping(result: Evaluation, available: int, alpha: float) -> list[str]:
    if alpha == ALPHA and not result.stopped_early:
        return []
    outcome = "was settled" if result.stopped_early else "was not settled early"
    return [
        f"The order {outcome}: {result.questions:,} of {available:,} questions were used. The "
        f"intervals are widened for {round(ALPHA / alpha)} possible looks."
    ]
