"""Spans as Phoenix exports them: the rows of its data frame, or its API's objects.

A row has columns such as `context.span_id` and `attributes.llm.input_messages`, and an object has
the same names nested. OpenTelemetry's console exporter prints such objects too.
"""

from collections.abc import Iterator
from typing import Any

from raydist.readers.gold import structured
from raydist.readers.logs.threads import Place
from raydist.readers.logs.traces.spans import Span, seconds_in, under
from raydist.readers.vendors import first_of, flattened


def fits(record: dict[str, Any]) -> bool:
    context = record.get("context")
    has_trace = "context.trace_id" in record or (
        isinstance(context, dict) and "trace_id" in context
    )
    return has_trace and any(key.partition(".")[0] == "attributes" for key in record)


def spans_in(place: Place, record: dict[str, Any]) -> Iterator[Span]:
    whole = ("attributes", "attributes.metadata", "events")  # These may be cells of text.
    row = flattened(
        record | {k: structured(v) for k in whole if isinstance(v := record.get(k), str)}
    )
    attributes = under(row, "attributes.")
    if (kind := row.get("span_kind")) not in (None, "UNKNOWN"):
        attributes.setdefault("openinference.span.kind", kind)
    events = row.get("events")
    yield Span(
        place,
        str(row["context.trace_id"]),
        str(row.get("context.span_id") or f"on line {place.line}"),
        str(row.get("parent_id", "")),
        str(row.get("name")),
        seconds_in(row.get("start_time")),
        seconds_in(row.get("end_time")),
        first_of(row, "status_code", "status.status_code") == "ERROR",
        attributes,
        [
            (str(event.get("name")), flattened(event.get("attributes") or {}))
            for event in (events if isinstance(events, list) else ())
        ],
    )
