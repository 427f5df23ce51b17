"""How many requests an endpoint gets at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic


class Pace:
    """A limit that halves at a rate limit, and gains one every four rounds, up to `most`.

    The first request goes alone, so that what the endpoint refuses is learnt once.
    """

    def __init__(self, most: int) -> None:
        self.limit, self._most = float(most), most
        self._active, self._answered = 0, False
        self._halved = self._resume = 0.0
        self._freed = asyncio.Condition()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[float]:
        """Wait until a request may be sent, and give the time at which it was."""
        async with self._freed:
            await self._freed.wait_for(lambda: self._room > 0)
            self._active += 1
        try:
            while (wait := self._resume - monotonic()) > 0:
                await asyncio.sleep(wait)
            yield monotonic()
        finally:
            self._active -= 1
            async with self._freed:
                self._freed.notify(self._room)

    @property
    def _room(self) -> int:
        return (int(self.limit) if self._answered else 1) - self._active

    def succeeded(self) -> None:
        self._answered = True
        self.limit = min(self._most, self.limit + 0.25 / self.limit)

    def limited(self, began: float, wait: float) -> None:
        """After a rate limit, pause all and halve the limit, once for requests sent together."""
        self._resume = max(self._resume, monotonic() + wait)
        if began > self._halved:
            self.limit, self._halved = max(1.0, self.limit / 2), monotonic()
