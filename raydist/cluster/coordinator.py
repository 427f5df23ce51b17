"""The actor through which the driver and its trials share the run's models and scorers."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from itertools import count
from typing import Any, NamedTuple

import ray

from raydist.cluster.actors import deploy_scorers, deploy_writers
from raydist.cluster.calls import Errand, Meter
from raydist.cluster.deployment import ServeScheduler
from raydist.cluster.supplies import Supplies
from raydist.distances import DistanceSpec
from raydist.lab.dispatch import PROBING, SCORING, WRITING, Deliver, Dispatcher, Parcel
from raydist.lab.placement import Capacity
from raydist.lab.priority import PrioritySemaphore
from raydist.models.engine import CallBudget, Secrets, Update
from raydist.models.model import Model
from raydist.questions.writer import Writer


class _Asked(NamedTuple):
    """A parcel of a trial's, with the answers that have come for it."""

    ended: asyncio.Event
    answers: dict[str, Any]


class Coordinator(Dispatcher):
    """Keeps a trial's answers until the store has them, so that its death loses none."""

    def __init__(self) -> None:
        """See `open`. Ray would report an error in a constructor as the actor's death."""

    async def open(
        self,
        name: str,
        models: Mapping[str, Model],
        writer: Writer | None,
        distance: DistanceSpec | None,
        capacity: Capacity,
        secrets: Mapping[str, Secrets],
        max_loaded: int | None,
        max_calls: int | None,
        supplies: Supplies,
    ) -> None:
        """Start the run's applications."""
        super().__init__(ServeScheduler(name, models, capacity, secrets, max_loaded, supplies))
        self._budget = CallBudget(max_calls)
        self._meter = Meter(ray.get_runtime_context().current_actor, max_calls is not None)
        self._by_trial: dict[str, dict[str, _Asked]] = {}
        self._held: dict[str, list[Any]] = {}
        self._turns, self._turn_of = count(), dict[str, int]()
        loading = asyncio.create_task(self._models.preload())
        if writer:
            self._writers = await deploy_writers(name, writer, capacity)
        await loading
        if distance:
            held = self._models.held_cores
            self._scorers, most = await deploy_scorers(name, distance, capacity, held, supplies)
            self._scorers_room = PrioritySemaphore(most)

    async def permit(self, calls: int) -> int:
        return await self._budget.permit(calls)

    async def halted(self) -> None:
        """Returns at the first failure, after which replicas begin no call of a batch in hand."""
        await asyncio.wait([self._models.failed])

    async def hold(self, trial: str, work: list[Any]) -> None:
        """Keep a reference to a trial's questions. Outside a list, Ray would fetch them here."""
        self._held[trial], self._turn_of[trial] = work, next(self._turns)

    async def take(self, trial: str) -> list[Any]:
        return self._held.pop(trial)

    async def forget(self, trial: str) -> None:
        """Drop a trial's answers, which are all in the store."""
        self._by_trial.pop(trial, None)

    async def _work(self, parcel: Parcel, deliver: Deliver) -> None:
        if parcel.doing == SCORING:
            turn = self._turn_of.get(parcel.trial, next(self._turns))
            await asyncio.gather(*(self._score(parcel, deliver, k, turn) for k in parcel.items))
            return
        known = {k: own[k] for own in self._by_trial.values() for k in parcel.items if k in own}
        new = {key: item for key, item in parcel.items.items() if key not in known}
        asked = _Asked(asyncio.Event(), {})
        if parcel.trial:
            self._by_trial.setdefault(parcel.trial, {}).update(dict.fromkeys(new, asked))

        def keep(answers: Mapping[str, Any]) -> None:
            asked.answers.update(answers if parcel.trial else {})
            deliver(answers)

        try:
            if new:
                await super()._work(parcel._replace(items=new), keep)
        finally:
            asked.ended.set()
            for key, (ended, answers) in known.items():
                await ended.wait()
                deliver({key: answers[key]} if key in answers else {})

    async def _score(self, parcel: Parcel, deliver: Deliver, key: str, turn: int) -> None:
        """The earlier round goes first, so that the next is proposed while the later is scored."""
        async with self._scorers_room.taken(turn):
            await self._send(parcel, deliver, self._scorers, [key])

    def _call(self, batch: Parcel, app: str) -> AsyncIterator[Update[str]]:
        if batch.doing == SCORING:
            return Errand(app, "Scoring", batch.items).run()
        model = self._models.models[batch.identity]
        is_free = batch.doing == PROBING and model.checkpoint
        meter = self._meter._replace(is_counting=False) if is_free else self._meter
        if batch.doing == WRITING:
            return Errand(self._writers, model.label, batch.items, (meter, app)).run()
        return Errand(app, model.label, batch.items, (meter, batch.identity)).run()
