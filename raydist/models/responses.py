"""The body of a chat completion's request, rewritten for OpenAI's Responses API."""

from collections.abc import Iterator, Mapping
from typing import Any

from raydist.models.spec import LIMITS

_NO_PARAMETERS = {"type": "object", "properties": {}}


def for_responses(chat: Mapping[str, Any]) -> dict[str, Any]:
    """Fields that need no other name pass as they are, so a user may write either API's."""
    # Unlike a chat completion, a Response is kept by its provider unless the request says not to.
    body = {"store": False, **chat}
    body["input"] = [item for message in body.pop("messages") for item in _items(message)]
    for name in LIMITS:
        if (limit := body.pop(name, None)) is not None:
            body["max_output_tokens"] = limit
    for name, (group, key) in {
        "reasoning_effort": ("reasoning", "effort"),
        "verbosity": ("text", "verbosity"),
        "response_format": ("text", "format"),
    }.items():
        if (value := body.pop(name, None)) is not None:
            body[group] = {key: _flat(value), **(body.get(group) or {})}
    if body.get("tools"):
        body["tools"] = [*map(_tool, body["tools"])]
    if "tool_choice" in body:
        body["tool_choice"] = choice = _flat(body["tool_choice"])
        if isinstance(choice, dict) and "tools" in choice:
            body["tool_choice"] = choice | {"tools": [*map(_flat, choice["tools"])]}
    return body


def _flat(value: Any) -> Any:
    """Chat completions nest a thing's fields under its type. Responses put them beside it."""
    if isinstance(value, dict) and isinstance(fields := value.get(value.get("type")), dict):
        return {"type": value["type"], **fields}
    return value


def _tool(tool: dict[str, Any]) -> Any:
    """A function is strict here unless it says otherwise, and in a chat completion it is not."""
    if "function" not in tool:
        return _flat(tool)
    return {"type": "function", "strict": False, "parameters": _NO_PARAMETERS, **tool["function"]}


def _items(message: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    role, content = message["role"], message.get("content") or message.get("refusal") or ""
    calls = message.get("tool_calls", ())
    if isinstance(content, list):
        content = [_part(part, role) for part in content]
    if role == "tool":
        id = message.get("tool_call_id")
        yield {"type": "function_call_output", "call_id": id, "output": content}
    elif content or not calls:
        yield {"type": "message", "role": role, "content": content}
    for call in calls:
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part(part: dict[str, Any], role: str) -> dict[str, Any]:
    match part:
        case {"type": "text"}:
            return part | {"type": "output_text" if role == "assistant" else "input_text"}
        case {"type": "image_url", "image_url": {"url": url, **rest}}:
            return {"type": "input_image", "image_url": url, "detail": rest.get("detail", "auto")}
        case {"type": "file", "file": dict() as fields}:
            return {"type": "input_file", **fields}
    return part
