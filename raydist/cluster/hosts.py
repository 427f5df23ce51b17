"""Deploying a study's models: all at once if they fit, and otherwise in turn."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

import ray
from ray import serve

from raydist.cluster.calls import all_of, batches, handle_of, retried
from raydist.cluster.deployment import application, slug
from raydist.cluster.placement import Capacity
from raydist.cluster.plan import Plan
from raydist.models.model import Model

T = TypeVar("T")


@dataclass
class _Host:
    app: str
    users: int = 0


class Hosts:
    def __init__(self, plan: Plan, capacity: Capacity) -> None:
        self._plan, self._capacity = plan, capacity
        self._models = plan.deployed
        local = sum(bool(model.checkpoint) for model in self._models.values())
        shares = capacity.shares(list(self._models.values()), plan.max_loaded)
        self._demands = {
            id: capacity.demand(model, local, shares.get(id, 1))
            for id, model in self._models.items()
        }
        self._hosts = {id: _Host(m.served.app) for id, m in self._models.items() if m.served}
        self._changed = asyncio.Condition()
        self._deployments = 0
        self.meter = None if plan.max_calls is None else ray.get_runtime_context().current_actor
        """Replicas ask it before each call: only they know of their retries."""
        self._failure: Exception | None = None
        self.activity: dict[str, str] = {}

    @property
    def spare_cores(self) -> int:
        """Cores that no model will want, on nodes with no GPU to pay for."""
        held = sum(d.cpus * self._models[id].spec.replicas for id, d in self._demands.items())
        cores = sum(node.cpus for node in self._capacity.nodes if not node.gpus)
        return max(0, int(cores * 0.9 - held))

    def is_loaded(self, model: Model) -> bool:
        return model.identity in self._hosts

    async def preload(self) -> None:
        """Start loading all that fit, side by side."""
        async with self._changed:
            for id in self._models:
                if id not in self._hosts and self._fits([*self._hosts, id]):
                    await self._deploy(id)

    async def run(
        self,
        model: Model,
        doing: str,
        items: Sequence[T],
        send: Callable[[str, Sequence[T]], Awaitable[None]],
    ) -> None:
        """Call `send(app, batch)` over all of `items`, with `model` deployed as `app`."""
        if not items:
            return
        spec, demand = self._models[model.identity].spec, self._demands[model.identity]
        size = (256 if not demand.threads else 96) if model.checkpoint else max(8, spec.concurrency)
        size = min(size, -(-len(items) // spec.replicas))
        room = asyncio.Semaphore(spec.replicas * spec.batches)

        async def one(app: str, batch: Sequence[T]) -> None:
            async with room:
                await self._unless_failed(lambda: send(app, batch))

        async with self._turn(model.identity) as app:
            try:
                self.activity[model.identity] = f"loading {slug(model.label)}"
                await self._unless_failed(
                    lambda: retried(
                        model.label, lambda: handle_of(app).check.remote(model.identity)
                    )
                )
                self.activity[model.identity] = f"{slug(model.label)} is {doing}"
                await all_of(one(app, batch) for batch in batches(items, size))
            finally:
                self.activity.pop(model.identity, None)

    async def _unless_failed(self, step: Callable[[], Awaitable[object]]) -> None:
        """After one model fails, no other starts another batch: the run is about to stop."""
        if self._failure:
            raise self._failure
        try:
            await step()
        except Exception as error:
            self._failure = self._failure or error
            raise

    @asynccontextmanager
    async def _turn(self, id: str) -> AsyncIterator[str]:
        async with self._changed:
            await self._changed.wait_for(lambda: self._failure or self._can_start(id))
            if self._failure:
                raise self._failure
            if id not in self._hosts:
                while not self._fits([*self._hosts, id]) and (idle := self._idle()):
                    await asyncio.to_thread(serve.delete, self._hosts.pop(idle[-1]).app)
                await self._deploy(id)
            host = self._hosts[id]
            host.users += 1
        try:
            yield host.app
        finally:
            async with self._changed:
                host.users -= 1
                self._changed.notify_all()

    def _idle(self) -> list[str]:
        """Those whose unloading would make room."""
        return [id for id in self._loadable(self._hosts) if not self._hosts[id].users]

    def _loadable(self, ids: Iterable[str]) -> list[str]:
        return [id for id in ids if self._models[id].checkpoint and not self._models[id].served]

    def _can_start(self, id: str) -> bool:
        """Busy threads never outnumber cores, and only idle models make room for others."""
        busy = [other for other, host in self._hosts.items() if host.users and other != id]
        threads = [self._demands[m].threads * self._models[m].spec.replicas for m in (id, *busy)]
        if threads[0] and any(threads[1:]) and sum(threads) > self._capacity.cores:
            return False
        return id in self._hosts or not self._loadable(busy) or self._fits([*busy, id])

    def _fits(self, ids: Sequence[str]) -> bool:
        if len(self._loadable(ids)) > (self._plan.max_loaded or len(ids)):
            return False
        return self._capacity.fits(
            self._demands[id] for id in ids for _ in range(self._models[id].spec.replicas)
        )

    async def _deploy(self, id: str) -> None:
        model = self._models[id]
        self._deployments += 1
        name = f"{self._plan.name}-{self._deployments}-{slug(model.label)}"
        demand = self._demands[id]
        app = application(
            model, self._plan.keys.get(id), demand, self._capacity.reserved_memory(demand)
        )
        target = serve.RunTarget(app, name=name, route_prefix=None)
        await asyncio.to_thread(serve.run_many, [target], wait_for_applications_running=False)
        self._hosts[id] = _Host(name)
