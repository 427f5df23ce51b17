"""A Tune trial: some pairs' share of one round of the search."""

import asyncio
from collections.abc import Mapping
from typing import Any

import ray
from ray import tune

from raydist.cluster.calls import Errand
from raydist.cluster.desk import Reply
from raydist.errors import RaydistError

_GATHERING, _SECONDS_FOR_STRAGGLERS = 0.01, 5


class Runner:
    """Runs a trial's errands side by side. Their results go back in a few large messages."""

    def __init__(self, coordinator: Any, name: str) -> None:
        self._coordinator, self._name = coordinator, name
        self._replies: asyncio.Queue[Reply] = asyncio.Queue()
        self._calls = 0

    async def run(self) -> dict[str, Any]:
        """Returns the round's outcome for the trial's pairs."""
        tasks: set[asyncio.Task[None]] = set()
        outcome: Mapping[str, Any] | None = None
        async with asyncio.TaskGroup() as group:
            # The dashboard names a task as it is told, and an actor by its class.
            collect = self._coordinator.collect.options(name=self._name)
            handing_in = group.create_task(self._hand_in())
            while outcome is None:
                errands, outcome = await collect.remote(self._name)
                for number, errand in errands.items():
                    tasks.add(task := group.create_task(self._run(number, errand)))
                    task.add_done_callback(tasks.discard)
            if tasks:  # Early answers that no question came to need.
                await asyncio.wait(tasks, timeout=_SECONDS_FOR_STRAGGLERS)
            await self._replies.join()
            for task in (handing_in, *tasks):
                task.cancel()
        return {**outcome, "batches": self._calls}

    async def _run(self, number: int, errand: Errand) -> None:
        self._calls += 1
        try:
            async for update in errand.run():
                self._replies.put_nowait((number, update))
        except RaydistError as error:
            self._replies.put_nowait((number, error))
        self._replies.put_nowait((number, None))

    async def _hand_in(self) -> None:
        while True:
            replies = [await self._replies.get()]
            await asyncio.sleep(_GATHERING)
            replies += [self._replies.get_nowait() for _ in range(self._replies.qsize())]
            await self._coordinator.hand_in.remote(self._name, replies)
            for _ in replies:
                self._replies.task_done()


class RoundTrial(tune.Trainable):  # type: ignore[misc]
    """Has the questions that its pairs proposed written, answered by all models, and scored."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        """Ray gives it the node with the most to spare, which spreads the trials."""
        return tune.PlacementGroupFactory([dict(config["needs"])])

    def setup(self, config: dict[str, Any]) -> None:
        self._coordinator = ray.get_actor(config["coordinator"])
        self._loop = asyncio.new_event_loop()

    def step(self) -> dict[str, Any]:
        outcome = self._loop.run_until_complete(Runner(self._coordinator, self.trial_name).run())
        return {"done": True, **outcome}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """A trial is one step, so there is nothing to save."""
