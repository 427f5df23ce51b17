"""What a function returns as a model: a text, a message, a completion or a whole episode."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import Any

from raydist.cases import Episode
from raydist.dialogue import FAILED, Answer, Message, Question, to_json
from raydist.errors import InputError
from raydist.functions import Function
from raydist.models.engine import final_answer
from raydist.plan.inputs import final_episode
from raydist.readers.chat import has_speakers, messages_in
from raydist.readers.replies import FAILURE_MARK, RecordError, answer_in, reply_in
from raydist.readers.steps import steps_in, user_turns_in

_A_CALL = re.compile(r'(?i)"(?:tool|function)[-_]?(?:calls?|use)"(?!: (?:null|\[\]))')


def answer_of(function: Function, reply: Any, question: Question) -> Answer:
    """The answer in a function's reply to a question. Raises if it is none."""
    if isinstance(reply, dict) and isinstance(turns := reply.get("messages"), list | tuple):
        reply = turns if has_speakers([*map(_plain, turns)]) else reply  # An agent's whole state.
    if answer := _episode_in(function, reply, question):
        return answer
    answer = _read(function, reply)
    if not (isinstance(reply, str) or answer.calls) and _A_CALL.search(answer.text):
        raise InputError(
            f"The function {function.name} returned tool calls in a form that can't be read: "
            f"{answer.text:.100}. Return messages as OpenAI's API has them."
        )
    return final_answer(answer)


def _episode_in(function: Function, reply: Any, question: Question) -> Answer | None:
    """The answer that holds a list of messages, which may repeat the prompt. None for any other."""
    if not isinstance(reply, list | tuple) or not has_speakers(turns := [*map(_plain, reply)]):
        return None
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
    """The messages from the function's first step on.

    They may start with the prompt's last ones, in which the agent may have reworded all but the
    assistant's.
    """

    def outline(turns: Sequence[Message]) -> list[tuple[str, str]]:
        return [(m.role, m.in_words if m.role == "assistant" else "") for m in turns]

    own, given = (
        [m for m in turns if m.role not in ("system", "developer")]
        for turns in (messages, question.messages)
    )
    ours, theirs = outline(own), outline(given)
    sizes = range(min(len(own), len(given)), 0, -1)
    repeated = next((size for size in sizes if ours[:size] == theirs[-size:]), 0)
    return [*dropwhile(lambda message: message.role != "assistant", own[repeated:])]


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
        if isinstance(reply, list) and any(map(_is_tool_use, reply)):
            return reply_in({"content": reply})
        if isinstance(reply, dict | list):
            return answer_in(reply)
    except (RecordError, TypeError):
        pass
    raise InputError(
        f"The function {function.name} must return a text, an assistant's message or a list of "
        f"messages, not {reply!r:.60}."
    )


def _is_tool_use(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") == "tool_use"
