"""Asking a model that is a Python function, in this process."""

import asyncio
import inspect
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from time import monotonic
from typing import Any

from raydist.cases import Episode
from raydist.dialogue import FAILED, Answer, Message, Question, to_json
from raydist.errors import InputError, RunError
from raydist.functions import Function
from raydist.lab.event_loop import EventLoop
from raydist.models.engine import NO_CALLS_LEFT, final_answer
from raydist.models.model import Model
from raydist.models.request import Request
from raydist.plan.inputs import final_episode
from raydist.readers.chat import has_speakers, messages_in
from raydist.readers.replies import FAILURE_MARK, RecordError, answer_in, reply_in
from raydist.readers.steps import steps_in, user_turns_in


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
    answer = _episode_in(function, reply, request) or final_answer(_read(function, reply))
    return replace(answer, not_taken=lacking, latency=seconds)


def _episode_in(function: Function, reply: Any, request: Request) -> Answer | None:
    """The answer that holds a list of messages, which may repeat the prompt. None for any other."""
    if not isinstance(reply, list | tuple) or not has_speakers(turns := [*map(_plain, reply)]):
        return None
    question = request.question
    try:
        own = _after_the_prompt(messages_in(turns), question)
    except (RecordError, TypeError, AttributeError, KeyError) as error:
        raise InputError(
            f"The function {function.name} returned messages that can't be read ({error}). Give "
            "each a role and a content, as OpenAI's API does."
        ) from None
    messages = (*question.messages, *own)
    if not (steps := [*steps_in(messages, len(question.messages))]):
        return final_answer(Answer())
    if steps[0].stop == len(messages) and steps[0].answer.calls:  # It waits, as a model would.
        return final_answer(steps[0].answer)
    episode = Episode(
        tuple(step.answer for step in steps),
        conversations=(Question.of(messages, question.options),),
        places=tuple((0, step.start) for step in steps),
        user_turns=user_turns_in(messages, steps[0].start),
    )
    episode = final_episode(episode)
    return replace(episode.answer, episode=to_json(episode.to_record()))


def _after_the_prompt(messages: Sequence[Message], question: Question) -> Sequence[Message]:
    """The messages from the function's first step on. It may have reworded what came before."""
    given = [m for m in question.messages if m.role == "assistant"]
    steps = [at for at, message in enumerate(messages) if message.role == "assistant"]
    repeats = messages[0].role != "assistant" or question.messages[0].role == "assistant"
    is_repeated = repeats and [messages[at].in_words for at in steps[: len(given)]] == [
        message.in_words for message in given
    ]
    own = steps[len(given) :] if is_repeated else steps
    return messages[own[0] :] if own else ()


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else value


def _read(function: Function, reply: Any) -> Answer:
    if reply is None or isinstance(reply, str):
        return FAILED if reply == FAILURE_MARK else Answer(reply or "")
    reply = _plain(reply)
    try:
        if isinstance(reply, dict) and reply and reply.keys() <= {"content", "tool_calls"}:
            return reply_in(reply)
        if (
            isinstance(reply, dict)
            and reply.keys() == {"error"}
            and isinstance(reply["error"], dict)
        ):
            return FAILED
        if isinstance(reply, dict | list):
            return answer_in(reply)
    except (RecordError, TypeError):
        pass
    raise InputError(
        f"The function {function.name} must return a text, an assistant's message or a list of "
        f"messages, not {reply!r:.60}."
    )


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """The one event loop for all async functions, since an async client is bound to its loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
