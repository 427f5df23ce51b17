"""OpenTelemetry's OTLP JSON, as a Collector's file exporter and Grafana Tempo write it.

Spans are grouped by resource and then by scope. Some instrumentations send a call's messages as
log records instead, which name their span.
"""

from collections.abc import Iterator
from typing import Any

from raydist.readers.logs.threads import Place
from raydist.readers.logs.traces.spans import Span, seconds_in
from raydist.readers.vendors import first_of

_GROUPS = ("resourceSpans", "batches", "resourceLogs")
_SCOPES = ("scopeSpans", "instrumentationLibrarySpans", "scopeLogs")


def fits(record: dict[str, Any]) -> bool:
    return any(isinstance(group, dict) and group.keys() & _SCOPES for group in _groups(record))


def _groups(record: dict[str, Any]) -> list[Any]:
    document = inner if isinstance(inner := record.get("trace"), dict) else record
    return [
        each for key in _GROUPS if isinstance(document.get(key), list) for each in document[key]
    ]


def spans_in(place: Place, record: dict[str, Any]) -> Iterator[Span]:
    for group in _groups(record):
        resource = _attributes(group.get("resource") or {})
        for scope in first_of(group, *_SCOPES) or ():
            for span in scope.get("spans", ()):
                yield _span(place._replace(line=getattr(span, "line", place.line)), span, resource)
            for event in scope.get("logRecords", ()):
                fields, body = _attributes(event), _value(event.get("body") or {})
                name = str(event.get("eventName") or fields.get("event.name"))
                events = [(name, fields | body if isinstance(body, dict) else fields)]
                if name.startswith("gen_ai.") and event.get("spanId"):
                    yield Span(place, str(event["traceId"]), str(event["spanId"]), events=events)


def _span(place: Place, span: dict[str, Any], resource: dict[str, Any]) -> Span:
    with place.reading():
        return Span(
            place,
            str(span["traceId"]),
            str(span["spanId"]),
            str(span.get("parentSpanId") or ""),
            str(span.get("name")),
            seconds_in(span.get("startTimeUnixNano")),
            seconds_in(span.get("endTimeUnixNano")),
            (span.get("status") or {}).get("code") in (2, "STATUS_CODE_ERROR"),
            resource | _attributes(span),
            [(str(event.get("name")), _attributes(event)) for event in span.get("events") or ()],
        )


def _attributes(holder: dict[str, Any], key: str = "attributes") -> dict[str, Any]:
    return {str(pair["key"]): _value(pair.get("value") or {}) for pair in holder.get(key) or ()}


def _value(value: dict[str, Any]) -> Any:
    """What an AnyValue holds. Its integers are written as text."""
    match value:
        case {"arrayValue": items}:
            return [_value(item) for item in items.get("values") or ()]
        case {"kvlistValue": pairs}:
            return _attributes(pairs, "values")
        case {"intValue": str() as digits} if digits.removeprefix("-").isdecimal():
            return int(digits) if len(digits) <= 20 else digits
    return next(iter(value.values()), None)
