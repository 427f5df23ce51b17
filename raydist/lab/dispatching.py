"""Workers that pass their calls to a `Dispatcher`, in this process or on Ray."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Any

from raydist.dialogue import Answer
from raydist.lab.dispatch import ANSWERING, PROBING, SCORING, Parcel
from raydist.lab.workers import Workers
from raydist.models.model import Model
from raydist.models.request import Request
from raydist.plan.plan import Plan
from raydist.progress import STOPPING, Activity, Progress

_A_MOMENT, _SECONDS_TO_HALT = 3, 600


class DispatchingWorkers(Workers, ABC):
    """After any stop they send nothing more, and keep the replies that are on their way."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.progress = Progress()
        self.parcels = 0
        """How many they have sent."""
        self._outbox: dict[object, Parcel] = {}
        self._paying: set[Future[None]] = set()
        """The work under way that may still bring replies which were paid for."""
        self._watching: Future[None] | None = None

    async def probe(self, model: Model, request: Request) -> Answer:
        """An answer that is not kept."""
        answer: Answer = await self._once(lambda key: self._post(PROBING, model, {key: request}))
        return answer

    def drain(self, seconds: float) -> bool:
        """Wait for the replies that are on their way. Returns whether all have come."""
        return not wait(self._paying.copy(), seconds).not_done

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            if error and self._watching:
                self.background.fail(error)
                self.background.start(self._halt())
                if not self.drain(_A_MOMENT) and isinstance(error, Exception):
                    self.progress.warn(
                        "The run has stopped, and waits only to keep the replies on their way. "
                        f"Ctrl-C gives them up. The cause: {error}"
                    )
                    self.progress.stage(STOPPING)
                    self.drain(_SECONDS_TO_HALT)
        finally:
            super().__exit__(kind, error, trace)

    @abstractmethod
    def _results(self, parcels: Sequence[Parcel]) -> AsyncIterator[dict[str, Any]]:
        """The dispatcher's `do`."""

    @abstractmethod
    async def _activity(self) -> Activity:
        """The dispatcher's `activity`."""

    @abstractmethod
    async def _halt(self) -> None:
        """The dispatcher's `halt`."""

    def _send(self, identity: str, requests: Mapping[str, Request]) -> None:
        self._post(ANSWERING, self.plan.models[identity], requests)

    def _post(self, doing: str, model: Model | None, items: Mapping[str, Any]) -> None:
        """Send the items with all others that are posted at this moment.

        A local model's stay in a parcel of their own, so that its batches don't depend on timing.
        """
        if not self._outbox:
            asyncio.get_running_loop().call_soon(self._submit)
        identity = model.identity if model else ""
        slot = len(self._outbox) if model and model.checkpoint else (doing, identity)
        self._outbox.setdefault(slot, Parcel(doing, identity, {})).items.update(items)

    def _submit(self) -> None:
        parcels, self._outbox = self._outbox.values(), {}
        if self.background.failure:
            return
        self.parcels += len(parcels)
        self._watch()
        if calls := [parcel for parcel in parcels if parcel.doing != SCORING]:
            self._pay_for(self.background.start(self._receive(calls)))
        if tasks := [parcel for parcel in parcels if parcel.doing == SCORING]:
            self.background.start(self._receive(tasks))

    def _pay_for(self, work: Future[None]) -> None:
        self._paying.add(work)
        work.add_done_callback(self._paying.discard)

    async def _receive(self, parcels: Sequence[Parcel]) -> None:
        async for results in self._results(parcels):
            self._arrive(results)

    def _watch(self) -> None:
        """From now on, keep `activity` up to date, and hear of any failure."""

        async def forever() -> None:
            while True:
                self.activity = await self._activity()

        self._watching = self._watching or self.background.start(forever())
