"""How many requests an endpoint gets at once."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from time import monotonic

_HEAD_START, _WORTH_SAYING = 1.0, 2.0  # Seconds.


class Pace:
    """A limit that halves at a rate limit, and gains one every four rounds, up to `most`.

    The first request has a second to itself, so that what the endpoint refuses is learnt once.
    """

    def __init__(self, most: int) -> None:
        self.limit, self._most = float(most), most
        self._active, self._is_first, self._open = 0, True, asyncio.Event()
        self._halved = self._resume = 0.0
        self._freed = asyncio.Condition()

    @asynccontextmanager
    async def turn(
        self, sit_out: Callable[[Coroutine[None, None, None]], Awaitable[None]]
    ) -> AsyncIterator[float]:
        """Wait until a request may be sent, and give the time at which it was.

        `sit_out` awaits a rate limit's pause, and may raise to cut it short.
        """
        if self._is_first:
            self._is_first = False
            asyncio.get_running_loop().call_later(_HEAD_START, self._open.set)
        else:
            await self._open.wait()
        async with self._freed:
            await self._freed.wait_for(lambda: self._room > 0)
            self._active += 1
        try:
            while (wait := self._resume - monotonic()) > 0:
                await sit_out(asyncio.sleep(wait))
            yield monotonic()
        finally:
            self._active -= 1
            async with self._freed:
                self._freed.notify(self._room)

    @property
    def _room(self) -> int:
        return int(self.limit) - self._active

    @property
    def pause(self) -> str:
        """In words, if a rate limit holds all requests back."""
        left = self._resume - monotonic()
        return (
            f"limits our rate, and is asked again in {left:.0f} s" if left > _WORTH_SAYING else ""
        )

    def succeeded(self) -> None:
        self._open.set()
        self.limit = min(self._most, self.limit + 0.25 / self.limit)

    def limited(self, began: float, wait: float) -> None:
        """After a rate limit, pause all and halve the limit, once for requests sent together."""
        self._resume = max(self._resume, monotonic() + wait)
        if began > self._halved:
            self.limit, self._halved = max(1.0, self.limit / 2), monotonic()
