"""Remote calls that outlive a dead worker, and whose errors arrive as they were raised."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from ray import serve
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException

from raydist.errors import RaydistError, RunError, gist

T = TypeVar("T")
_ATTEMPTS = 5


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


async def all_of(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like `gather`, but a failure waits for the others, so that what they paid for is stored."""
    outcomes = await asyncio.gather(*work, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return outcomes  # type: ignore[return-value]


def batches(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few batches as `most` allows, of even size."""
    count = -(-len(items) // most)
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]
