"""The summaries of rankings, scores and win rates, and the notes on their figures."""

import math

from raydist.results import Estimate, Evaluation, Ranking, Scores, WinRates
from raydist.stats.significance import ALPHA

FEWEST_MODELS = 10
ORDER_NAMES = {
    "consensus": "consensus",
    "known": "known models",
    "paper": "map position",
    "length": "length",
}


def interval(estimate: Estimate) -> str:
    return f"{estimate.mean:z.3f} [{estimate.low:z.3f}, {estimate.high:z.3f}]"


def standing(result: Ranking) -> str:
    size, first, last = len(result.ranking), result.ranking[0], result.ranking[-1]
    basis = ORDER_NAMES[result.order]
    if first.score == last.score:
        return f"The order by {basis} can't tell these {size} models apart."
    return (
        f"In the order of {size} models by {basis}, {first.model} comes first (rank "
        f"{first.rank_low}–{first.rank_high}) and {last.model} last ({last.rank_low}–"
        f"{last.rank_high}). Pairs measured: {len(result.pairs):,} of {math.comb(size, 2):,}."
    )


def ranking_notes(result: Ranking) -> list[str]:
    notes = []
    if len(result.ranking) < FEWEST_MODELS and result.order != "length":
        notes.append(
            f"Warning: {len(result.ranking)} models are too few for an order without labels to "
            f"mean much; it takes about {FEWEST_MODELS}. Go by the distances."
        )
    if copies := result.near_copies:
        listed = "; ".join(" and ".join(pair) for pair in copies[:10])
        notes.append(
            f"Warning: near-copies vouch for each other, which can lift both: {listed}"
            + (f"; and {len(copies) - 10} more pairs." if len(copies) > 10 else ".")
        )
    if found := result.completion:
        explained = (
            "" if found.explained is None else f", explaining {found.explained:.0%} of the variance"
        )
        notes.append(
            f"Cells that were not measured are predicted, with a typical error of "
            f"{found.error:.3f}{explained}. Going by each model's mean distance alone, it would "
            f"be {found.offsets_error:.3f}."
        )
    elif not all(map(all, result.matrix.measured)):
        notes.append("Too few pairs were measured to tell how wrong the predicted cells are.")
    return notes


def scores(result: Scores) -> str:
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


def wins(result: WinRates) -> str:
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
