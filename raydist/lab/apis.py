"""Calling APIs from this process, which spares a plain check the seconds of Ray's start."""

from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import cached_property
from typing import Any

from raydist.lab.dispatch import Dispatcher, Parcel
from raydist.lab.dispatching import DispatchingWorkers
from raydist.lab.placement import Capacity, Demand, Node
from raydist.lab.scheduler import Scheduler
from raydist.models.engine import CallBudget, Engine, Secrets, Update, engine_class
from raydist.models.model import Model
from raydist.plan.plan import Plan
from raydist.progress import Activity

_SECONDS_TO_CLOSE = 5


class _Clients(Scheduler):
    """An API needs no loading, so its identity stands for its application."""

    async def load(self, model: Model, demand: Demand) -> str:
        return model.identity

    async def wait_until_up(self, model: Model, app: str) -> None:
        """An engine is ready as soon as it is made."""

    async def unload(self, app: str) -> None:
        """An engine takes no room."""


class _ApiDispatcher(Dispatcher):
    def __init__(self, plan: Plan, engines: Mapping[str, Engine], budget: CallBudget) -> None:
        models = {id: plan.models[id] for id in engines}
        super().__init__(_Clients(models, Capacity((Node(cpus=1),)), max_loaded=None))
        self._engines, self._budget = engines, budget

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for engine in self._engines.values():
            await engine.close()

    async def _call(self, batch: Parcel, app: str) -> AsyncIterator[Update[str]]:
        keys, requests = [*batch.items], [*batch.items.values()]
        async for update in self._engines[app].stream(requests, self._permit, self._models.failed):
            outcomes = {keys[at]: outcome for at, outcome in update.outcomes.items()}
            yield Update(outcomes, update.late, update.trouble)

    async def _permit(self, calls: int) -> int:
        return 0 if self._models.failure else self._budget.take(calls)


class ApiWorkers(DispatchingWorkers):
    """Workers for a plan whose models are all APIs or functions. `secrets` are by identity."""

    def __init__(self, plan: Plan, secrets: Mapping[str, Secrets], budget: CallBudget) -> None:
        super().__init__(plan)
        self._budget, self.engines = budget, dict[str, Engine]()
        for id, model in plan.deployed.items():
            if id in secrets:
                at_once = model.spec.concurrency * model.spec.replicas  # One stands for them all.
                spec = model.spec.model_copy(update={"concurrency": at_once})
                self.engines[id] = engine_class(spec)(replace(model, spec=spec), secrets[id])

    @cached_property
    def _dispatcher(self) -> _ApiDispatcher:
        """It is first used, and so made, on the workers' loop."""
        return _ApiDispatcher(self.plan, self.engines, self._budget)

    def _results(self, parcels: Sequence[Parcel]) -> AsyncIterator[dict[str, Any]]:
        return self._dispatcher.do(parcels)

    async def _activity(self) -> Activity:
        return await self._dispatcher.activity()

    async def _halt(self) -> None:
        await self._dispatcher.halt()

    def _close(self) -> None:
        async def close() -> None:
            await self._dispatcher.close()

        wait([self.background.start(close())], _SECONDS_TO_CLOSE)
        super()._close()
