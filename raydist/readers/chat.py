"""Conversations as logs keep them, put into the form of OpenAI's chat completions."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from raydist.dialogue import (
    OPTIONS,
    PROVIDERS_FIELDS,
    Answer,
    Message,
    Question,
    to_json,
    whole_text,
)
from raydist.readers.replies import calls_in, parts_of, reply_of, text_of
from raydist.readers.vendors import RecordError, has_speaker, shape_of, standard

_ROLES = {role: role for role in ("system", "developer", "user", "assistant", "tool", "function")}
_ROLES |= dict.fromkeys(["human", "prompter", "customer"], "user")
_ROLES |= dict.fromkeys("gpt chatgpt ai bot model chatbot agent function_call".split(), "assistant")
_ROLES |= dict.fromkeys(["observation", "function_response", "ipython"], "tool")
_UNSENT = ("tool_use", "tool_result", "thinking", "redacted_thinking", "reasoning")


def is_chat(value: Any) -> bool:
    """Whether it is a list of messages, or of a user's turns as texts."""
    if not isinstance(value, list):
        return False
    keys = {"content", "value", "text", *(["type"] if has_speakers(value) else [])}
    return all(
        isinstance(turn, str)
        or (isinstance(turn, dict) and turn.keys() & keys)
        or has_speaker(turn)
        for turn in value
    )


def has_speakers(turns: Sequence[Any]) -> bool:
    return any(map(has_speaker, turns))


def conversation(turns: Any, request: Mapping[str, Any]) -> tuple[Question, Answer | None]:
    """The question in `turns`, and the answer with which they end, if any.

    `request` may have a `system` prompt, and tools or a response format. The question is not
    `is_known` if the user says nothing.
    """
    messages = _read(turns)
    answer = _last_answer(messages)
    return question_of(
        tuple(map(_packed, messages)), system_in(request), options_in(request)
    ), answer


def messages_in(turns: Any) -> tuple[Message, ...]:
    """All of the turns, in any vendor's form, as messages."""
    return tuple(map(_packed, _read(turns)))


def system_in(request: Mapping[str, Any]) -> Message | None:
    """The system prompt that a request has beside its messages."""
    if not (system := request.get("system")):
        return None
    (message,) = standard([{"role": "system", "content": system}])
    return _packed({"role": "system", "content": text_of(parts_of(message["content"]))})


def question_of(messages: tuple[Message, ...], system: Message | None, options: str) -> Question:
    """The question that the messages ask. It is not `is_known` if the user says nothing."""
    if system and messages and messages[0].role != "system":
        messages = (system, *messages)
    asking = [message for message in messages if message.role == "user"]
    is_known = len(asking) > 1 or any(each.content.strip() or each.extra for each in asking)
    return Question.of(messages, options) if is_known else Question()


def _read(turns: Any) -> list[dict[str, Any]]:
    if isinstance(turns, str):
        turns = [turns]
    if not is_chat(turns):
        odd = next(t for t in turns if not is_chat([t])) if isinstance(turns, list) else turns
        raise RecordError(
            "its messages are no list of objects with a role and a content, but have "
            + shape_of(odd)
        )
    if not has_speakers(turns):  # As in MT-Bench, which has no answers to put between them.
        turns = [{"role": "user", "content": _content(turn)} for turn in turns[:1]]
    return list(_linked(message for turn in standard(turns) for message in _messages(turn)))


def _content(turn: Any) -> Any:
    if isinstance(turn, str):
        return turn
    return next((turn[k] for k in ("content", "value", "text", "parts") if turn.get(k)), None)


