"""Remote calls that outlive a dead worker, and whose errors arrive as they were raised."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

from ray import serve
from ray.exceptions import ActorUnavailableError, RayError, RayTaskError
from ray.serve.exceptions import RayServeException

from raydist.errors import RaydistError, RunError, gist
from raydist.models.engine import Request, Update

T = TypeVar("T")
_ATTEMPTS = 5


class Meter(NamedTuple):
    """Where a replica learns whether a run may make another call."""

    coordinator: Any
    is_counting: bool
    """Whether `--max-calls` needs a permit for each, since only a replica knows of its retries."""

    async def until_over(self) -> None:
        """Returns once the run is halted, or has died."""
        with suppress(RayError):
            while True:
                try:
                    await self.coordinator.halted.remote()
                    return
                except ActorUnavailableError:  # The network's fault, which may pass.
                    await asyncio.sleep(1)


@cache
def handle_of(app: str) -> Any:
    return serve.get_app_handle(app)


@contextmanager
def unwrapped(what: str) -> Iterator[None]:
    """Turn Ray's errors, with their remote tracebacks, into ours."""
    try:
        yield
    except (RayError, RayServeException) as error:
        cause: BaseException = error
        while isinstance(cause, RayTaskError):
            cause = cause.cause
        if isinstance(cause, RaydistError):
            raise cause from None
        raise RunError(f"{what} failed ({type(cause).__name__}: {gist(cause)}).") from error


async def retried(what: str, call: Callable[[], Awaitable[T]]) -> T:
    """Call again if the worker died. Serve and Ray replace it, but neither repeats the call."""
    with unwrapped(what):
        for attempt in range(_ATTEMPTS - 1):
            try:
                return await call()
            except RayTaskError:
                raise
            except RayError:
                await asyncio.sleep(2**attempt)
        return await call()


async def generate(
    app: str, label: str, requests: Mapping[str, Request], meter: Meter
) -> AsyncIterator[Update[str]]:
    """Send a batch to a model's application. If its replica dies, the rest is sent again."""
    left = dict(requests)
    with unwrapped(label):
        for attempt in range(_ATTEMPTS):
            keys = [*left]
            try:
                async for update in _streaming(app).remote([*left.values()], meter):
                    outcomes = {keys[at]: outcome for at, outcome in update.outcomes.items()}
                    left = {key: left[key] for key in left if key not in outcomes}
                    yield replace(update, outcomes=outcomes)
                return
            except RayError as error:
                if isinstance(error, RayTaskError) or attempt == _ATTEMPTS - 1:
                    raise
                await asyncio.sleep(2**attempt)


@cache
def _streaming(app: str) -> Any:
    return handle_of(app).options(stream=True, method_name="stream")
