"""Workers that call the run's coordinator: the driver's, and each trial's."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from raydist.cluster.calls import unwrapped
from raydist.distances.scorer import Task
from raydist.lab.dispatch import SCORING, Parcel
from raydist.lab.dispatching import DispatchingWorkers
from raydist.plan.plan import Plan
from raydist.progress import Activity

COORDINATOR = "The run's coordinator"


def coordinator_name(run: str) -> str:
    """The name of the run's actor, by which a trial finds it."""
    return f"{run}-coordinator"


class Client(DispatchingWorkers):
    def __init__(self, plan: Plan, coordinator: Any, trial: str = "") -> None:
        super().__init__(plan)
        self.coordinator, self._trial = coordinator, trial

    def _score(self, key: str, task: Task) -> None:
        if self.plan.distance and self.plan.distance.function:
            self._here(key, task)
        else:
            self._post(SCORING, None, {key: task})

    async def _results(self, parcels: Sequence[Parcel]) -> AsyncIterator[dict[str, Any]]:
        do = self.coordinator.do.options(name=self._trial)  # The dashboard shows a task's name.
        with unwrapped(COORDINATOR):
            async for results in do.remote([each._replace(trial=self._trial) for each in parcels]):
                yield await results

    async def _activity(self) -> Activity:
        with unwrapped(COORDINATOR):
            activity: Activity = await self.coordinator.activity.remote()
        return activity

    async def _halt(self) -> None:
        await self.coordinator.halt.remote()
