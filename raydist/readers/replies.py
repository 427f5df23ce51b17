"""An assistant's reply, with its tool calls, as APIs send it and as logs keep it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from raydist.dialogue import FAILED, Answer, to_json
from raydist.readers.usage import usage_in, with_usage
from raydist.readers.vendors import RecordError as RecordError
from raydist.readers.vendors import (
    first_of,
    has_speaker,
    shape_of,
    signature_in,
    standard,
    unwrapped,
)

_TEXTS = ("text", "input_text", "output_text")
_JSON = re.compile(r'\s*(?:[-\d"[{]|true|false|null|NaN|Infinity)')  # How any JSON starts.
_FILTERED = re.compile(
    r"content.filter|(?:image.)?(?:safety|recitation|prohibited)|blocklist|spii|sensitive"
    r"|guardrail|error.toxic|model.armor|moderation"
)
_CUT_OFF = re.compile(
    r"length|max.(?:output.|new.)?tokens|model.length|model.context.window.exceeded|error.limit"
)
_BROKEN_OFF = re.compile(
    r"(?:\w+[_ -])?error|abort(?:ed)?|insufficient.system.resource|time(?:d.)?out|cancell?ed|failed"
    r"|overloaded|malformed.(?:function.call|tool.use|model.output|response)"
)
"""Why a reply ended, where that was the server's doing and not the model's."""
_ENDINGS = ("stop_reason", "finish_reason", "stopReason", "finishReason", "done_reason")
FAILURE_MARK = "$ERROR$"
"""What FastChat and Arena-Hard give for a call that failed."""
_AROUND_AN_ERROR = {"error", "type", "request_id", "status", "status_code", "body"}
"""The keys of an API's reply to a call that failed. A model's own JSON may have an `error` too."""


class Call(NamedTuple):
    id: str | None
    name: str
    arguments: str
    """As the model wrote them, which may not be valid JSON."""
    signed: Any = None
    """Gemini's signature of the thought behind it, as its chat completions have that."""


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
        return json.loads(value) if isinstance(value, str) and _JSON.match(value) else value
    except (ValueError, RecursionError):
        return value


def calls_in(message: Mapping[str, Any]) -> list[Call]:
    given = loaded(message.get("tool_calls") or message.get("function_call") or [])
    used = [part for part in parts_of(message.get("content")) if part["type"] == "tool_use"]
    given = given if isinstance(given, list) else [given]
    ids = {str(call["id"]) for call in given if isinstance(call, dict) and call.get("id")}
    # LangChain has a call both among the content's parts and in `tool_calls`.
    calls = [*map(call_in, [*given, *(part for part in used if str(part.get("id")) not in ids)])]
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
    written = arguments if isinstance(arguments, str) else to_json(arguments)
    return Call(call.get("id"), name, written, signature_in(call) or signature_in(inner))


def with_calls(answer: Answer, calls: Sequence[Call]) -> Answer:
    return answer.with_calls([{"name": c.name, "arguments": loaded(c.arguments)} for c in calls])


def reply_in(message: Mapping[str, Any]) -> Answer:
    """The answer in an assistant's message, in any vendor's form."""
    return reply_of([unwrapped({**message}) | {"role": "assistant"}])


def reply_of(turns: Sequence[Any]) -> Answer:
    """The assistant's turns as one answer, with all that they say and all of their calls."""
    answers = []
    for message in standard(turns):
        if not has_speaker(message):
            raise RecordError(f"a part of its reply has {shape_of(message)}")
        if message.get("role") != "tool":
            parts = parts_of(message.get("content"))
            refuses = message.get("refusal") or any(part["type"] == "refusal" for part in parts)
            answer = Answer(text := text_of(parts, ""), "refused" if refuses and not text else None)
            answers.append(with_calls(answer, calls_in(message)))
    if len(answers) == 1:
        return answers[0]
    said = "\n\n".join(filter(None, (each.prose for each in answers)))
    return Answer(said).with_calls([call for each in answers for call in each.tool_calls])


def ended(answer: Answer, reason: Any) -> Answer:
    """The answer, given the API's reason for its end. A fragment before a filter is no answer."""
    if _FILTERED.match(ending := str(reason).strip().lower()):
        return Answer(unanswered="filtered")
    if ending == "refusal":
        return Answer(unanswered="refused")
    if _BROKEN_OFF.fullmatch(ending) or answer == FAILED:
        return FAILED
    return replace(answer, cut_off=True) if _CUT_OFF.fullmatch(ending) else answer


