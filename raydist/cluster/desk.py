"""Where a trial gets its errands, and hands in what came of them."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from itertools import count
from typing import Any

from raydist.cluster.calls import Errand
from raydist.models.engine import Update

Reply = tuple[int, Update[str] | Exception | None]
"""An errand's number, with its next update or its failure; or None, when it is done."""


class Desk:
    """One trial's. What the trial leaves undone, by dying or by coming late, others must do."""

    def __init__(self, *, waits: bool) -> None:
        """Unless it `waits`, it takes no errand until its trial has come."""
        self._takes, self._numbers = waits, count()
        self._new: dict[int, Errand] = {}
        self._replies: dict[int, asyncio.Queue[Update[str] | Exception | None]] = {}
        self._outcome: Mapping[str, Any] | None = None
        self._changed = asyncio.Event()

    async def carry(self, errand: Errand) -> AsyncIterator[Update[str]]:
        """The errand's updates, for as long as the trial gives any."""
        if not self._takes or self._outcome is not None:
            return
        self._new[number := next(self._numbers)] = errand
        replies = self._replies[number] = asyncio.Queue()
        self._changed.set()
        try:
            while reply := await replies.get():
                if isinstance(reply, Exception):
                    raise reply
                yield reply
        finally:
            del self._replies[number]

    async def collect(self) -> tuple[dict[int, Errand], Mapping[str, Any] | None]:
        """Wait for new errands, or for the round's outcome, after which there are none."""
        self._takes = True
        while not self._new and self._outcome is None:
            self._changed.clear()
            await self._changed.wait()
        new, self._new = self._new, {}
        return new, self._outcome

    def hand_in(self, replies: Sequence[Reply]) -> None:
        for number, reply in replies:
            if number in self._replies:
                self._replies[number].put_nowait(reply)

    def conclude(self, outcome: Mapping[str, Any]) -> None:
        self._outcome = outcome
        self._changed.set()

    def close(self) -> None:
        self._new.clear()
        self.conclude({})
        self.hand_in([(number, None) for number in self._replies])
