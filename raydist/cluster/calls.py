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
from raydist.models.engine import Update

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


class Errand(NamedTuple):
    """A batch for the `stream` of a model's, a writer's or a scorer's application."""

    app: str
    label: str
    """Names it in an error."""
    items: Mapping[str, Any]
    arguments: tuple[Any, ...] = ()

    async def run(self) -> AsyncIterator[Update[str]]:
        """Its outcomes by key, as they come. If its replica dies, the rest is sent again."""
        left = dict(self.items)
        with unwrapped(self.label):
            for attempt in range(_ATTEMPTS):
                keys, handle = [*left], _streaming(self.app)
                try:
                    async for update in handle.remote([*left.values()], *self.arguments):
                        outcomes = {keys[at]: outcome for at, outcome in update.outcomes.items()}
                        left = {key: left[key] for key in left if key not in outcomes}
                        yield replace(update, outcomes=outcomes)
                    return
                except RayError as error:
                    if isinstance(error, RayTaskError) or attempt == _ATTEMPTS - 1:
                        raise
                    await asyncio.sleep(2**attempt)


@cache
def handle_of(app: str) -> Any:
    return serve.get_app_handle(app)


@cache
def _streaming(app: str) -> Any:
    return handle_of(app).options(stream=True, method_name="stream")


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


async def deploy(
    name: str,
    server: type,
    arguments: tuple[Any, ...],
    scaling: Mapping[str, Any],
    *,
    title: str,
    **options: Any,
) -> str:
    """Start an application of one deployment, and return its name without waiting for it."""
    app = serve.deployment(
        server,
        autoscaling_config={
            "min_replicas": 0,  # So that a run that was killed soon holds nothing.
            "initial_replicas": 1,
            "upscale_delay_s": 2,
            "downscale_delay_s": 600,
            **scaling,
        },
        # A loaded machine answers late, and a restart would only add to its load.
        health_check_timeout_s=600,
        graceful_shutdown_timeout_s=1,
        graceful_shutdown_wait_loop_s=0.1,
        logging_config={"enable_access_log": False},
        name=title,
        **options,
    ).bind(*arguments)
    target = serve.RunTarget(app, name=name, route_prefix=None)
    await asyncio.to_thread(serve.run_many, [target], wait_for_applications_running=False)
    return name
