"""What keeps a gate from passing, whatever its rules say: answers that are missing or flawed."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from raydist.cases import Pair
from raydist.dialogue import FAILED, Answer
from raydist.evidence.fresh import FreshCases
from raydist.evidence.places import FEWEST_QUESTIONS
from raydist.evidence.rules import Terms
from raydist.evidence.table import Evidence
from raydist.models.engine import OUT_OF_ROOM
from raydist.results.comparison import Judging
from raydist.stats.margins import Shift

MOST_LACKING, _MOST_CUT_OFF = 0.1, 0.2


class Flaw(Enum):
    LACKING = auto()
    LACKING_A_PLACE = auto()
    FAILED_CALLS = auto()
    """They are a flaw even where the first model's failed too, as in an outage."""
    CUT_OFF = auto()
    NO_TOOLS = auto()
    NO_VERDICTS = auto()
    JUDGED_BY_PLACE = auto()
    UNORDERED = auto()
    """The gate passes with the models one way round alone, and nothing says which is the newer."""


class Doubt(NamedTuple):
    """That so many of a model's `total` answers are `flawed`."""

    flaw: Flaw
    model: str
    other: str = ""
    """The first model, or the place."""
    flawed: int = 0
    total: int = 0


def doubts_about(
    evidence: Evidence,
    steps: Sequence[Pair],
    terms: Terms,
    level: float | None = None,
    *,
    unpaired: bool = False,
) -> list[Doubt]:
    """The worst doubt of each kind. `steps` go from a first model to a second.

    With a `level`, more cases are still to come, so a flaw must be shown to be rare in them all.
    """
    answered = {model: evidence.answered(model) for model in evidence.models}
    paired = () if unpaired else steps
    lacking = [(Doubt(Flaw.LACKING, b, a), ~answered[b][answered[a]]) for a, b in paired]
    cut_off = [
        (Doubt(Flaw.CUT_OFF, m), np.fromiter(map(_is_cut, _answers(evidence, m)), bool))
        for m in terms.default_limited
    ]
    failed = [
        (Doubt(Flaw.FAILED_CALLS, m), np.fromiter(_failed_cases(evidence, m), bool))
        for m in dict.fromkeys(second for _, second in steps)
    ]
    doubts = (
        _tools_not_taken(evidence, terms),
        _worst(lacking, MOST_LACKING, level) or _worst(failed, MOST_LACKING, level),
        _worst(cut_off, _MOST_CUT_OFF, level),
    )
    return [doubt for doubt in doubts if doubt]


def lacking_places(fresh: FreshCases, step: Pair) -> list[Doubt]:
    """A doubt, if the second model answered nothing in a whole topic or segment."""
    first, second = map(fresh.evidence.answered, step)
    for place in sorted(fresh.places.topical, key=lambda place: -len(place.rows)):
        cases, topic = int(first[place.rows].sum()), fresh.places.topic(place)
        if topic and cases >= FEWEST_QUESTIONS and not second[place.rows].any():
            return [Doubt(Flaw.LACKING_A_PLACE, step[1], topic.title, cases, cases)]
    return []


def doubts_about_judge(judging: Judging, level: float | None = None) -> list[Doubt]:
    """What keeps a rule that rests on a judge from passing. `level` is as for `doubts_about`."""
    model, given = judging.model, judging.with_verdict
    lacking = np.arange(judging.compared) < judging.no_verdict
    doubts = []
    if _is_common(lacking, MOST_LACKING, level):
        doubts.append(Doubt(Flaw.NO_VERDICTS, model, flawed=judging.no_verdict, total=len(lacking)))
    if judging.follows_place or _is_common(np.arange(given) < judging.by_place, 1 / 2, level):
        doubts.append(Doubt(Flaw.JUDGED_BY_PLACE, model, flawed=judging.by_place, total=given))
    return doubts


def _tools_not_taken(evidence: Evidence, terms: Terms) -> Doubt | None:
    for model in (model for model in evidence.models if model not in terms.functions):
        asked = ["tools" in answer.not_taken for answer in _answers(evidence, model)]
        if any(asked):
            return Doubt(Flaw.NO_TOOLS, model, flawed=sum(asked), total=len(asked))
    return None


def _worst(
    found: Sequence[tuple[Doubt, NDArray[np.bool]]], most: float, level: float | None
) -> Doubt | None:
    """The doubt whose flaw is the most common, if any is in more than a share of `most`."""
    common = [(doubt, flags) for doubt, flags in found if _is_common(flags, most, level)]
    if not common:
        return None
    doubt, flags = max(common, key=lambda each: each[1].mean())
    return doubt._replace(flawed=int(flags.sum()), total=len(flags))


def _failed_cases(evidence: Evidence, model: str) -> Iterator[bool]:
    """For each case that the model was asked, whether every call failed."""
    for case in range(len(evidence.cases)):
        if rows := evidence.answered_rows(case, model):
            yield all(evidence.answer(row).unanswered == FAILED.unanswered for row in rows)


def _answers(evidence: Evidence, model: str) -> Iterator[Answer]:
    for case in range(len(evidence.cases)):
        yield from map(evidence.answer, evidence.rows(case, model))


def _is_cut(answer: Answer) -> bool:
    return answer.cut_off or answer.unanswered in OUT_OF_ROOM


def _is_common(flags: NDArray[np.bool], most: float, level: float | None) -> bool:
    if not len(flags) or level is None:
        return bool(flags.sum() > most * len(flags) + 1e-9)
    return Shift(np.zeros(len(flags)), flags.astype(float), 1, True).p_within(most) > level
