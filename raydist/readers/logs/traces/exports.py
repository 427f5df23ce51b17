"""The format of traces: the exports of OpenTelemetry, Langfuse and Phoenix, read as spans."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from raydist.readers.log import Log
from raydist.readers.logs.threads import Place
from raydist.readers.logs.traces import langfuse, otlp, phoenix
from raydist.readers.logs.traces.calls import add_calls
from raydist.readers.logs.traces.spans import Span

_EXPORTS = (otlp, langfuse, phoenix)


def fits(record: Any) -> bool:
    return any(_fits(export, each) for each in _unpaged(record)[:5] for export in _EXPORTS)


def _fits(export: ModuleType, record: Any) -> bool:
    return isinstance(record, dict) and export.fits(record)


def _unpaged(record: Any) -> list[Any]:
    """An API gives a page of records under `data`."""
    page = record.get("data") if isinstance(record, dict) else None
    return page if isinstance(page, list) else [record]


def read(log: Log, records: Sequence[tuple[int, Any]]) -> None:
    add_calls(log, spans_in(log, records))


def spans_in(log: Log, records: Sequence[tuple[int, Any]]) -> list[Span]:
    """The spans in a file. A folder's are read together, since a trace may lie in several files."""
    listed = [(getattr(r, "line", line), r) for line, each in records for r in _unpaged(each)]
    export = next(export for _, record in listed for export in _EXPORTS if _fits(export, record))
    spans: list[Span] = []
    for line, record in listed:
        with (place := Place(log, line, "a span")).reading():
            spans += export.spans_in(place, record)
    return spans
