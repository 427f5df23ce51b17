"""What keeps a gate from passing, whatever its rules say: answers that are missing or flawed."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from raydist.cases import Pair
from raydist.dialogue import Answer
from raydist.evidence.rules import Terms
from raydist.evidence.table import Evidence
from raydist.models.engine import OUT_OF_ROOM
from raydist.stats.margins import Shift

MOST_LACKING, _MOST_CUT_OFF = 0.1, 0.2


class Flaw(Enum):
    LACKING = auto()
    CUT_OFF = auto()
    NO_TOOLS = auto()
    UNORDERED = auto()
    """The gate passes with the models one way round alone, and nothing says which is the newer."""


class Doubt(NamedTuple):
    """That so many of a model's `total` answers are `flawed`."""

    flaw: Flaw
    model: str
    other: str = ""
    flawed: int = 0
    total: int = 0


def doubts_about(
    evidence: Evidence, steps: Sequence[Pair], terms: Terms, level: float | None = None
) -> list[Doubt]:
    """The worst doubt of each kind. `steps` go from a first model to a second.

    With a `level`, more cases are still to come, so a flaw must be shown to be rare in them all.
    """
    answered = {model: evidence.answered(model) for model in evidence.models}
    lacking = [(Doubt(Flaw.LACKING, b, a), ~answered[b][answered[a]]) for a, b in steps]
    cut_off = [
        (Doubt(Flaw.CUT_OFF, m), np.fromiter(map(_is_cut, _answers(evidence, m)), bool))
        for m in terms.default_limited
    ]
    doubts: list[Doubt] = []
    for model in (model for model in evidence.models if model not in terms.functions):
        asked = ["tools" in answer.not_taken for answer in _answers(evidence, model)]
        if any(asked) and not doubts:
            doubts.append(Doubt(Flaw.NO_TOOLS, model, flawed=sum(asked), total=len(asked)))
    for found, most in ((lacking, MOST_LACKING), (cut_off, _MOST_CUT_OFF)):
        common = [(doubt, flags) for doubt, flags in found if _is_common(flags, most, level)]
        if common:
            doubt, flags = max(common, key=lambda each: each[1].mean())
            doubts.append(doubt._replace(flawed=int(flags.sum()), total=len(flags)))
    return doubts


def _answers(evidence: Evidence, model: str) -> Iterator[Answer]:
    for case in range(len(evidence.cases)):
        yield from map(evidence.answer, evidence.rows(case, model))


def _is_cut(answer: Answer) -> bool:
    return answer.cut_off or answer.unanswered in OUT_OF_ROOM


def _is_common(flags: NDArray[np.bool], most: float, level: float | None) -> bool:
    if not len(flags) or level is None:
        return bool(flags.sum() > most * len(flags) + 1e-9)
    return Shift(np.zeros(len(flags)), flags.astype(float), 1, True).p_within(most) > level
