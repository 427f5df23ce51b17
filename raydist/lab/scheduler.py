"""Scheduling a study's models: all loaded at once if they fit, and otherwise in turn."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from typing import TypeVar

from raydist.batching import batches
from raydist.lab.placement import Capacity, Demand
from raydist.models.model import Model

T = TypeVar("T")
Send = Callable[[str, Sequence[T], Callable[[int], None]], Awaitable[None]]
"""Sends a batch to an application, and says how many items are done whenever some are."""


def slug(label: str) -> str:
    """A label in the characters that names on a cluster may have."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", label.rpartition("/")[2]).strip("-")[:60] or "model"


class _InFlightLimit:
    """Limits the requests that a model has in flight. Batches get places in order."""

    def __init__(self, places: int) -> None:
        self._places, self._door = asyncio.Semaphore(places), asyncio.Lock()

    @asynccontextmanager
    async def taken(self, count: int) -> AsyncIterator[Callable[[int], None]]:
        """Hold `count` places. It yields a function that frees some of them early."""

        def free(some: int) -> None:
            nonlocal count
            for _ in range(min(some, count)):
                self._places.release()
                count -= 1

        async with self._door:
            for _ in range(count):
                await self._places.acquire()
        try:
            yield free
        finally:
            free(count)


class Scheduler(ABC):
    """Decides which models are loaded and busy. A subclass does the loading and unloading."""

    def __init__(
        self, models: Mapping[str, Model], capacity: Capacity, max_loaded: int | None
    ) -> None:
        """`models` are by identity."""
        self.models, self.capacity, self._max_loaded = models, capacity, max_loaded
        local = sum(bool(model.checkpoint) for model in models.values())
        shares = capacity.shares(list(models.values()), max_loaded)
        self._demands = {
            id: capacity.demand(m, local, shares.get(id, 1)) for id, m in models.items()
        }
        self.apps = {id: model.served.app for id, model in models.items() if model.served}
        """The application of each model that is loaded."""
        self.activity: dict[str, str] = {}
        self.failure: BaseException | None = None
        """The first error. After it no batch starts, since the run is about to stop."""
        self._users: Counter[str] = Counter()
        self._changed = asyncio.Condition()
        self._rooms = {
            id: _InFlightLimit(m.spec.replicas * m.spec.kind.batches * self._batch_size(id))
            for id, m in models.items()
        }
        self._up: dict[str, asyncio.Future[None]] = {}

    @abstractmethod
    async def load(self, model: Model, demand: Demand) -> str:
        """Start loading a model, and return the name of its application."""

    @abstractmethod
    async def wait_until_up(self, model: Model, app: str) -> None:
        """Wait until the model has loaded. Raise if it can't."""

    @abstractmethod
    async def unload(self, app: str) -> None: ...

    @cached_property
    def failed(self) -> asyncio.Future[None]:
        """It is done once there is a `failure`."""
        return asyncio.Future()

    @property
    def held_cores(self) -> float:
        """The cores that the models which run on CPUs may reserve."""
        return sum(
            (model.served or self._demands[id]).cpus * model.spec.replicas
            for id, model in self.models.items()
            if self._demands[id].threads
        )

    async def preload(self) -> None:
        """Start loading all the models that fit, side by side."""
        async with self._changed:
            for id, model in self.models.items():
                if id not in self.apps and self._fits([*self.apps, id]):
                    self.apps[id] = await self.load(model, self._demands[id])

    async def run(self, id: str, doing: str, items: Sequence[T], send: Send[T]) -> None:
        """Have all of `items` sent, in batches, beside any other calls' for the model `id`."""
        model, room, most = self.models[id], self._rooms[id], self._batch_size(id)
        size = min(most, -(-len(items) // model.spec.replicas))

        async def one(app: str, batch: Sequence[T]) -> None:
            # A local batch counts as a full one. An API's slow reply holds only its own place.
            async with room.taken(most if model.checkpoint else len(batch)) as free:
                if not self.failure:
                    self.activity[id] = f"{slug(model.label)} is {doing}"
                    await self._noting_failure(send(app, batch, free))

        async with self._turn(id) as app:
            if app not in self._up:
                self.activity[id] = f"loading {slug(model.label)}"
                self._up[app] = asyncio.ensure_future(self.wait_until_up(model, app))
            await self._noting_failure(self._up[app])
            await asyncio.gather(*(one(app, batch) for batch in batches(items, size)))
        if self.failure:
            raise self.failure

    def fail(self, error: BaseException | None) -> None:
        self.failure = self.failure or error
        if error and not self.failed.done():
            self.failed.set_result(None)

    async def _noting_failure(self, step: Awaitable[None]) -> None:
        """Await a step and note any error, so that other batches still end and are stored."""
        try:
            await step
        except Exception as error:
            self.fail(error)

    def _batch_size(self, id: str) -> int:
        if not (model := self.models[id]).checkpoint:
            return max(32, model.spec.concurrency)
        return 96 if self._demands[id].threads else 256

    @asynccontextmanager
    async def _turn(self, id: str) -> AsyncIterator[str]:
        """Wait until the model can work, and load it, in the place of idle ones if need be."""
        async with self._changed:
            await self._changed.wait_for(lambda: self.failure or self._can_start(id))
            if self.failure:
                raise self.failure
            if id not in self.apps:
                idle = [other for other in self._local(self.apps) if not self._users[other]]
                while idle and not self._fits([*self.apps, id]):
                    self._up.pop(app := self.apps.pop(idle.pop()), None)
                    await self.unload(app)
                self.apps[id] = await self.load(self.models[id], self._demands[id])
            self._users[id] += 1
        try:
            yield self.apps[id]
        finally:
            async with self._changed:
                self._users[id] -= 1
                if not self._users[id]:
                    self.activity.pop(id, None)
                self._changed.notify_all()

    def _local(self, ids: Iterable[str]) -> list[str]:
        """The models that take memory, and that are this run's to load and unload."""
        return [id for id in ids if self.models[id].checkpoint and not self.models[id].served]

    def _can_start(self, id: str) -> bool:
        """Whether the model has cores to work on, and room, if need be in idle ones' place."""
        busy = [other for other in self.apps if self._users[other] and other != id]
        threads = [self._demands[m].threads * self.models[m].spec.replicas for m in (id, *busy)]
        if threads[0] and any(threads[1:]) and sum(threads) > self.capacity.cores:
            return False
        return id in self.apps or not self._local(busy) or self._fits([*busy, id])

    def _fits(self, ids: Sequence[str]) -> bool:
        if len(self._local(ids)) > (self._max_loaded or len(ids)):
            return False
        replicas = (self._demands[id] for id in ids for _ in range(self.models[id].spec.replicas))
        return self.capacity.fits(replicas)
