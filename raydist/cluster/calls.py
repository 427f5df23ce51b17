"""Remote calls that outlive a dead worker, and whose errors arrive as they were raised."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from ray import serve
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException

from raydist.errors import RaydistError, RunError, gist
from raydist.models.engine import Outcome, Request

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


async def generate(app: str, label: str, requests: Sequence[Request], meter: Any) -> list[Outcome]:
    """Send a batch to a model's application. `meter` is as for `ModelServer.generate`."""
    return list(await retried(label, lambda: handle_of(app).generate.remote(requests, meter)))
