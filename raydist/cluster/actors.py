"""The writer and scorer actors. Neither keeps anything, so either can be replaced at any time."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import ray

from raydist.cluster.calls import Meter, generate
from raydist.cluster.pool import ActorPool
from raydist.dialogue import Question
from raydist.distances import DistanceSpec
from raydist.distances.base import Case, Distance
from raydist.distances.estimators import Measurement, Scoring
from raydist.errors import RaydistError
from raydist.imports import bulk_load
from raydist.models.engine import Update
from raydist.models.gpus import has_driver
from raydist.questions.writer import Writer
from raydist.run.placement import Capacity
from raydist.run.scheduler import slug

_MOST_SCORERS, _MOST_THREADS = 32, 4
_SEEING_GPUS = {"env_vars": {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}}
"""Ray hides them from an actor that reserves none. A scorer takes only room that models leave."""


class WriterActor:
    """Prompts the writer's model, and cleans what it writes."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    async def ready(self) -> None:
        """Returns once the actor is up."""

    async def draft(
        self, app: str, wanted: Mapping[str, tuple[Question, int]], meter: Meter
    ) -> AsyncIterator[Update[str]]:
        """The drafts for some attempts at questions, by key, as they come."""
        writer = self._writer
        requests = {key: writer.request(*each) for key, each in wanted.items()}
        async for update in generate(app, writer.model.label, requests, meter):
            drafts = {
                key: reply if isinstance(reply, RaydistError) else writer.read(*wanted[key], reply)
                for key, reply in update.outcomes.items()
            }
            yield replace(update, outcomes=drafts)


class ScorerActor:
    """Measures batches of answers with one distance."""

    def __init__(self, spec: DistanceSpec, threads: int) -> None:
        self._spec, self._threads = spec, threads

    @cached_property
    def _distance(self) -> Distance:
        if self._spec.kind.needs_embedder:
            with bulk_load():
                import torch

            torch.set_num_threads(self._threads)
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
        lambda name, _: actor.options(name=name, max_concurrency=spec.calls_at_once + 1).remote(
            writer
        ),
        most=spec.replicas,
        at_once=spec.calls_at_once,
        patience=2,
    )


def scorer_pool(run: str, spec: DistanceSpec, capacity: Capacity, spare_cores: int) -> ActorPool:
    actor, threads, most = ray.remote(ScorerActor), 1, 1 + spare_cores
    if capacity.one_machine:
        # Another scorer would first spend seconds on loading the same models.
        threads = min(capacity.cores, _MOST_THREADS) if spec.kind.needs_embedder else 1
        most = capacity.cores // threads
        if spec.kind.needs_embedder and has_driver():
            actor, most = ray.remote(runtime_env=_SEEING_GPUS)(ScorerActor), 1

    def spawn(name: str, extra: bool) -> object:
        # The first must always find room. The others are worth having only with a core each.
        cpus = 1 if extra and not capacity.one_machine else capacity.light_cpus
        return actor.options(name=name, num_cpus=cpus).remote(spec, threads)

    name = f"{run}-scorer-{spec.name}"
    return ActorPool(name, spawn, min(most, _MOST_SCORERS), at_once=2, patience=10)
