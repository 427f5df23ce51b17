"""An assistant's reply, with its tool calls, as APIs send it and as logs keep it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from raydist.dialogue import FAILED, Answer, to_json

_TEXTS = ("text", "input_text", "output_text")
FILTERED = ("content_filter", "safety", "recitation", "prohibited", "blocklist")
CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
"""Why a reply ended, where that was the server's doing and not the model's."""
FAILURE_MARK = "$ERROR$"
"""What FastChat and Arena-Hard give for a call that failed."""
_AROUND_AN_ERROR = {"error", "type", "request_id", "status", "status_code", "body"}
"""The keys of an API's reply to a call that failed. A model's own JSON may have an `error` too."""


class RecordError(ValueError):
    """What is wrong with one record. Whoever knows its line says so to the user."""


class Call(NamedTuple):
    id: str | None
    name: str
    arguments: str
    """As the model wrote them, which may not be valid JSON."""


def parts_of(content: Any) -> list[dict[str, Any]]:
    """A message's content as a list of parts, each with a `type`."""
    if content is None:
        return []
    listed = isinstance(content, list) and all(map(_is_part, content))
    parts = []
    for part in content if listed else [content if isinstance(content, str) else to_json(content)]:
        if isinstance(part, str) or part.get("type", "text") in _TEXTS:
            said = part if isinstance(part, str) else part.get("text")
            part = {"type": "text", "text": "" if said is None else str(said)}
        parts.append(part)
    return parts


def _is_part(part: Any) -> bool:
    return isinstance(part, str) or (
        isinstance(part, dict) and isinstance(part.get("type", part.get("text")), str)
    )


def text_of(parts: Sequence[Mapping[str, Any]], between: str = "\n") -> str:
    return between.join(part["text"] for part in parts if part["type"] == "text")


def loaded(value: Any) -> Any:
    """What a text of JSON holds. Anything else is returned as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def calls_in(message: Mapping[str, Any]) -> list[Call]:
    given = loaded(message.get("tool_calls") or message.get("function_call") or [])
    used = [part for part in parts_of(message.get("content")) if part["type"] == "tool_use"]
    calls = [*map(call_in, [*(given if isinstance(given, list) else [given]), *used])]
    if None in calls:
        raise RecordError("one of its tool calls has no name")
    return [call for call in calls if call]


def call_in(call: Any) -> Call | None:
    """A tool call in any maker's form; None if it is none."""
    if not isinstance(call, dict):
        return None
    inner = next((call[k] for k in ("function", "custom") if isinstance(call.get(k), dict)), call)
    if not isinstance(name := inner.get("name") or inner.get("function"), str):
        return None
    keys = ("arguments", "parameters", "input", "args")
    arguments: Any = next((inner[key] for key in keys if inner.get(key)), {})
    return Call(
        call.get("id"), name, arguments if isinstance(arguments, str) else to_json(arguments)
    )


def with_calls(answer: Answer, calls: Sequence[Call]) -> Answer:
    return answer.with_calls([{"name": c.name, "arguments": loaded(c.arguments)} for c in calls])


def reply_in(message: Mapping[str, Any]) -> Answer:
    """The answer in an assistant's message."""
    text = text_of(parts_of(message.get("content")), "")
    answer = Answer(text, "refused" if message.get("refusal") and not text else None)
    return with_calls(answer, calls_in(message))


def choice_in(choice: Mapping[str, Any]) -> Answer:
    """The answer in one of a completion's choices."""
    ending = str(choice.get("finish_reason") or choice.get("stop_reason")).lower()
    if ending.startswith(FILTERED):
        return Answer(unanswered="filtered")
    if ending in BROKEN_OFF or choice.get("error"):
        return FAILED
    message = choice.get("message") or {"content": choice.get("text")}
    return replace(reply_in(message), cut_off=ending in CUT_OFF)


def has_failed(record: Mapping[str, Any]) -> bool:
    """Whether a record's status is that of a call that failed."""
    statuses = (record.get(key) for key in ("status", "status_code", "http_status"))
    return any(re.fullmatch(r"(?i)[45]\d\d|error|timeout", str(status)) for status in statuses)


def answer_in(value: Any) -> Answer:
    """The answer in a text, a message, a completion or a list of tool calls. Other JSON is text."""
    if not isinstance(found := loaded(value), dict | list) or not found:
        return Answer(value if isinstance(value, str) else "" if value is None else to_json(value))
    if isinstance(found, list):
        if isinstance(found[0], dict) and found[0].get("object") == "chat.completion.chunk":
            raise RecordError("its answer is a stream's chunks, and not their text")
        if all(map(_is_call, found)):
            return reply_in({"tool_calls": found})
    elif _is_call(found):
        return reply_in({"tool_calls": [found]})
    elif found.get("role") == "assistant" or isinstance(found.get("tool_calls"), list):
        return choice_in({"message": found, "stop_reason": found.get("stop_reason")})
    else:
        match found:
            case {"choices": [{"message": dict()} as choice, *_]}:
                return choice_in(choice)
            case {"body": {"choices": [{"message": dict()} as choice, *_]}}:
                return choice_in(choice)
            case {"error": {"message": str()} as error} | {"body": {"error": dict() as error}} if (
                error.keys() & {"code", "type", "status"} and found.keys() <= _AROUND_AN_ERROR
            ):
                return FAILED
    return Answer(value if isinstance(value, str) else to_json(value))


def _is_call(value: Any) -> bool:
    """Unlike `call_in`, it must tell a call from any other JSON that has a name."""
    if not call_in(value):
        return False
    bare = value.keys() - {"id", "type", "call_id"} == {"name", "arguments"}
    return bare or isinstance(value.get("function"), dict) or value.get("type") == "tool_use"
