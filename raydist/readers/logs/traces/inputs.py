"""What a span says that its model was asked."""

from typing import Any

from raydist.readers.chat import has_speakers
from raydist.readers.logs.traces.attributes import (
    INPUTS,
    REDACTED,
    message_events,
    parsed,
    raw_output,
    with_parts,
)
from raydist.readers.logs.traces.spans import Span, under
from raydist.readers.replies import (
    is_response,
    loaded,
)
from raydist.readers.requests import MESSAGES, chat_request, settings_of
from raydist.readers.vendors import RecordError, first_of, has_speaker, nested, shape_of

_RAW_INPUTS = ("input.value", "langfuse.observation.input")


def request_in(span: Span) -> dict[str, Any]:
    """The call's request, as `chat_request` gives it. It has no messages if none were recorded."""
    raw, output = parsed(span.get(*_RAW_INPUTS)), raw_output(span)
    given = parsed(span.get("llm.invocation_parameters", "langfuse.observation.model.parameters"))
    request = {k: loaded(v) for k, v in given.items()} if isinstance(given, dict) else {}
    if is_response(output):  # Its instrumentation may give all of its fields as the parameters.
        request = settings_of(output)
    if isinstance(raw, dict) and not has_speaker(raw):
        request = raw | request if raw.keys() & MESSAGES else request
    request |= under(span.attributes, "gen_ai.request.")
    request["model"] = request.get("model") or span.get(
        "llm.request.model_name", "llm.model_name", "langfuse.observation.model.name"
    )
    request["stop"] = first_of(request, "stop", "stop_sequences")
    if request.get("reasoning_effort") == "[]":  # OpenLLMetry's way to say none.
        del request["reasoning_effort"]
    request["system"] = parsed(span.get("gen_ai.system_instructions")) or request.get("system")
    turns = _turns(span, raw)
    offered = [turn["content"] for turn in turns if _is_a_definition(turn)]
    tools = offered or parsed(
        span.get("gen_ai.tool.definitions", "llm.tools", "llm.request.functions")
    )
    request["tools"] = [*map(_tool, tools)] if tools else request.get("tools")
    return chat_request(request | {"messages": [t for t in turns if not _is_a_definition(t)]})


def _turns(span: Span, raw: Any) -> list[Any]:
    older = span.attributes.get("gen_ai.prompt") or (
        span.get("gen_ai.prompt.0") and span.get("gen_ai.prompt")
    )
    events = [fields for name, fields in message_events(span) if name != "gen_ai.choice"]
    found = parsed(span.get(*INPUTS) or older) or events or raw
    if isinstance(found, dict) and not has_speaker(found) and found.keys() & MESSAGES:
        found = first_of(found, *MESSAGES)
    if isinstance(found, list) and len(found) == 1 and isinstance(found[0], list | str):
        found = found[0]  # A batch of one.
    if not found or REDACTED in str(found):
        return []
    if isinstance(found, str):
        return [{"role": "user", "content": found}]
    turns = found if isinstance(found, list) else [found]
    if not has_speakers(turns):
        raise RecordError(f"the model's input is no text or messages, but has {shape_of(turns[0])}")
    return [*map(with_parts, turns)]


def _is_a_definition(turn: Any) -> bool:
    """Langfuse's handler for LangChain lists each tool on offer as a message."""
    match turn:
        case {"role": "tool", "content": {"type": "function"} | {"input_schema": _}}:
            return "tool_call_id" not in turn
    return False


def _tool(tool: Any) -> Any:
    """A tool's description, any part of which may be JSON in a text."""
    if not isinstance(tool := parsed(tool), dict):
        return tool
    if any(key.partition(".")[0] == "tool" for key in tool):  # OpenInference's.
        return parsed(nested(tool)["tool"]["json_schema"])
    return tool | {key: loaded(tool[key]) for key in ("parameters", "input_schema") if key in tool}
