"""From claims to what a result says of them: values, a sentence and examples."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from raydist.analysis.changes import Claim
from raydist.analysis.confirmation import topics_of
from raydist.analysis.conflicts import illustration
from raydist.analysis.fresh import FreshAnswers
from raydist.analysis.shortlist import rows_of
from raydist.analysis.turns import counts_of
from raydist.dialogue import Answer, Question
from raydist.results import Change, Illustration, TraitRow
from raydist.results.changes import SHARE
from raydist.stats.intervals import estimate, span_of
from raydist.stats.significance import ALPHA
from raydist.traits import LENGTH, TOOL_CALLS
from raydist.traits.base import Reply, Trait
from raydist.traits.correct import Correct

_EXAMPLES, _MARKS, _LEFT_OUT = 3, 30, 8
_GRID_TOPICS, _GRID_TRAITS = 25, 10


def describe(fresh: FreshAnswers, claim: Claim, labels: Sequence[str]) -> Change | None:
    """None if no question has a value from both models."""
    if not len(rows := rows_of(fresh, claim)):
        return None
    paired, confirmed = fresh.tested(claim.trait), claim.p_value <= ALPHA
    sides = [paired.a[rows].tolist(), paired.b[rows].tolist()]
    is_share = claim.trait.unit == SHARE
    a, b = (estimate(x, (0, 1) if is_share else span_of(x), wary=not is_share) for x in sides)
    if not confirmed:
        description = f"{claim.trait.habit}: no change was confirmed"
    elif claim.trait.of_pairs:
        description = f"Contradicts {labels[0]} more often than either contradicts itself"
    elif claim.trait.name == LENGTH:
        description = _of_length(a.mean, b.mean, claim.sign)
    elif claim.trait.name == TOOL_CALLS:
        description = _of_calls(sides[0], sides[1], claim.sign)
    elif not is_share:
        description = f"Scores {'higher' if claim.sign > 0 else 'lower'} on “{claim.trait.name}”"
    else:
        description = f"{claim.trait.habit} {'more' if claim.sign > 0 else 'less'} often"
        description += ", by the explainer's reading" if claim.trait.in_words else ""
    if isinstance(claim.trait, Correct) and (counts := counts_of(paired, rows)):
        description += f" ({counts})"
    return Change(
        trait=claim.trait.name,
        description=description,
        topic=fresh.places.topic(claim.place),
        a=a,
        b=b,
        p_value=claim.p_value,
        confirmed=confirmed,
        examples=list(_illustrations(fresh, claim, labels)) if confirmed else [],
    )


def _of_length(a: float, b: float, sign: int) -> str:
    way, other = ("longer", "shorter") if sign > 0 else ("shorter", "longer")
    if sign * (b - a) <= 0:  # The test weighs questions alike, and a mean does not.
        return f"Answers tend to be {way}, but a few are far {other}"
    ratio = max(a, b) / min(a, b)
    return f"Answers are {'far ' if ratio >= 2.5 else 'slightly ' if ratio < 1.1 else ''}{way}"


def _of_calls(a: Sequence[float], b: Sequence[float], sign: int) -> str:
    """What moved most: whether it calls any tool, or whether it calls several at once."""
    some, several = (sign * np.mean(np.greater(b, n) * 1.0 - np.greater(a, n)) for n in (0, 1))
    if max(some, several) <= 0:
        return f"Makes {'more' if sign > 0 else 'fewer'} tool calls"
    what = "Makes several tool calls in parallel" if several > some else "Calls a tool"
    return f"{what} {'more' if sign > 0 else 'less'} often"


def left_out_note(fresh: FreshAnswers, claims: Sequence[Claim]) -> str:
    """Names the confirmed changes for which the list had no room."""
    names = []
    for claim in claims[:_LEFT_OUT]:
        topic, way = fresh.places.topic(claim.place), "more" if claim.sign > 0 else "less"
        names.append(f"{claim.trait.name} ({way}) {f'on {topic.title}' if topic else 'overall'}")
    more = [f"and {len(claims) - len(names)} more"] if len(claims) > len(names) else []
    return f"Confirmed too, and left out to keep the list short: {'; '.join(names + more)}."


def _illustrations(
    fresh: FreshAnswers, claim: Claim, labels: Sequence[str]
) -> Iterator[Illustration]:
    """Questions on which the change is plain: of the half with the largest gaps, shorter ones."""
    gaps, rows = claim.sign * fresh.tested(claim.trait).gaps, rows_of(fresh, claim)
    rows = rows[gaps[rows] > 0]
    rows = rows[gaps[rows] >= np.median(gaps[rows])]
    lengths = np.nan_to_num(fresh.length.a[rows]) + np.nan_to_num(fresh.length.b[rows])
    for row in rows[np.argsort(lengths, kind="stable")][len(rows) // 8 :: 1 + len(rows) // 6][
        :_EXAMPLES
    ]:
        question, a, b = exchange = fresh.answered.exchanges[row]
        if claim.trait.of_pairs and (clash := fresh.clashes[row]):
            yield illustration(clash, exchange, fresh.places.tree, labels)
            continue
        picks = (
            _most(claim.trait, question, side, sign)
            for side, sign in ((a, -claim.sign), (b, claim.sign))
        )
        texts = {label: answer.text for label, answer in zip(labels, picks, strict=True)}
        yield Illustration(
            topics=topics_of(fresh.places.tree, question.topics),
            question=question.in_brief,
            answers=texts,
            marks={m: [*islice(claim.trait.spans(text), _MARKS)] for m, text in texts.items()},
        )


def _most(trait: Trait, question: Question, samples: Sequence[Answer], sign: int) -> Answer:
    """The sample that shows the trait most, or least."""
    values = sign * np.array(trait.measure([Reply(question, answer) for answer in samples]))
    return samples[int(np.nan_to_num(values, nan=-np.inf).argmax())]


def trait_grid(
    fresh: FreshAnswers, fixed: Sequence[Trait], listed: Sequence[Claim]
) -> list[TraitRow]:
    """Both models' values, overall and in the broadest topics, of the traits that any shows."""
    usual = [trait for trait in fixed if not (trait.is_part or trait.of_pairs)]
    shown = [t for t in usual if np.nansum(fresh.tested(t).a) + np.nansum(fresh.tested(t).b)]
    traits = list(dict.fromkeys([*(claim.trait for claim in listed), *shown]))[:_GRID_TRAITS]
    places = [fresh.places.everywhere, *(claim.place for claim in listed)]
    places += fresh.places.broadest(_GRID_TOPICS)
    grid = []
    for place in {place.topics: place for place in places}.values():
        values = {}
        for trait in traits:
            paired = fresh.tested(trait)
            if len(rows := place.rows[paired.known[place.rows]]):
                values[trait.name] = float(paired.a[rows].mean()), float(paired.b[rows].mean())
        grid.append(TraitRow(topic=fresh.places.topic(place), n=len(place.rows), values=values))
    return grid
