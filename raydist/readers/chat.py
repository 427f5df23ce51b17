"""Conversations as logs keep them, put into the form of OpenAI's chat completions."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from raydist.dialogue import OPTIONS, Answer, Message, Question, to_json
from raydist.readers.replies import RecordError, calls_in, parts_of, reply_in, text_of

_ROLES = {role: role for role in ("system", "developer", "user", "assistant", "tool", "function")}
_ROLES |= dict.fromkeys(["human", "prompter", "customer"], "user")
_ROLES |= dict.fromkeys("gpt chatgpt ai bot model chatbot agent function_call".split(), "assistant")
_ROLES |= dict.fromkeys(["observation", "function_response", "ipython"], "tool")
_UNSENT = ("tool_use", "tool_result", "thinking", "redacted_thinking", "reasoning")


def is_chat(value: Any) -> bool:
    """Whether it is a list of messages, or of a user's turns as texts."""
    keys = {"role", "from", "content", "value", "text"}
    return isinstance(value, list) and all(
        isinstance(turn, str) or (isinstance(turn, dict) and turn.keys() & keys) for turn in value
    )


def has_speakers(turns: Sequence[Any]) -> bool:
    return any(isinstance(turn, dict) and turn.keys() & {"role", "from"} for turn in turns)


def conversation(turns: Any, request: Mapping[str, Any]) -> tuple[Question, Answer | None]:
    """The question in `turns`, and the answer with which they end, if any.

    `request` may have a `system` prompt, and tools or a response format. The question is not
    `is_known` if the user says nothing.
    """
    if isinstance(turns, str):
        turns = [turns]
    if not is_chat(turns):
        raise RecordError("its messages are no list of objects with a role and a content")
    if not has_speakers(turns):  # As in MT-Bench, which has no answers to put between them.
        turns = [{"role": "user", "content": _content(turn)} for turn in turns[:1]]
    messages = list(_linked(message for turn in turns for message in _messages(turn)))
    answer = _last_answer(messages)
    if (system := request.get("system")) and messages and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": text_of(parts_of(system))})
    asking = [at for at, m in enumerate(messages) if m["role"] == "user"]
    if not asking:
        return Question(), answer
    packed, at = tuple(map(_packed, messages)), asking[-1]
    _, text, extra = packed[at]
    if not (text.strip() or extra or len(asking) > 1):
        return Question(), answer
    parts = {"history": packed[:at], "extra": extra, "after": packed[at + 1 :]}
    question = Question(text, options=_options(request), **parts)  # type: ignore[arg-type]
    return (Question(text.strip()) if question.is_plain else question), answer


def _content(turn: Any) -> Any:
    if isinstance(turn, str):
        return turn
    return next((turn[k] for k in ("content", "value", "text", "parts") if turn.get(k)), None)


def _messages(turn: Any) -> Iterator[dict[str, Any]]:
    """One message; or several, where tool results are parts of the user's, as Anthropic has it."""
    speaker = turn.get("role") or turn.get("from") if isinstance(turn, dict) else None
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
    parts = [_part(part) for part in parts if part["type"] not in _UNSENT]
    if results and not parts:
        return
    message: dict[str, Any] = {"role": "tool" if role == "function" else role}
    message["content"] = parts if any(p["type"] != "text" for p in parts) else text_of(parts)
    if calls:
        message["content"] = message["content"] or ("" if turn.get("content") == "" else None)
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in calls
        ]
    yield message | {key: turn[key] for key in ("name", "tool_call_id", "refusal") if turn.get(key)}


def _part(part: dict[str, Any]) -> dict[str, Any]:
    match part:
        case {"type": "image", "source": {"media_type": kind, "data": data}}:
            return {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}
        case {"type": "image", "source": {"url": url}} | {"type": "image", "image": str() as url}:
            return {"type": "image_url", "image_url": {"url": url}}
    return part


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
    closing: list[Answer] = []
    while messages and messages[-1]["role"] == "assistant":
        closing.insert(0, reply_in(messages.pop()))
    if len(closing) < 2:
        return closing[0] if closing else None
    said = "\n\n".join(filter(None, (each.prose for each in closing)))
    return Answer(said).with_calls([call for each in closing for call in each.tool_calls])


def _packed(message: dict[str, Any]) -> Message:
    role, content = message.pop("role"), message["content"]
    if isinstance(content, str):
        del message["content"]
    text = text_of(parts_of(content)).encode(errors="replace").decode()
    return Message(role, text, to_json(message) if message else "")


def _options(request: Mapping[str, Any]) -> str:
    options = {name: request.get(name) for name in OPTIONS}
    if tools := options["tools"] or request.get("functions"):
        if not (isinstance(tools, list) and all(isinstance(tool, dict) for tool in tools)):
            raise RecordError("its tools are no list of objects")
        options["tools"] = list(map(_tool, tools))
    else:  # APIs refuse the other two where there is no tool.
        options = {"response_format": options["response_format"]}
    match options.get("tool_choice"):  # Anthropic's spellings.
        case {"type": "auto" | "none" | "any" as kind}:
            options["tool_choice"] = "required" if kind == "any" else kind
        case {"type": "tool", "name": name}:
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
