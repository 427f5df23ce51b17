"""Scheduling a study's models: all loaded at once if they fit, and otherwise in turn."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

from raydist.models.model import Model
from raydist.run.placement import Capacity, Demand
from raydist.run.workers import all_of, batches

T = TypeVar("T")


def slug(label: str) -> str:
    """A label in the characters that names on a cluster may have."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", label.rpartition("/")[2]).strip("-")[:60] or "model"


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
        self._users: Counter[str] = Counter()
        self._changed = asyncio.Condition()
        self._failure: Exception | None = None

    @abstractmethod
    async def load(self, model: Model, demand: Demand) -> str:
        """Start loading a model, and return the name of its application."""

    @abstractmethod
    async def wait_until_up(self, model: Model, app: str) -> None:
        """Raise if it can't load."""

    @abstractmethod
    async def unload(self, app: str) -> None: ...

    @property
    def spare_cores(self) -> int:
        """Cores that no model will want, on nodes with no GPU to pay for."""
        held = sum(d.cpus * self.models[id].spec.replicas for id, d in self._demands.items())
        cores = sum(node.cpus for node in self.capacity.nodes if not node.gpus)
        return max(0, int(cores * 0.9 - held))

    async def preload(self) -> None:
        """Start loading all that fit, side by side."""
        async with self._changed:
            for id, model in self.models.items():
                if id not in self.apps and self._fits([*self.apps, id]):
                    self.apps[id] = await self.load(model, self._demands[id])

    async def run(
        self,
        id: str,
        doing: str,
        items: Sequence[T],
        send: Callable[[str, Sequence[T]], Awaitable[None]],
    ) -> None:
        """Call `send(app, batch)` over all of `items`, with the model `id` loaded as `app`."""
        model, spec, on_gpu = self.models[id], self.models[id].spec, not self._demands[id].threads
        size = (256 if on_gpu else 96) if model.checkpoint else max(8, spec.concurrency)
        size = min(size, -(-len(items) // spec.replicas))
        room = asyncio.Semaphore(spec.replicas * spec.kind.batches)

        async def one(app: str, batch: Sequence[T]) -> None:
            async with room:
                await self._unless_failed(lambda: send(app, batch))

        async with self._turn(id) as app:
            try:
                self.activity[id] = f"loading {slug(model.label)}"
                await self._unless_failed(lambda: self.wait_until_up(model, app))
                self.activity[id] = f"{slug(model.label)} is {doing}"
                await all_of(one(app, batch) for batch in batches(items, size))
            finally:
                self.activity.pop(id, None)

    async def _unless_failed(self, step: Callable[[], Awaitable[object]]) -> None:
        """Take a step, unless some model has failed: then the run is about to stop."""
        if self._failure:
            raise self._failure
        try:
            await step()
        except Exception as error:
            self._failure = self._failure or error
            raise

    @asynccontextmanager
    async def _turn(self, id: str) -> AsyncIterator[str]:
        """Wait until the model can work, and load it, in the place of idle ones if need be."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._failure or self._can_start(id))
            if self._failure:
                raise self._failure
            if id not in self.apps:
                idle = [other for other in self._local(self.apps) if not self._users[other]]
                while idle and not self._fits([*self.apps, id]):
                    await self.unload(self.apps.pop(idle.pop()))
                self.apps[id] = await self.load(self.models[id], self._demands[id])
            self._users[id] += 1
        try:
            yield self.apps[id]
        finally:
            async with self._changed:
                self._users[id] -= 1
                self._changed.notify_all()

    def _local(self, ids: Iterable[str]) -> list[str]:
        """Those that take room, and that are this run's to load and unload."""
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
