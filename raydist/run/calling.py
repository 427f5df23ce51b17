"""Asking a model that is a Python function, in this process."""

import asyncio
import inspect
import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import cache
from typing import Any

from raydist.dialogue import Answer
from raydist.errors import InputError, RunError
from raydist.functions import Function
from raydist.models.engine import NO_CALLS_LEFT, Request, final_answer
from raydist.models.model import Model
from raydist.readers.replies import RecordError, answer_in, reply_in

_SECONDS_UNSTORED = 0.2


def call_function(
    model: Model, requests: Mapping[str, Request], permit: Callable[[int], int]
) -> Iterator[dict[str, Answer]]:
    """The answers by key, in batches. What the function raises comes after the last of them."""
    function, spec = model.spec.function, model.spec
    assert function
    threads = spec.concurrency if "concurrency" in spec.model_fields_set else 1
    allowed = dict([*requests.items()][: permit(len(requests))])
    answers = (
        _in_threads(function, allowed, threads) if threads > 1 else _in_turn(function, allowed)
    )
    batch, stored = dict[str, Answer](), time.monotonic()
    while True:
        try:
            if not (found := next(answers, None)):
                break
        except BaseException as error:
            function.raised = isinstance(error, Exception)
            error.add_note(f"{model.label}'s answers so far are stored. The same call resumes.")
            yield batch
            raise
        batch[found[0]] = found[1]
        if time.monotonic() - stored > _SECONDS_UNSTORED:
            yield batch
            batch, stored = {}, time.monotonic()
    yield batch
    if len(allowed) < len(requests):
        raise RunError(NO_CALLS_LEFT)


def _in_turn(function: Function, requests: Mapping[str, Request]) -> Iterator[tuple[str, Answer]]:
    return ((key, _answer(function, request)) for key, request in requests.items())


def _in_threads(
    function: Function, requests: Mapping[str, Request], threads: int
) -> Iterator[tuple[str, Answer]]:
    """After a failure no call starts, and those under way are waited for."""
    failures: list[BaseException] = []

    def attempt(request: Request) -> Answer | None:
        try:
            return None if failures else _answer(function, request)
        except BaseException as error:
            failures.append(error)
            return None

    pool = ThreadPoolExecutor(threads)
    try:
        keys = {pool.submit(attempt, request): key for key, request in requests.items()}
        yield from ((keys[done], found) for done in as_completed(keys) if (found := done.result()))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failures:
        raise failures[0]


def _answer(function: Function, request: Request) -> Answer:
    """The function gets a question's tools and response format if it has parameters for them."""
    options = json.loads(request.question.options or "{}")
    parameters = inspect.signature(function.call).parameters if options else {}
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    taken = {name: value for name, value in options.items() if takes_all or name in parameters}
    reply = function.call([message.to_dict() for message in request.messages], **taken)
    if inspect.iscoroutine(reply):
        reply = asyncio.run_coroutine_threadsafe(reply, _loop()).result()
    lacking = tuple(name for name in options if name not in taken)
    return replace(final_answer(_read(function, reply)), not_taken=lacking)


def _read(function: Function, reply: Any) -> Answer:
    if reply is None or isinstance(reply, str):
        return Answer(reply or "")
    reply = reply.model_dump(mode="json") if hasattr(reply, "model_dump") else reply
    try:
        if isinstance(reply, dict) and reply and reply.keys() <= {"content", "tool_calls"}:
            return reply_in(reply)
        if isinstance(reply, dict | list):
            return answer_in(reply)
    except (RecordError, TypeError):
        pass
    raise InputError(
        f"The function {function.name} must return a text or an assistant's message, not "
        f"{reply!r:.60}."
    )


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all calls, since async clients keep to theirs. A notebook's own is busy with us."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