def choice_in(choice: Mapping[str, Any]) -> Answer:
    """The answer in one of a completion's choices."""
    reason = choice.get("finish_reason") or choice.get("stop_reason")
    if (blank := ended(FAILED if choice.get("error") else Answer(), reason)).unanswered:
        return blank
    return ended(reply_in(choice.get("message") or {"content": choice.get("text")}), reason)


def answers_in(completion: Mapping[str, Any]) -> list[Answer]:
    """The answer in each of a completion's choices. Its usage is known only for a lone one."""
    if not (choices := completion["choices"]):
        raise RecordError("its completion has no choices")
    usage = usage_in(completion.get("usage") if len(choices) == 1 else None)
    return [with_usage(choice_in(choice), completion.get("model"), **usage) for choice in choices]


def is_response(value: Any) -> bool:
    """Whether it is a Response, which is what OpenAI's Responses API returns."""
    if not (isinstance(value, dict) and isinstance(value.get("output"), list)):
        return False
    return value.get("object") == "response" or str(value.get("id")).startswith("resp_")


def response_in(response: Mapping[str, Any]) -> Answer:
    """The answer in a Response. One that never finished is a failed call."""
    if response.get("error") or response.get("status") not in (None, "completed", "incomplete"):
        return FAILED
    reason = (response.get("incomplete_details") or {}).get("reason")
    answer = ended(reply_of(response["output"]), reason)
    return with_usage(answer, response.get("model"), **usage_in(response.get("usage")))


def message_in(message: dict[str, Any]) -> Answer:
    """The answer in a message, with the ending and the usage that Anthropic and LangChain add."""
    message = unwrapped(message)
    about = (
        more | message if isinstance(more := message.get("response_metadata"), dict) else message
    )
    answer = ended(reply_in(message), first_of(about, *_ENDINGS))
    usage = usage_in(first_of(about, "usage_metadata", "usage", "token_usage"))
    return with_usage(answer, first_of(about, "model", "model_name"), **usage)


def envelope_in(value: Any) -> Answer | None:
    """The first answer in an API's whole reply. None if the value is no such reply."""
    match value:
        case {"choices": [{"message": dict()}, *_]}:
            return answers_in(value)[0]
        case {"candidates": [{"finishReason": _} | {"finish_reason": _} as first, *_]}:
            reason = first_of(first, "finishReason", "finish_reason")
            usage = usage_in(first_of(value, "usageMetadata", "usage_metadata"))
            answer = ended(reply_in(first.get("content") or {}), reason)
            return with_usage(answer, first_of(value, "modelVersion", "model_version"), **usage)
        case {"promptFeedback": {"blockReason": str()}} | {
            "prompt_feedback": {"block_reason": str()}
        }:
            return Answer(unanswered="filtered")
        case {"type": "message", "role": "assistant", "stop_reason": _}:
            return message_in(value)
    return response_in(value) if is_response(value) else None


def is_message(turn: Any) -> bool:
    """Unlike `has_speaker`, it must tell a message from any other JSON that has a role."""
    keys = {"content", "parts", "tool_calls", "function_call", "call_id", "summary", "status"}
    return has_speaker(turn) and "from" not in turn and bool(unwrapped(turn).keys() & keys)


def _is_reply(turns: Sequence[Any]) -> bool:
    """Whether the turns are the assistant's, with none between them but tools' results."""
    roles = {str(unwrapped(turn).get("role", "assistant")) for turn in turns if is_message(turn)}
    return bool(roles - {"tool"}) and roles <= {"assistant", "model", "tool"}


def has_failed(record: Mapping[str, Any]) -> bool:
    """Whether a record's status is that of a call that failed."""
    statuses = (record.get(key) for key in ("status", "status_code", "http_status"))
    return any(re.fullmatch(r"(?i)[45]\d\d|error|timeout", str(status)) for status in statuses)


def answer_in(value: Any) -> Answer:
    """The answer in a text, in messages, in an API's reply or in tool calls. Other JSON is text."""
    if not isinstance(found := loaded(value), dict | list) or not found:
        return Answer(value if isinstance(value, str) else "" if value is None else to_json(value))
    if isinstance(found, list):
        if isinstance(found[0], dict) and found[0].get("object") == "chat.completion.chunk":
            raise RecordError("its answer is a stream's chunks, and not their text")
        if all(map(_is_call, found)):
            return reply_in({"tool_calls": found})
        if _is_reply(found):
            return reply_of(found)
    elif _is_call(found):
        return reply_in({"tool_calls": [found]})
    elif answer := envelope_in(found) or envelope_in(found.get("body")):
        return answer
    elif unwrapped(found).get("role") == "assistant" or isinstance(found.get("tool_calls"), list):
        return message_in(found)
    elif _is_reply([found]):
        return reply_of([found])
    else:
        match found:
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
