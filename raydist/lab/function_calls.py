"""Asking a model that is a Python function, in this process."""

import asyncio
import inspect
import json
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from time import monotonic

from raydist.dialogue import Answer
from raydist.errors import RunError
from raydist.functions import Function
from raydist.lab.event_loop import EventLoop
from raydist.lab.function_replies import answer_of
from raydist.models.engine import NO_CALLS_LEFT
from raydist.models.model import Model
from raydist.models.request import Request


class FunctionCaller:
    """Calls one function: on the thread that waits, or on as many as its `concurrency` says."""

    def __init__(
        self,
        model: Model,
        background: EventLoop,
        permit: Callable[[int], int],
        deliver: Callable[[Mapping[str, Answer]], None],
    ) -> None:
        self.label, self._function = model.label, model.spec.function
        self._background, self._permit, self._deliver = background, permit, deliver
        threads = model.spec.concurrency if "concurrency" in model.spec.model_fields_set else 1
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def send(self, requests: Mapping[str, Request]) -> None:
        start = self._pool.submit if self._pool else self._background.leave
        for key, request in requests.items():
            start(partial(self._call, key, request))

    def close(self, *, wait: bool) -> None:
        if self._pool:
            self._pool.shutdown(wait, cancel_futures=True)

    def _call(self, key: str, request: Request) -> None:
        """Call the function once and deliver its answer, unless the run has already failed."""
        assert self._function
        if self._background.failure:
            return
        if not self._permit(1):
            self._background.fail(RunError(NO_CALLS_LEFT))
            return
        try:
            self._deliver({key: _answer(self._function, request)})
        except BaseException as error:
            self._function.raised = isinstance(error, Exception)
            error.add_note(f"{self.label}'s answers so far are stored. The same call resumes.")
            self._background.fail(error)


def _answer(function: Function, request: Request) -> Answer:
    """Call the function, with any of the question's options that it has parameters for."""
    options = json.loads(request.question.options or "{}")
    parameters = inspect.signature(function.call).parameters if options else {}
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    taken = {name: value for name, value in options.items() if takes_all or name in parameters}
    began = monotonic()
    reply = function.call([message.to_dict() for message in request.messages], **taken)
    if inspect.iscoroutine(reply):
        reply = asyncio.run_coroutine_threadsafe(reply, _loop()).result()
    seconds, lacking = monotonic() - began, tuple(name for name in options if name not in taken)
    answer = answer_of(function, reply, request.question)
    return replace(answer, not_taken=lacking, latency=seconds)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """The one event loop for all async functions, since an async client is bound to its loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
