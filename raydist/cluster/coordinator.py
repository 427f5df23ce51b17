"""The actor that decides when each batch of a run's work may go, and collects the results."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import ray

from raydist.cluster.actors import deploy_scorers, deploy_writers
from raydist.cluster.calls import Errand, Meter
from raydist.cluster.deployment import ServeScheduler
from raydist.cluster.desk import Desk, Reply
from raydist.cluster.supplies import Supplies
from raydist.distances import DistanceSpec
from raydist.errors import RaydistError, RunError
from raydist.lab.placement import Capacity
from raydist.lab.scheduler import slug
from raydist.models.engine import CallBudget, Secrets, Update, overdue_in_words
from raydist.models.model import Model
from raydist.progress import Activity
from raydist.questions.writer import Writer

WRITING, ANSWERING, SCORING, PROBING = "writing", "answering", "scoring", "being checked"
_HEARTBEAT, _GATHERING = 0.5, 0.03  # Seconds.
_MOST_NAMED = 3


class Parcel(NamedTuple):
    """Some work of one kind."""

    doing: str
    identity: str
    """The model's, unless it is for the scorers."""
    items: dict[str, Any]
    """By key: a question and an attempt, a request, or a task for a scorer."""
    trial: str = ""
    """The one that is to send it. Work outside a search is sent by the coordinator."""


class News(NamedTuple):
    results: Mapping[str, Any]
    activity: Activity
    failure: str
    """What has stopped the run, while replies are still on their way."""


class Coordinator:
    """Takes work at any time, and holds its results until the driver asks for `news`."""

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
        """Start everything. Ray would report an error in a constructor as the actor's death."""
        self._budget = CallBudget(max_calls)
        self._meter = Meter(ray.get_runtime_context().current_actor, max_calls is not None)
        self._models = ServeScheduler(name, models, capacity, secrets, max_loaded, supplies)
        self._results: dict[str, Any] = {}
        self._tasks: dict[asyncio.Task[None], str] = {}
        self._overdue: dict[str, dict[str, Update[str]]] = defaultdict(dict)
        self._changed = asyncio.Event()
        self._desks: dict[str, Desk] = {}
        loading = asyncio.create_task(self._models.preload())
        if writer:
            self._writers = await deploy_writers(name, writer, capacity)
        await loading
        if distance:
            held = self._models.held_cores
            self._scorers, most = await deploy_scorers(name, distance, capacity, held, supplies)
            self._room_to_score = asyncio.Semaphore(most)

    async def submit(self, parcels: Sequence[Parcel]) -> None:
        # Models that are loaded go first, so that none is loaded twice in a round.
        for parcel in sorted(parcels, key=lambda parcel: parcel.identity not in self._models.apps):
            if parcel.doing == SCORING:
                for key in parcel.items:
                    self._start(self._score(parcel, key), SCORING)
            else:
                send, keys = partial(self._send, parcel), [*parcel.items]
                self._start(self._models.run(parcel.identity, parcel.doing, keys, send), "")

    async def news(self) -> News:
        """What has come since the last call. A failure is raised once all that was paid for has."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), _HEARTBEAT)
            await asyncio.sleep(_GATHERING)
        self._changed.clear()
        results, self._results = self._results, {}
        if (failure := self._models.failure) and not results and all(self._tasks.values()):
            raise failure
        doing = [*self._models.activity.values()] or [*filter(None, self._tasks.values())][:1]
        overdue = [
            f"{slug(self._models.models[id].label)} {overdue_in_words(updates.values())}"
            for id, updates in self._overdue.items()
            if updates
        ]
        activity = Activity(_briefly(doing, ", "), _briefly(overdue, "; "))
        return News(results, activity, str(failure or ""))

    async def permit(self, calls: int) -> int:
        return await self._budget.permit(calls)

    async def halt(self) -> None:
        """Begin no more calls. `news` raises once it has given the replies to those under way."""
        self._models.fail(RunError("The run was halted."))

    async def halted(self) -> None:
        """Returns at the first failure, after which replicas begin no call of a batch in hand."""
        await self._models.failed.wait()

    async def open_desk(self, trial: str, waits: bool) -> None:
        self._desks[trial] = Desk(waits=waits)

    async def collect(self, trial: str) -> tuple[dict[int, Errand], Mapping[str, Any] | None]:
        return await self._desks[trial].collect()

    async def hand_in(self, trial: str, replies: Sequence[Reply]) -> None:
        self._desks[trial].hand_in(replies)

    async def conclude(self, trial: str, outcome: Mapping[str, Any]) -> None:
        self._desks[trial].conclude(outcome)

    async def close_desk(self, trial: str) -> None:
        self._desks[trial].close()

    def _start(self, work: Coroutine[Any, Any, None], kind: str) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            del self._tasks[task]
            self._models.fail(task.exception())
            self._changed.set()

        self._tasks[task := asyncio.create_task(work)] = kind
        task.add_done_callback(ended)

    async def _score(self, parcel: Parcel, key: str) -> None:
        """In order. A batch that waits in Serve is overtaken, and holds up its whole round."""
        async with self._room_to_score:
            await self._send(parcel, self._scorers, [key])

    async def _send(
        self,
        parcel: Parcel,
        app: str,
        keys: Sequence[str],
        settled: Callable[[int], None] = lambda count: None,
    ) -> None:
        """Have a batch done, and pass on each result as it comes."""
        left, overdue = {key: parcel.items[key] for key in keys}, self._overdue[parcel.identity]

        def take(update: Update[str]) -> None:
            overdue.pop(keys[0], None)
            if update.late or update.trouble:
                overdue[keys[0]] = update
            for key, outcome in update.outcomes.items():
                del left[key]
                if isinstance(outcome, RaydistError):
                    self._models.fail(outcome)
                else:
                    self._results[key] = outcome
                self._changed.set()
            settled(len(update.outcomes))

        try:
            if desk := self._desks.get(parcel.trial):
                async for update in desk.carry(self._errand(parcel, app, left)):
                    take(update)
            if left:
                async for update in self._errand(parcel, app, left).run():
                    take(update)
        finally:
            overdue.pop(keys[0], None)

    def _errand(self, parcel: Parcel, app: str, items: Mapping[str, Any]) -> Errand:
        if parcel.doing == SCORING:
            return Errand(app, "Scoring", dict(items))
        label = (model := self._models.models[parcel.identity]).label
        is_free = parcel.doing == PROBING and model.checkpoint
        meter = self._meter._replace(is_counting=False) if is_free else self._meter
        if parcel.doing == WRITING:
            return Errand(self._writers, label, dict(items), (meter, app))
        return Errand(app, label, dict(items), (meter, parcel.identity))


def _briefly(each: Sequence[str], separator: str) -> str:
    rest = [f"and {len(each) - _MOST_NAMED} more"] * (len(each) > _MOST_NAMED)
    return separator.join([*each[:_MOST_NAMED], *rest])
