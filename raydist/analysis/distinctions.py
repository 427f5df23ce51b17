"""What sets each of many models apart: the traits that it shows more or less than the rest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from raydist.dialogue import MISSING, Answer, Question
from raydist.results import Distinction
from raydist.results.changes import SHARE
from raydist.stats.exchange import above_most, against_the_rest
from raydist.stats.significance import ALPHA
from raydist.structure import comparable
from raydist.traits import LENGTH, TOOL_CALLS
from raydist.traits.base import Reply, Trait, Values

MOST_ANSWERS = 30_000
_LEAST_LENGTH, _LEAST_ODDS, _LEAST_SHARE = 1.2, 1.5, 0.05
_TIMES = "twice, three times, four times, five times".split(", ")
_PARTS = "half, a third, a quarter, a fifth".split(", ")


def distinctions(
    models: Sequence[str],
    asked: Iterable[tuple[Question, Mapping[str, Answer]]],
    traits: Iterable[Trait],
) -> list[Distinction]:
    """Those that are confirmed, each model's most telling first. One 5% covers them all.

    The questions must have been chosen without sight of their answers.
    """
    replies = [Reply(q, comparable(own.get(m, MISSING))) for q, own in asked for m in models]
    tables = {trait: _table(trait, replies, len(models)) for trait in traits}
    tables = {trait: table for trait, table in tables.items() if len(table)}
    found = [
        each
        for trait, table in tables.items()
        for each in _confirmed(models, trait, table, len(tables) * len(models))
    ]
    return [each for *_, each in sorted(found, key=lambda each: each[:2])]


def _table(trait: Trait, replies: Sequence[Reply], models: int) -> Values:
    """Questions × models; empty if no question's values differ, which is blind to who gave them."""
    table: Values = np.array(trait.measure(replies), dtype=float).reshape(-1, models)
    table = table[(~np.isnan(table)).sum(axis=1) > 1]
    varies = (np.nanmax(table, axis=1) > np.nanmin(table, axis=1)).any()
    return np.asarray(table if varies else table[:0])


def _confirmed(
    models: Sequence[str], trait: Trait, table: Values, tests: int
) -> Iterator[tuple[int, float, Distinction]]:
    scale = np.log if trait.name == LENGTH else np.asarray
    sums, p_values = against_the_rest(scale(table))
    for at in np.flatnonzero(p_values * tests <= ALPHA).tolist():
        rows, sign = table[~np.isnan(table[:, at])], np.sign(sums[at])
        own, others = rows[:, at], np.delete(rows, at, axis=1)
        middle, p_of_most = above_most(sign * scale(own), sign * scale(others))
        p_value = max(p_values[at], p_of_most) * tests
        if p_value > ALPHA:
            continue
        shared = ~np.isnan(others[:, middle])  # All three figures are on the same questions.
        sides = own[shared], np.nanmean(others[shared], axis=1), others[shared, middle]
        value, rest, typical = (float(side.mean()) for side in sides)
        if all(_is_clear(trait, value, each, sign) for each in (rest, typical)):
            size = abs(trait.gaps(np.array(rest), np.array(value))) * trait.weight
            most = f" or {'less' if sign > 0 else 'more'} for most others"
            against = (typical, most) if _is_clear(trait, typical, rest, sign) else (rest, "")
            found = Distinction(
                model=models[at],
                trait=trait.name,
                description=_described(trait, value, *against),
                value=value,
                rest=rest,
                median=typical,
                n=shared.sum(),
                p_value=p_value,
            )
            yield at, -float(size), found


def _is_clear(trait: Trait, value: float, other: float, sign: float) -> bool:
    """Whether a gap goes the way of the test, and is large enough to be worth a reader's time."""
    low, high = (other, value) if sign > 0 else (value, other)
    if trait.unit != SHARE:
        return high >= _LEAST_LENGTH * low and high > low
    return high - low >= _LEAST_SHARE and high * (1 - low) >= _LEAST_ODDS * low * (1 - high)


def _described(trait: Trait, value: float, rest: float, whose: str) -> str:
    more, (low, high) = value > rest, sorted([value, rest])
    factor = round(high / low) if 1.8 * low <= high < 5.5 * low else 0
    words = (_TIMES if more else _PARTS)[factor - 2] if factor else ""
    far = "far " * (high >= 5.5 * low)
    if trait.name == LENGTH:
        how = (
            f"{words}{' of' * words.startswith('a ')} the length"
            if words
            else f"{far}{'longer' if more else 'shorter'}"
        )
        return f"Answers are {how} ({value:,.0f} characters against {rest:,.0f}{whose})"
    if trait.name == TOOL_CALLS:
        how = f"{words} as many" if words else f"{far}{'more' if more else 'fewer'}"
        return f"Makes {how} tool calls ({value:.2f} an answer against {rest:.2f}{whose})"
    how = f"{words} as often" if words else f"{far}{'more' if more else 'less'} often"
    return f"{trait.habit} {how} ({value:.0%} against {rest:.0%}{whose})"