def _messages(turn: Any) -> Iterator[dict[str, Any]]:
    """One message; or several, where tool results are parts of the user's, as Anthropic has it."""
    speaker = turn.get("role") or turn.get("from") if isinstance(turn, dict) else None
    if speaker is None:
        raise RecordError(f"one of its messages has no role, and {shape_of(turn)}")
    if (role := _ROLES.get(str(speaker).strip().lower())) is None:
        raise RecordError(f"the role {speaker!r} is not system, user, assistant or tool")
    content = _content(turn)
    if speaker == "function_call":  # ShareGPT's, whose value is the call.
        turn, content = {"tool_calls": content}, None
    parts, calls = parts_of(content), calls_in(turn | {"content": content})
    results = [part for part in parts if part["type"] == "tool_result"]
    for result in results:
        said = text_of(parts_of(result.get("content")))
        yield {"role": "tool", "content": said, "tool_call_id": result.get("tool_use_id")}
    parts = [part for part in parts if part["type"] not in _UNSENT]
    if results and not parts:
        return
    message: dict[str, Any] = {"role": "tool" if role == "function" else role}
    message["content"] = parts if any(p["type"] != "text" for p in parts) else text_of(parts)
    if calls:
        message["content"] = message["content"] or ("" if turn.get("content") == "" else None)
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            | ({"extra_content": signed} if signed else {})
            for id, name, arguments, signed in calls
        ]
    kept = ("name", "tool_call_id", "refusal", *(PROVIDERS_FIELDS if role == "assistant" else ()))
    yield message | {key: turn[key] for key in kept if turn.get(key)}


def _linked(messages: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """APIs want each tool's result to name its call. Where a log has no ids, they go in order."""
    waiting: list[str] = []
    for number, message in enumerate(messages):
        if calls := message.get("tool_calls"):
            for place, call in enumerate(calls):
                call["id"] = call["id"] or f"call_{number}_{place}"
            waiting = [call["id"] for call in calls]
        if message["role"] == "tool" and not message.get("tool_call_id") and waiting:
            message["tool_call_id"] = waiting.pop(0)
        yield message


def _last_answer(messages: list[dict[str, Any]]) -> Answer | None:
    """Take the assistant's closing turns off `messages`, and return them as one answer."""
    closing = []
    while messages and messages[-1]["role"] == "assistant":
        closing.append(messages.pop())
    return reply_of(closing[::-1]) if closing else None


def _packed(message: dict[str, Any]) -> Message:
    role, content = message.pop("role"), message["content"]
    if isinstance(content, str):
        del message["content"]
    text = whole_text(text_of(parts_of(content)))
    return Message(role, text, to_json(message) if message else "")


def options_in(request: Mapping[str, Any]) -> str:
    """A request's tools and response format, as a `Question` keeps them."""
    options = {name: request.get(name) for name in OPTIONS}
    if tools := options["tools"] or request.get("functions"):
        if not (isinstance(tools, list) and all(isinstance(tool, dict) for tool in tools)):
            raise RecordError("its tools are no list of objects")
        options["tools"] = list(map(_tool, tools))
    else:  # APIs refuse the other two where there is no tool.
        options = {"response_format": options["response_format"]}
    match options.get("tool_choice"):  # Anthropic's spellings, and the Responses API's.
        case {"type": "auto" | "none" | "any" as kind}:
            options["tool_choice"] = "required" if kind == "any" else kind
        case {"type": "tool" | "function", "name": name}:
            options["tool_choice"] = {"type": "function", "function": {"name": name}}
    if isinstance(form := options["response_format"], str):
        options["response_format"] = {"type": form}
    given = {name: value for name, value in options.items() if value is not None}
    return json.dumps(given) if given else ""


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    """A function's description may stand bare, or have its schema under Anthropic's name."""
    if tool.get("type", "function") != "function" and "function" not in tool:
        return tool
    described = tool.get("function", tool)
    if not (isinstance(described, dict) and isinstance(described.get("name"), str)):
        raise RecordError("one of its tools has no name")
    if described is not tool:
        return {"type": "function"} | tool
    named = {"parameters" if k == "input_schema" else k: v for k, v in tool.items() if k != "type"}
    return {"type": "function", "function": named}
