"""Actors of one kind, whose number grows with the work that waits for them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from raydist.cluster.calls import retried

T = TypeVar("T")


class ActorPool:
    """A new actor takes work only once it is up, so one that finds no room delays nothing."""

    def __init__(
        self, what: str, spawn: Callable[[int], Any], most: int, *, at_once: int, patience: float
    ) -> None:
        """Each actor takes `at_once` calls. One is added after `patience` seconds of queueing."""
        self._what, self._spawn, self._most = what, spawn, most
        self._at_once, self._patience = at_once, patience
        self._idle: asyncio.Queue[Any] = asyncio.Queue()
        self._starts: list[asyncio.Task[None]] = []

    def start(self) -> None:
        if not self._starts:
            self._grow()

    async def call(self, method: Callable[[Any], Awaitable[T]]) -> T:
        self.start()
        await self._starts[0]
        waiting = asyncio.ensure_future(self._idle.get())
        while not (await asyncio.wait([waiting], timeout=self._patience))[0]:
            if len(self._starts) < self._most and self._starts[-1].done():
                self._grow()
        actor = waiting.result()
        try:
            return await retried(self._what, lambda: method(actor))
        finally:
            self._idle.put_nowait(actor)

    def _grow(self) -> None:
        actor = self._spawn(len(self._starts))

        async def join() -> None:
            await retried(self._what, actor.ready.remote)
            for _ in range(self._at_once):
                self._idle.put_nowait(actor)

        self._starts.append(asyncio.create_task(join()))
