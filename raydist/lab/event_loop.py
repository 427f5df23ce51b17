"""An event loop on a thread of its own, on which a study's work goes on while the study thinks."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_HEARTBEAT = 0.5  # Seconds.
_SECONDS_TO_CLOSE = 10


class EventLoop:
    """The loop, and the steps that it leaves to the thread that waits for it.

    Users' functions are such steps: they may hold what works only on the thread that called us.
    """

    def __init__(self) -> None:
        self.failure: BaseException | None = None
        """The first thing that went wrong, on any thread. It ends every wait."""
        self._steps: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._closing = asyncio.Event()
        self._thread: threading.Thread | None = None

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.new_event_loop()
        loop.set_exception_handler(lambda _, about: self.fail(about.get("exception")))

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(self._closing.wait())

        self._thread = threading.Thread(target=run, name="raydist", daemon=True)
        self._thread.start()
        return loop

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Run `work` on the loop. Works begin in the order in which they were started."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        future.add_done_callback(lambda f: self.fail(None if f.cancelled() else f.exception()))
        return future

    def soon(self, call: Callable[[], object]) -> None:
        """Call it on the loop, unless that has closed."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(call)

    def leave(self, step: Callable[[], object] = lambda: None) -> None:
        """Leave a step to the thread that waits, and wake it."""
        self._steps.put(step)

    def fail(self, error: BaseException | None) -> None:
        self.failure = self.failure or error
        self.leave()

    def wait(self, until: Callable[[], bool], meanwhile: Callable[[], None]) -> None:
        while not until():
            if self.failure:
                raise self.failure
            try:
                step = self._steps.get(timeout=_HEARTBEAT)
            except Empty:
                pass
            else:
                step()
            meanwhile()

    def close(self) -> None:
        """End the loop, once it has made the calls that it was given."""
        if self._thread:
            self.soon(self._closing.set)
            self._thread.join(_SECONDS_TO_CLOSE)
