"""The writer and scorer actors. Neither keeps anything, so Ray may restart them at any time."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from raydist.cluster.calls import handle_of, retried
from raydist.distances import Distance, DistanceSpec
from raydist.distances.estimators import Answers, Measurement, Scoring, measure
from raydist.distances.kde import measure_kde
from raydist.errors import RaydistError
from raydist.imports import bulk_load
from raydist.models.engine import Outcome
from raydist.questions.cleaning import Draft
from raydist.questions.slot import Slot
from raydist.questions.writer import Writer


class WriterActor:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    async def ready(self) -> None:
        """Returns once the actor is up."""

    async def draft(
        self, app: str, slots: Sequence[Slot], attempt: int, meter: Any
    ) -> list[Draft | RaydistError]:
        requests = [self._writer.request(slot, attempt) for slot in slots]
        outcomes: list[Outcome] = await retried(
            self._writer.model.label, lambda: handle_of(app).generate.remote(requests, meter)
        )
        return [
            outcome
            if isinstance(outcome, RaydistError)
            else self._writer.read(slot, attempt, outcome)
            for slot, outcome in zip(slots, outcomes, strict=True)
        ]


class ScorerActor:
    def __init__(self, spec: DistanceSpec) -> None:
        self._spec = spec

    @cached_property
    def _distance(self) -> Distance:
        with bulk_load():
            return self._spec.load()

    def ready(self) -> None:
        """Returns once the distance has loaded, and raises if it can't."""
        self._distance.between([])

    def score(
        self, answers: Sequence[tuple[Answers, Answers]], scoring: Scoring
    ) -> list[Measurement]:
        method = measure_kde if self._spec.name == "kde" else measure
        return [method(self._distance, a, b, scoring) for a, b in answers]
