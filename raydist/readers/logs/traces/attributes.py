"""Whether a span is a model's call, and the forms in which its attributes hold messages.

Three sets of names are in use: OpenTelemetry's `gen_ai.*`, in its current form and its older ones,
OpenInference's `llm.*`, and Langfuse's.
"""

import re
from typing import Any

from raydist.readers.gold import structured
from raydist.readers.logs.traces.spans import Span
from raydist.readers.replies import (
    loaded,
)
from raydist.readers.vendors import (
    are_parts,
    nested,
)

_KINDS = (
    "openinference.span.kind",
    "gen_ai.operation.name",
    "llm.request.type",
    "langfuse.observation.type",
)
_NO_CALL = re.compile("tool|agent|embed|retriev|rerank|chain|workflow")
_CALLS = ("llm", "chat", "completion", "text_completion", "generate_content", "generation")
INPUTS = ("gen_ai.input.messages", "llm.input_messages")
RAW_OUTPUTS = ("output.value", "langfuse.observation.output")
REDACTED = "__REDACTED__"  # OpenInference's, in place of what it was told to hide.
_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message|gen_ai\.choice")


def kind_of(span: Span) -> str:
    """`call` for a model's call, and otherwise what the span calls itself, if anything."""
    kinds = [str(kind).lower() for name in _KINDS if (kind := span.attributes.get(name))]
    model = span.attributes.get("gen_ai.request.model")
    if other := next(filter(_NO_CALL.search, kinds), "embed" in str(model) and "embedding"):
        return other
    if kinds:
        return "call" if any(kind in _CALLS for kind in kinds) else kinds[0]
    has_reply = model and span.get("gen_ai.response.model", "gen_ai.usage")
    return (
        "call" if has_reply or span.get(*INPUTS, "gen_ai.prompt.0") or message_events(span) else ""
    )


def raw_output(span: Span) -> Any:
    """What the call returned, where a span has that beside its messages or in their place."""
    return parsed(span.get(*RAW_OUTPUTS))


def parsed(value: Any) -> Any:
    """An attribute's list or object, which may have been written as text, and even twice."""
    if isinstance(value, str) and value.startswith(('"{', '"[')):
        value = loaded(value)
    return None if value == REDACTED else structured(value) if isinstance(value, str) else value


def message_events(span: Span) -> list[tuple[str, dict[str, Any]]]:
    """The events that hold a message each, with their fields as a message's or a choice's."""
    given = parsed(span.attributes.get("events"))  # Pydantic AI has them in one attribute.
    listed = given if isinstance(given, list) else []
    inside = [(str(e.get("event.name")), e) for e in listed if isinstance(e, dict)]
    found = []
    for name, fields in span.events + inside:
        if match := _EVENT.fullmatch(name):
            fields = parsed(fields.get("gen_ai.event.content")) or nested(fields)
            if match[1] == "tool":
                fields.setdefault("tool_call_id", fields.get("id"))
            found.append((name, {"role": match[1]} | fields if match[1] else fields))
    return found


def with_parts(turn: Any) -> Any:
    """The older attributes and events have a message's list of parts as JSON in a text."""
    content = turn.get("content") if isinstance(turn, dict) else None
    is_listed = isinstance(content, str) and content.startswith("[{")
    return turn | {"content": parts} if is_listed and are_parts(parts := loaded(content)) else turn
