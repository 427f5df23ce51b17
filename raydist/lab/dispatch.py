"""Sending work to the models and the scorers in batches, within each model's limits."""

import asyncio
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from raydist.errors import RaydistError, RunError
from raydist.lab.scheduler import Scheduler, slug
from raydist.models.engine import Update, overdue_in_words
from raydist.progress import Activity

WRITING, ANSWERING, SCORING, PROBING = "writing", "answering", "scoring", "being checked"
_HEARTBEAT, _GATHERING = 0.5, 0.02  # Seconds.
_MOST_NAMED = 3

Deliver = Callable[[Mapping[str, Any]], None]
"""Takes some results, by key."""


class Parcel(NamedTuple):
    """Some work of one kind."""

    doing: str
    identity: str
    """The model's, unless it is for the scorers."""
    items: dict[str, Any]
    """By key: a question and an attempt, a request, or a task for a scorer."""
    trial: str = ""
    """The name of any trial that sends it."""


class Dispatcher(ABC):
    """Decides when each batch may go. After the first failure, no other does."""

    def __init__(self, models: Scheduler) -> None:
        self._models = models
        self._tasks: dict[asyncio.Task[None], str] = {}
        self._overdue: dict[str, dict[str, Update[str]]] = defaultdict(dict)

    async def do(self, parcels: Sequence[Parcel]) -> AsyncIterator[dict[str, Any]]:
        """The parcels' results, as they come. The work goes on even if its caller dies.

        A failure is raised once the replies that were on their way have been given.
        """
        come, changed = dict[str, Any](), asyncio.Event()

        def deliver(results: Mapping[str, Any]) -> None:
            come.update(results)
            changed.set()

        # Models that are loaded go first, so that none is loaded twice in a round.
        parcels = sorted(parcels, key=lambda parcel: parcel.identity not in self._models.apps)
        tasks = [self._start(self._work(parcel, deliver), parcel.doing) for parcel in parcels]
        ended = asyncio.gather(*tasks, return_exceptions=True)
        ended.add_done_callback(lambda _: changed.set())
        while come or not ended.done():
            await changed.wait()
            await asyncio.sleep(0 if ended.done() else _GATHERING)
            changed.clear()
            results, come = come, {}
            if results:
                yield results
        if self._models.failure:
            raise self._models.failure

    async def activity(self) -> Activity:
        """What the models are at in a moment from now. It raises any failure at once."""
        await asyncio.wait([self._models.failed], timeout=_HEARTBEAT)
        if self._models.failure:
            raise self._models.failure
        doing = [*self._models.activity.values()]
        if not doing and SCORING in self._tasks.values():
            doing = [SCORING]
        overdue = [
            f"{slug(self._models.models[id].label)} {overdue_in_words(updates.values())}"
            for id, updates in self._overdue.items()
            if updates
        ]
        return Activity(_briefly(doing, ", "), _briefly(overdue, "; "))

    async def halt(self) -> None:
        """Begin no more calls."""
        self._models.fail(RunError("The run was halted."))

    @abstractmethod
    def _call(self, batch: Parcel, app: str) -> AsyncIterator[Update[str]]:
        """Have a batch done by the model or the scorers that are loaded as `app`."""

    async def _work(self, parcel: Parcel, deliver: Deliver) -> None:
        send = partial(self._send, parcel, deliver)
        await self._models.run(parcel.identity, parcel.doing, [*parcel.items], send)

    def _start(self, work: Coroutine[Any, Any, None], doing: str) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            del self._tasks[task]
            self._models.fail(None if task.cancelled() else task.exception())

        self._tasks[task := asyncio.create_task(work)] = doing
        task.add_done_callback(ended)
        return task

    async def _send(
        self,
        parcel: Parcel,
        deliver: Deliver,
        app: str,
        keys: Sequence[str],
        settled: Callable[[int], None] = lambda count: None,
    ) -> None:
        """Send some of a parcel's items as one batch, and deliver each result as it comes."""
        batch = parcel._replace(items={key: parcel.items[key] for key in keys})
        overdue = self._overdue[parcel.identity]
        try:
            async for update in self._call(batch, app):
                overdue.pop(keys[0], None)
                if update.late or update.trouble:
                    overdue[keys[0]] = update
                for key, outcome in update.outcomes.items():
                    if isinstance(outcome, RaydistError):
                        self._models.fail(outcome)
                    else:
                        deliver({key: outcome})
                settled(len(update.outcomes))
        finally:
            overdue.pop(keys[0], None)


def _briefly(each: Sequence[str], separator: str) -> str:
    named = separator.join(each[:_MOST_NAMED])
    more = len(each) - _MOST_NAMED
    return f"{named}{separator}and {more} more" if more > 0 else named
