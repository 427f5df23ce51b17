"""A replica's recent answers, so that those whose asker died are not paid for again."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from typing import TypeVar

from raydist.models.engine import Outcome, Update

K = TypeVar("K", bound=Hashable)
_SECONDS = 180  # Ray may take a minute to see that a node has died.


class Remembered:
    def __init__(self) -> None:
        self._outcomes: dict[Hashable, asyncio.Future[Outcome]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def stream(
        self, keys: Sequence[K], answer: Callable[[Sequence[K]], AsyncIterator[Update[int]]]
    ) -> AsyncIterator[Update[int]]:
        """The keys' outcomes, by place. The new ones are answered even if no one waits for them."""
        known = {at: self._outcomes[key] for at, key in enumerate(keys) if key in self._outcomes}
        if new := [at for at in range(len(keys)) if at not in known]:
            own, updates = [keys[at] for at in new], asyncio.Queue[Update[int] | None]()
            futures = [self._outcomes.setdefault(key, asyncio.Future()) for key in own]
            self._tasks.add(task := asyncio.create_task(self._keep(own, futures, answer, updates)))
            task.add_done_callback(self._tasks.discard)
            while update := await updates.get():
                outcomes = {new[at]: outcome for at, outcome in update.outcomes.items()}
                yield Update(outcomes, update.late, update.trouble)
            await task
        for at, future in known.items():
            yield Update({at: await asyncio.shield(future)})

    async def _keep(
        self,
        keys: Sequence[K],
        futures: Sequence[asyncio.Future[Outcome]],
        answer: Callable[[Sequence[K]], AsyncIterator[Update[int]]],
        updates: asyncio.Queue[Update[int] | None],
    ) -> None:
        try:
            async for update in answer(keys):
                for at, outcome in update.outcomes.items():
                    if not futures[at].done():
                        futures[at].set_result(outcome)
                updates.put_nowait(update)
        except Exception as error:
            for future in (future for future in futures if not future.done()):
                future.set_exception(error)
            raise
        finally:
            updates.put_nowait(None)
            asyncio.get_running_loop().call_later(_SECONDS, self._forget, keys)

    def _forget(self, keys: Sequence[Hashable]) -> None:
        for key in keys:
            self._outcomes.pop(key, None)
