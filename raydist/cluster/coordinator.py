"""The actor that sends a run's work to its models, writers and scorers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from functools import partial
from typing import Any

import ray
from pydantic import SecretStr

from raydist.cluster.actors import scorer_pool, writer_pool
from raydist.cluster.calls import generate
from raydist.cluster.deployment import ServeScheduler
from raydist.dialogue import Question
from raydist.distances import DistanceSpec
from raydist.distances.base import Case
from raydist.distances.estimators import Scoring
from raydist.errors import RaydistError
from raydist.models.engine import CallBudget, Request
from raydist.models.model import Model
from raydist.questions.writer import Writer
from raydist.ranking.pairs import Pair
from raydist.run.placement import Capacity
from raydist.run.workers import SCORING_BATCH, all_of, batches

Stream = AsyncIterator[tuple[str, dict[Any, Any]]]
"""What the models are doing, and the batch of results that has just come, if any."""

_HEARTBEAT = 0.5  # Seconds.


class Coordinator:
    """Does what `Workers` is asked, one call at a time, and streams the results back."""

    async def open(
        self,
        name: str,
        models: Mapping[str, Model],
        writer: Writer | None,
        distance: DistanceSpec | None,
        capacity: Capacity,
        api_keys: Mapping[str, SecretStr],
        max_loaded: int | None,
        max_calls: int | None,
    ) -> None:
        """Start everything. Ray would report an error in a constructor as the actor's death."""
        self._writer, self._budget = writer, CallBudget(max_calls)
        # Replicas ask this actor before each call, since only they know of their retries.
        self._meter = None if max_calls is None else ray.get_runtime_context().current_actor
        self._models = ServeScheduler(name, models, capacity, api_keys, max_loaded)
        self._finished: asyncio.Queue[dict[Any, Any] | None] = asyncio.Queue()
        if writer:
            self._writers = writer_pool(name, writer, capacity)
        if distance:
            self._scorers = scorer_pool(name, distance, capacity, self._models.spare_cores)
        await self._models.preload()

    async def draft(self, questions: Mapping[str, Question], attempt: int) -> Stream:
        async def send(app: str, keys: Sequence[str]) -> None:
            arguments = app, [questions[key] for key in keys], attempt, self._meter
            self._deliver(keys, await self._writers.call(lambda a: a.draft.remote(*arguments)))

        assert self._writer
        writer = self._writer.model.identity
        async for update in self._stream(self._models.run(writer, "writing", [*questions], send)):
            yield update

    async def generate(self, work: Mapping[str, Mapping[str, Request]]) -> Stream:
        async def send(id: str, app: str, keys: Sequence[str]) -> None:
            requests = [work[id][key] for key in keys]
            self._deliver(keys, await generate(app, models.models[id].label, requests, self._meter))

        models = self._models
        # Models that are loaded go first, so that none is loaded twice in a round.
        order = sorted(work, key=lambda id: id not in models.apps)
        runs = [models.run(id, "answering", [*work[id]], partial(send, id)) for id in order]
        async for update in self._stream(all_of(runs)):
            yield update

    async def score(self, cases: Sequence[Case], scoring: Scoring) -> Stream:
        async def send(places: Sequence[int]) -> None:
            batch = [cases[place] for place in places]
            self._deliver(
                places, await self._scorers.call(lambda a: a.score.remote(batch, scoring))
            )

        parts = batches(range(len(cases)), SCORING_BATCH)
        async for update in self._stream(all_of(map(send, parts))):
            yield update

    async def permit(self, calls: int) -> int:
        return await self._budget.permit(calls)

    async def begin_round(self) -> None:
        self._round: asyncio.Future[Mapping[Pair, float]] = asyncio.Future()

    async def end_round(self, distances: Mapping[Pair, float]) -> None:
        self._round.set_result(distances)

    async def round_distance(self, pair: Pair) -> float:
        """For a trial: wait for the round's end, and return the pair's mean distance in it."""
        return (await asyncio.shield(self._round)).get(pair, 0.0)

    def _deliver(self, keys: Sequence[Any], outcomes: Sequence[Any]) -> None:
        """Pass on what succeeded in a batch, and then raise its first failure."""
        both = zip(keys, outcomes, strict=True)
        self._finished.put_nowait({k: o for k, o in both if not isinstance(o, RaydistError)})
        for outcome in outcomes:
            if isinstance(outcome, RaydistError):
                raise outcome

    async def _stream(self, work: Awaitable[None]) -> Stream:
        task = asyncio.ensure_future(work)
        task.add_done_callback(lambda _: self._finished.put_nowait(None))
        while True:
            try:
                async with asyncio.timeout(_HEARTBEAT):
                    batch = await self._finished.get()
            except TimeoutError:
                batch = {}
            if batch is None:
                break
            yield ", ".join(self._models.activity.values()), batch
        await task
