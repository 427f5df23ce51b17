"""A ranking in words: its headline, what sets each model apart, and the notes on its figures."""

import math
from collections.abc import Sequence

from raydist.evidence.distinctions import Standout
from raydist.results.ranking import (
    FEWEST_IN_A_CELL,
    CompletionError,
    Distinction,
    PairResult,
    Rank,
    Ranking,
)
from raydist.traits import LENGTH, TOOL_CALLS
from raydist.traits.base import Trait

_FEW_MODELS = 10
ORDER_NAMES = {
    "consensus": "consensus",
    "known": "known models",
    "paper": "map position",
    "length": "length",
}
_TELLING = 0.5  # The reliability from which an order leads the headline.
_MOST_NAMED = 4
_TIMES = "twice, three times, four times, five times".split(", ")
_PARTS = "half, a third, a quarter, a fifth".split(", ")
_EXPLAINS_SOMETHING = 0.05


def headline(result: Ranking, thin: Sequence[str], *, is_steered: bool) -> str:
    """If the order `is_steered` by the user's own choices, its ends are always named."""
    first, *_, last = rows = _counted(result, thin)
    size, total, basis = len(rows), len(result.ranking), ORDER_NAMES[result.order]
    among = f", among the {size} with enough answers" if size < total else ""
    ends = (
        f"In the order of {total} models by {basis}{among}, {first.model} comes first (rank "
        f"{first.rank_low}–{first.rank_high}) and {last.model} last ({last.rank_low}–"
        f"{last.rank_high})"
    )
    basis += f" (apart from {len(thin)} with too few answers)" if size < total else ""
    if first.score == last.score:
        said = f"The order by {basis} can't tell these {size} models apart. {_measured(result)}"
    elif (result.reliability or 0) >= _TELLING:
        said = f"{ends}."
    else:
        doubt = f"{ends}, but that" if is_steered else f"The order of {size} models by {basis}"
        said = f"{doubt} means little: {_why_little(result, size)}. {_measured(result)}"
    return f"{said} Pairs measured: {len(result.pairs):,} of {math.comb(total, 2):,}."


def _counted(result: Ranking, thin: Sequence[str]) -> list[Rank]:
    return [row for row in result.ranking if row.model not in thin] or result.ranking


def _why_little(result: Ranking, size: int) -> str:
    if all(pair.is_thin for pair in result.pairs):
        return "it rests on too few questions"
    if result.order in ("paper", "length"):
        return "such an order agrees poorly with leaderboards"
    if size <= _FEW_MODELS:
        return "it takes more models to tell which are better"
    if result.order == "known":
        return "from distances alone, it takes some 35 models to show which are better"
    return "their answers cover about as much, and on such lists the order is often wrong"


def _measured(result: Ranking) -> str:
    if len(result.ranking) == 2:
        return f"The two are {result.matrix.distance[0][1]:z.3f} apart."
    copies = result.copy_sets
    groups = [group for group in result.groups if sorted(group) not in copies]
    parts = [f"{_listed(group)} form a group" for group in groups[:2]]
    if len(groups) > 2:
        parts.append(f"further groups: {len(groups) - 2}")
    parts += [f"{_listed(each)} are near-copies" for each in copies[:2]]
    if len(copies) > 2:
        parts.append(f"further sets of near-copies: {len(copies) - 2}")
    if odd := result.outliers:
        parts.append(f"{_listed(odd)} {'are' if odd[1:] else 'is'} far from all others")
    return f"By the distances, {'; '.join(parts) or 'no group, near-copy or outlier stands out'}."


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _listed_pairs(pairs: Sequence[PairResult]) -> str:
    return _listed([f"{pair.a} with {pair.b}" for pair in pairs])


def notes_on(result: Ranking, thin: Sequence[str]) -> list[str]:
    """`thin` are the models with too few questions."""
    notes = []
    if (size := len(_counted(result, thin))) <= _FEW_MODELS and result.order != "length":
        notes.append(
            f"Warning: {size} models are too few for an order without labels to "
            f"mean much; it takes more than {_FEW_MODELS}. Go by the distances."
        )
    if copies := result.copy_sets:
        listed = "; ".join(map(_listed, copies[:10]))
        notes.append(
            f"Warning: near-copies vouch for each other, which can lift them: {listed}"
            + (f"; and {len(copies) - 10} more sets." if len(copies) > 10 else ".")
        )
    if result.completion:
        notes.append(_on_completion(result.completion))
    elif not all(map(all, result.matrix.measured)):
        notes.append("Too few pairs were measured to tell how wrong the predicted cells are.")
    if missed := [pair for pair in result.pairs if pair.is_missed]:
        notes.append(
            f"Warning: the search missed where some pairs differ: {_listed_pairs(missed)}. They "
            "are further apart on random topics than their cells say. Raise --budget."
        )
    if thin:
        notes.append(
            f"Warning: fewer than {FEWEST_IN_A_CELL} questions lie behind {_listed(thin)}, so "
            "they could have any rank."
        )
    scant = [pair for pair in result.pairs if pair.is_thin and {pair.a, pair.b}.isdisjoint(thin)]
    if scant:
        notes.append(
            f"Warning: some distances rest on fewer than {FEWEST_IN_A_CELL} questions, and may be "
            f"far off: {_listed_pairs(scant)}. Go by the other pairs, or give these the same "
            "questions."
        )
    return notes


def _on_completion(found: CompletionError) -> str:
    if found.explained is not None and found.explained < _EXPLAINS_SOMETHING:
        return (
            "Warning: the cells that were not measured can't be predicted from the others. The "
            f"guesses are typically off by {found.error:.3f}, which is no better than giving each "
            "the average. Go by the measured cells, or measure more pairs."
        )
    share = "" if found.explained is None else f", explaining {found.explained:.0%} of the variance"
    return (
        f"Cells that were not measured are predicted, with a typical error of {found.error:.3f}"
        f"{share}. Going by each model's mean distance alone, it would be "
        f"{found.offsets_error:.3f}."
    )


def distinction(found: Standout) -> Distinction:
    """What sets a model apart, in words. A mean that odd models have drawn away is not quoted."""
    against, whose = found.rest, ""
    if found.is_median_nearer:
        way = "less" if found.value > found.rest else "more"
        against, whose = found.median, f" or {way} for most others"
    description = _described(found.trait, found.value, against, whose)
    return Distinction(**found._asdict() | {"trait": found.trait.name}, description=description)


def _described(trait: Trait, value: float, rest: float, whose: str) -> str:
    more, (low, high) = value > rest, sorted([value, rest])
    factor = round(high / low) if 1.8 * low <= high < 5.5 * low else 0
    words = (_TIMES if more else _PARTS)[factor - 2] if factor else ""
    far = "far " if high >= 5.5 * low else ""
    if trait.name == LENGTH:
        how = (
            f"{words}{' of' if words.startswith('a ') else ''} the length"
            if words
            else f"{far}{'longer' if more else 'shorter'}"
        )
        return f"Answers are {how} ({value:,.0f} characters against {rest:,.0f}{whose})"
    if trait.name == TOOL_CALLS:
        how = f"{words} as many" if words else f"{far}{'more' if more else 'fewer'}"
        return f"Makes {how} tool calls ({value:.2f} an answer against {rest:.2f}{whose})"
    how = f"{words} as often" if words else f"{far}{'more' if more else 'less'} often"
    return f"{trait.habit} {how} ({value:.0%} against {rest:.0%}{whose})"
