"""A semaphore whose waiters have priorities."""

import asyncio
import heapq
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count


class PrioritySemaphore:
    """A place that comes free goes to the lowest priority, and among equals to the earliest."""

    def __init__(self, places: int) -> None:
        self._free, self._arrivals = places, count()
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []

    @asynccontextmanager
    async def taken(self, priority: int) -> AsyncIterator[None]:
        admitted: asyncio.Future[None] = asyncio.Future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), admitted))
        try:
            self._admit()
            await admitted
            yield
        finally:
            self._free += admitted.done() and not admitted.cancelled()
            self._admit()

    def _admit(self) -> None:
        while self._free and self._waiting:
            *_, admitted = heapq.heappop(self._waiting)
            if not admitted.cancelled():
                self._free -= 1
                admitted.set_result(None)
