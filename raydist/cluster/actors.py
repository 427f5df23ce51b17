"""The writer and scorer actors. Neither keeps anything, so either can be replaced at any time."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import ray

from raydist.cluster.calls import generate
from raydist.cluster.pool import ActorPool
from raydist.dialogue import Question
from raydist.distances import DistanceSpec
from raydist.distances.base import Case, Distance
from raydist.distances.estimators import Measurement, Scoring
from raydist.errors import RaydistError
from raydist.questions.cleaning import Draft
from raydist.questions.writer import Writer
from raydist.run.placement import Capacity
from raydist.run.scheduler import slug

_MOST_SCORERS = 32


class WriterActor:
    """Prompts the writer's model, and cleans what it writes."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    async def ready(self) -> None:
        """Returns once the actor is up."""

    async def draft(
        self, app: str, questions: Sequence[Question], attempt: int, meter: Any
    ) -> list[Draft | RaydistError]:
        writer = self._writer
        requests = [writer.request(question, attempt) for question in questions]
        outcomes = await generate(app, writer.model.label, requests, meter)
        return [
            outcome
            if isinstance(outcome, RaydistError)
            else writer.read(question, attempt, outcome)
            for question, outcome in zip(questions, outcomes, strict=True)
        ]


class ScorerActor:
    """Measures batches of answers with one distance."""

    def __init__(self, spec: DistanceSpec) -> None:
        self._spec = spec

    @cached_property
    def _distance(self) -> Distance:
        return self._spec.load()

    def ready(self) -> None:
        """Returns once the distance has loaded, and raises if it can't."""
        self.score([], Scoring("raw", 1))

    def score(self, cases: Sequence[Case], scoring: Scoring) -> list[Measurement]:
        return self._distance.measure(cases, scoring)


def writer_pool(run: str, writer: Writer, capacity: Capacity) -> ActorPool:
    actor, spec = ray.remote(num_cpus=capacity.light_cpus)(WriterActor), writer.model.spec
    return ActorPool(
        f"{run}-writer-{slug(writer.model.label)}",
        lambda name, _: actor.options(name=name).remote(writer),
        most=spec.replicas,
        at_once=spec.kind.batches,
        patience=2,
    )


def scorer_pool(run: str, spec: DistanceSpec, capacity: Capacity, spare_cores: int) -> ActorPool:
    actor = ray.remote(ScorerActor)

    def spawn(name: str, extra: bool) -> object:
        # The first must always find room. The others are worth having only with a core each.
        cpus = 1 if extra and not capacity.one_machine else capacity.light_cpus
        return actor.options(name=name, num_cpus=cpus).remote(spec)

    most = min(capacity.cores if capacity.one_machine else 1 + spare_cores, _MOST_SCORERS)
    return ActorPool(f"{run}-scorer-{spec.name}", spawn, most, at_once=2, patience=10)
