"""A change as a result gives it: its values, its sentence and its examples; and the trait grid."""

from collections.abc import Sequence

import numpy as np

from raydist.evidence.changes import Claim, rows_of
from raydist.evidence.fresh import FreshCases
from raydist.report.quotes import illustrations, turn_counts
from raydist.report.verdict import value
from raydist.results.comparison import SHARE, Change, TraitRow
from raydist.stats.intervals import estimate, span_of
from raydist.stats.permutation import known
from raydist.traits.base import Trait
from raydist.traits.conduct import Steps
from raydist.traits.correct import Correct
from raydist.traits.outcomes import Length
from raydist.traits.relevance import Relevance
from raydist.traits.structured import ToolCalls

_LEFT_OUT = 8
_GRID_TOPICS, _GRID_TRAITS = 25, 10


def describe(fresh: FreshCases, claim: Claim) -> Change | None:
    """The change that a claim stands for. None if no case has a value from both models."""
    if not len(rows := rows_of(fresh, claim)):
        return None
    trait, paired, confirmed = claim.trait, fresh.tested(claim.trait), claim.sign != 0
    sides = [known(paired.a[rows]).tolist(), known(paired.b[rows]).tolist()]
    if not all(sides):
        return None
    is_share = fresh.evidence.unit(trait) == SHARE
    a, b = (estimate(x, (0, 1) if is_share else span_of(x), wary=not is_share) for x in sides)
    if not confirmed:
        description = f"{trait.habit}: no change was confirmed"
    elif trait.of_pairs:
        description = (
            f"Contradicts {fresh.evidence.models[0]} more often than either contradicts itself"
        )
    elif isinstance(trait, Length):
        description = _of_length(a.mean, b.mean, claim.sign)
    elif isinstance(trait, ToolCalls):
        is_stepwise = fresh.evidence.reader.has_steps
        description = _of_calls(sides[0], sides[1], claim.sign, is_stepwise=is_stepwise)
    elif isinstance(trait, Relevance) and claim.sign > 0 and fresh.length.gaps[rows].mean() < -0.5:
        description = "Repeats more of the question, in far shorter answers"
    elif all(trait.ways):
        description = trait.ways[claim.sign < 0]
    elif trait.unit != SHARE:
        description = f"Scores {'higher' if claim.sign > 0 else 'lower'} on “{trait.name}”"
    else:
        description = f"{trait.habit} {'more' if claim.sign > 0 else 'less'} often"
        description += ", by the explainer's reading" if trait.in_words else ""
    if isinstance(claim.trait, Correct) and (counts := turn_counts(paired, rows)):
        description += f" ({counts})"
    return Change(
        trait=claim.trait.name,
        group=claim.trait.group,
        description=description,
        topic=fresh.places.topic(claim.place),
        a=a,
        b=b,
        p_value=claim.p_value,
        confirmed=confirmed,
        examples=list(illustrations(fresh, claim)) if confirmed else [],
    )


def _of_length(a: float, b: float, sign: int) -> str:
    way, other = ("longer", "shorter") if sign > 0 else ("shorter", "longer")
    if sign * (b - a) <= 0:  # The test weighs questions alike, and a mean does not.
        return f"Answers tend to be {way}, but a few are far {other}"
    ratio = max(a, b) / min(a, b)
    return f"Answers are {'far ' if ratio >= 2.5 else 'slightly ' if ratio < 1.1 else ''}{way}"


def _of_calls(a: Sequence[float], b: Sequence[float], sign: int, *, is_stepwise: bool) -> str:
    """What moved most: whether it calls any tool, or whether it calls several at once."""
    some, several = (sign * (np.greater(b, n).mean() - np.greater(a, n).mean()) for n in (0, 1))
    if max(some, several) <= 0 or (is_stepwise and several > some):
        return f"Makes {'more' if sign > 0 else 'fewer'} tool calls"
    what = "Makes several tool calls in parallel" if several > some else "Calls a tool"
    return f"{what} {'more' if sign > 0 else 'less'} often"


def slight_note(fresh: FreshCases, claims: Sequence[Claim]) -> str:
    """Gives the values of the confirmed changes that are too small to list."""
    said = []
    for claim in claims[:_LEFT_OUT]:
        if not (change := describe(fresh, claim)):
            continue
        unit = fresh.evidence.unit(claim.trait)
        place = f" on {change.topic.title}" if change.topic else ""
        a, b = (value(unit, side.mean) for side in (change.a, change.b))
        said.append(f"{change.trait}{place}, from {a} to {b} {unit}")
    return f"Confirmed, but too small to matter: {'; '.join(said)}."


def left_out_note(fresh: FreshCases, claims: Sequence[Claim]) -> str:
    """Names the confirmed changes for which the list had no room."""
    names = []
    for claim in claims[:_LEFT_OUT]:
        topic, way = fresh.places.topic(claim.place), "more" if claim.sign > 0 else "less"
        names.append(f"{claim.trait.name} ({way}) {f'on {topic.title}' if topic else 'overall'}")
    more = [f"and {len(claims) - len(names)} more"] if len(claims) > len(names) else []
    return f"Confirmed too, and left out to keep the list short: {'; '.join(names + more)}."


def trait_grid(
    fresh: FreshCases, fixed: Sequence[Trait], listed: Sequence[Claim]
) -> list[TraitRow]:
    """Both models' values, overall and in the broadest topics, of the traits that any shows."""
    usual = [trait for trait in fixed if not (trait.is_part or trait.of_pairs)]
    shown = [trait for trait in usual if _is_shown(fresh, trait)]
    traits = list(dict.fromkeys([*(claim.trait for claim in listed), *shown]))[:_GRID_TRAITS]
    places = [fresh.places.everywhere, *(claim.place for claim in listed)]
    places += fresh.places.broadest(_GRID_TOPICS)
    grid = []
    for place in {place.topics: place for place in places}.values():
        values = {}
        for trait in traits:
            paired = fresh.tested(trait)
            rows = place.rows[paired.known[place.rows]]
            if len(a := known(paired.a[rows])) and len(b := known(paired.b[rows])):
                values[trait.name] = float(a.mean()), float(b.mean())
        grid.append(TraitRow(topic=fresh.places.topic(place), n=len(place.rows), values=values))
    return grid


def _is_shown(fresh: FreshCases, trait: Trait) -> bool:
    """Whether any answer has it. A single step or turn is what every answer has."""
    values = known(np.concatenate(fresh.tested(trait)[:2]))
    return bool((values != isinstance(trait, Steps)).any())
