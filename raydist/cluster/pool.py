"""Actors of one kind, whose number grows with the work that waits for them."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any, TypeVar

from ray.exceptions import RayActorError

from raydist.cluster.calls import unwrapped

T = TypeVar("T")
_ATTEMPTS = 5


class ActorPool:
    """Hands each call to an idle actor.

    An actor takes work only once it is up, so one that finds no room delays nothing.

    One that dies is replaced and not restarted, for the same reason: its node may be gone.
    """

    def __init__(
        self, name: str, spawn: Callable[[str, bool], Any], most: int, at_once: int, patience: float
    ) -> None:
        """`spawn` takes a name, and whether the actor is an extra one, which the pool can lack.

        Each actor takes `at_once` calls. One is added after `patience` seconds of queueing.
        """
        self._name, self._spawn, self._most = name, spawn, most
        self._at_once, self._patience = at_once, patience
        self._numbers = count()
        self._extra: dict[Any, bool] = {}
        """Every actor that is alive or starting."""
        self._starting: set[asyncio.Task[None]] = set()
        self._idle: asyncio.Queue[Any] = asyncio.Queue()
        self._start()

    def _start(self) -> None:
        """Add the actor that the pool can't do without, unless it has one."""
        if all(self._extra.values()):
            self._add(extra=False)

    async def call(self, method: Callable[[Any], Awaitable[T]]) -> T:
        with unwrapped(self._name):
            for _ in range(_ATTEMPTS - 1):
                try:
                    return await self._once(method)
                except RayActorError:
                    self._start()
            return await self._once(method)

    async def _once(self, method: Callable[[Any], Awaitable[T]]) -> T:
        actor = None
        while actor not in self._extra:
            self._start()
            waiting = asyncio.ensure_future(self._idle.get())
            while not (await asyncio.wait([waiting], timeout=self._patience))[0]:
                if len(self._extra) < self._most and not self._starting:
                    self._add(extra=True)
            actor = waiting.result()
        try:
            return await method(actor)
        except RayActorError:
            self._extra.pop(actor, None)
            raise
        finally:
            self._idle.put_nowait(actor)

    def _add(self, *, extra: bool) -> None:
        actor = self._spawn(f"{self._name}-{next(self._numbers)}", extra)
        self._extra[actor] = extra

        async def join() -> None:
            # Whatever went wrong in starting will go wrong in its first call too, and be seen.
            await asyncio.gather(actor.ready.remote(), return_exceptions=True)
            for _ in range(self._at_once):
                self._idle.put_nowait(actor)

        self._starting.add(task := asyncio.create_task(join()))
        task.add_done_callback(self._starting.discard)
