"""A request to any vendor's API, rewritten as one for a chat completion."""

from collections.abc import Mapping
from typing import Any

from raydist.readers.vendors import RecordError, first_of, has_speaker, shape_of

MESSAGES = ("messages", "input", "contents", "prompt")
"""Where each API has what it is asked."""


def chat_request(request: Mapping[str, Any]) -> dict[str, Any]:
    """The request with `messages`, and with any `system`, tools and settings under those names."""
    if (turns := first_of(request, *MESSAGES)) is None:
        raise RecordError(f"its request has no messages or input, but {shape_of(request)}")
    config = first_of(request, "config", "generationConfig")
    if "contents" in request and isinstance(config, dict):  # Gemini's.
        request = config | {**request}
    system = first_of(request, "system", "instructions", "system_instruction", "systemInstruction")
    chat = {**request, "messages": [turns] if has_speaker(turns) else turns, "system": system}
    if isinstance(system, dict):
        chat["system"] = first_of(system, "parts", "content")
    match request.get("reasoning"):
        case {"effort": effort}:
            chat["reasoning_effort"] = effort
    match request.get("text"):
        case {"format": {"type": "json_schema", **schema}}:
            chat["response_format"] = {"type": "json_schema", "json_schema": _without_nulls(schema)}
        case {"format": {"type": "json_object"} as form}:
            chat["response_format"] = form
    if isinstance(tools := request.get("tools"), list):
        chat["tools"] = [each for tool in tools for each in _functions(tool)]
    return chat


def settings_of(response: Mapping[str, Any]) -> dict[str, Any]:
    """What a Response repeats of its request, without the defaults that it fills in."""
    names = (
        "instructions tools tool_choice parallel_tool_calls text reasoning temperature top_p "
        "max_output_tokens previous_response_id conversation metadata"
    )
    defaults = {"tool_choice": "auto", "parallel_tool_calls": True}
    return {k: response[k] for k in names.split() if response.get(k) not in (None, defaults.get(k))}


def _functions(tool: Any) -> list[Any]:
    """Gemini lists functions inside a tool. A Response gives nulls for what a function lacks."""
    if not isinstance(tool, dict):
        return [tool]
    if declared := first_of(tool, "functionDeclarations", "function_declarations"):
        return [*map(_without_nulls, declared)]
    return [_without_nulls(tool) if tool.get("type") == "function" and "name" in tool else tool]


def _without_nulls(fields: Mapping[Any, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
