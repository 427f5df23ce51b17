"""The model calls among a trace's spans, each once, with what the spans above it pass down."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import filterfalse
from typing import Any

from raydist.cases import Columns
from raydist.dialogue import FAILED, without_system
from raydist.errors import InputError
from raydist.readers.chat import messages_in
from raydist.readers.log import Entry, Log, topic_in
from raydist.readers.logs.scores import scores_in
from raydist.readers.logs.threads import Exchange, add_exchanges
from raydist.readers.logs.traces.attributes import kind_of, raw_output
from raydist.readers.logs.traces.columns import SESSIONS, columns_of
from raydist.readers.logs.traces.inputs import request_in
from raydist.readers.logs.traces.outputs import ending_in, reply_in_span
from raydist.readers.logs.traces.spans import Span
from raydist.readers.records import as_text
from raydist.readers.replies import is_response
from raydist.readers.vendors import first_of

_NO_ONE_TOOL = re.compile(r"(?i)(?:none|run(?:ning)?|execute|call|tools?|node|[\W\d_])*+")


@dataclass(frozen=True)
class _Above:
    """What a span takes from the spans above it."""

    columns: Columns
    session: str = ""
    call: tuple[Span, Exchange] | None = None
    """The model call that it lies within, unless a tool or an agent lies between."""


def add_calls(log: Log, given: Sequence[Span]) -> None:
    """Add an entry for each model call, in the order of time."""
    spans = _merged(given)
    calls = _without_copies(_calls(log, spans))
    if not calls:
        kinds = ", ".join(sorted({kind_of(span) for span in spans} - {""})[:8])
        raise InputError(
            f"{log.path} has no model call among its spans{f' ({kinds})' if kinds else ''}. Export "
            "whole traces, with the spans or generations in which a model is called."
        )
    log.unit, log.in_order, log.knows_calls = "call", False, True
    for number, each in enumerate(calls, 1):
        each.number = number
    first = len(log.entries)
    add_exchanges(log, calls)
    added = log.entries[first:]
    said = (m.content or m.attachments for entry in added for m in entry.question.messages)
    if not (any(said) and any(entry.answer for entry in added)):
        raise InputError(
            f"{log.path} has model calls, but not what was asked and answered in them. Record "
            "their content, as with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, and export "
            "their inputs and outputs."
        )
    if unread := _unread_tools(spans, added):
        log.unread_tools |= unread
        log.note(
            f"Warning: these tools ran in {log.path.name}, but no model is recorded to have called "
            f"them, so they are not compared: {', '.join(sorted(unread)[:10])}."
        )
    log.scores &= {name for entry in log.entries for name in entry.columns}
    if count := sum(not entry.answer for entry in added):
        log.note(f"Warning: {log.path.name} lacks the output of {count} of its model calls.")


def _merged(given: Sequence[Span]) -> list[Span]:
    """Each span once, with the events and scores that other records hold for it."""
    spans: dict[tuple[str, str], Span] = {}
    for span in sorted(given, key=lambda span: not span.attributes):
        known = spans.setdefault((span.trace, span.id), span)
        if known is not span and not span.attributes:
            known.events += span.events
            known.scores |= span.scores
    for span in spans.values():
        span.place = span.place._replace(kind="the span", span=span.id[:64])
        for name, fields in span.events:
            if name.startswith(("gen_ai.content.", "gen_ai.client.inference.")):
                span.attributes = fields | span.attributes
    return list(spans.values())


def _from_the_top(spans: Sequence[Span]) -> Iterator[tuple[Span, Span | None]]:
    """Each span with its parent, after that parent. One whose parent is missing gets the root."""
    by_id = {(span.trace, span.id): span for span in spans}
    tops = (span for span in spans if not span.parent and (span.attributes or not span.id))
    roots = {span.trace: span for span in sorted(tops, key=lambda span: bool(span.id))}
    children = defaultdict(list)
    for span in spans:
        parent = by_id.get((span.trace, span.parent)) or (span.parent and roots.get(span.trace))
        children[parent if parent and parent is not span else None].append(span)
    waiting: list[tuple[Span, Span | None]] = [(span, None) for span in children.pop(None, ())]
    while waiting or children:
        # What is left over has parents that go round in a circle.
        waiting = waiting or [(span, None) for span in children.popitem()[1]]
        yield (pair := waiting.pop())
        waiting += [(child, pair[0]) for child in children.pop(pair[0], ())]


def _calls(log: Log, spans: Sequence[Span]) -> dict[Span, Exchange]:
    """The model calls. Of a wrapper and the client's span inside it, the fuller one counts."""
    calls, passed, sessions = dict[Span, Exchange](), dict[Span | None, _Above](), dict[str, str]()
    for span, parent in _from_the_top(spans):
        with span.place.reading():
            above = passed.get(parent, _Above({}))
            own = columns_of(span) | scores_in(log, span.scores)
            session = above.session or as_text(first_of(span.attributes, *SESSIONS))
            above = _Above({**above.columns, **own} if own else above.columns, session, above.call)
            if session:
                sessions.setdefault(span.trace, session)
            if (kind := kind_of(span)) == "call":
                exchange = _exchange(log, span, above)
                wrapper, outer = above.call or (span, None)
                if not outer or _fullness(exchange) >= _fullness(outer):
                    if outer and not _was_retried(exchange, outer):
                        calls.pop(wrapper, None)
                    calls[span], above = exchange, replace(above, call=(span, exchange))
            elif "tool" in kind or "agent" in kind:
                above = replace(above, call=None)
        passed[span] = above
    in_order = sorted((span for span in spans if span in calls), key=lambda span: span.start or 0)
    calls = {span: calls[span] for span in in_order}
    _set_threads(calls, sessions)
    return calls


def _set_threads(calls: dict[Span, Exchange], sessions: dict[str, str]) -> None:
    """A session is one thread, until a trace begins it all over again, as another trial does."""
    openings, latest = dict[str, list[tuple[str, str]]](), dict[str, str]()
    threads: dict[tuple[str, str], str] = {}
    for span, exchange in calls.items():
        if not (session := exchange.thread or sessions.get(span.trace, "")):
            exchange.thread = span.trace
            continue
        if (session, span.trace) not in threads:
            asked = _asked(exchange)
            if asked and asked == openings.get(session):
                latest[session] = f"{session} {span.trace}"
            openings.setdefault(session, asked)
            threads[session, span.trace] = latest.get(session, session)
        exchange.columns = {**exchange.columns, "session_id": session}
        exchange.thread = threads[session, span.trace]


def _unread_tools(spans: Sequence[Span], entries: Sequence[Entry]) -> set[str]:
    """The names of the tools' spans that no recorded call accounts for."""
    ran = {
        str(first_of(span.attributes, "gen_ai.tool.name", "tool.name") or span.name)
        for span in spans
        if "tool" in kind_of(span)
    }
    ran = set(filterfalse(_NO_ONE_TOOL.fullmatch, ran))
    answers = (entry.answer for entry in entries if entry.answer)
    called = {call["name"] for answer in answers for call in answer.tool_calls}
    if not (left := {name for name in ran if not any(tool in name for tool in called)}):
        return left
    sent = {message for entry in entries for message in entry.question.messages if message.extra}
    called = {c["function"]["name"] for m in sent for c in m.to_dict().get("tool_calls", ())}
    return {name for name in left if not any(tool in name for tool in called)}


def _exchange(log: Log, span: Span, above: _Above) -> Exchange:
    answer, said = reply_in_span(span)
    output = raw_output(span)
    log.knows_ends |= bool(ending_in(span, said)) or is_response(output)
    return Exchange(
        span.place,
        0,
        request_in(span),
        [answer],
        {**above.columns, "trace_id": span.trace, "span_id": span.id},
        said=said,
        is_whole=answer is None,  # The steps in its input count all the same.
        id=str(output.get("id") if is_response(output) else span.get("gen_ai.response.id") or ""),
        thread=above.session,
        days=[date.fromtimestamp(span.start).isoformat()] if span.start else [],
        topic=topic_in(above.columns),
    )


def _fullness(exchange: Exchange) -> int:
    return any(exchange.answers) + bool(exchange.request["messages"])


def _was_retried(inner: Exchange, outer: Exchange) -> bool:
    return FAILED in inner.answers and any(outer.answers) and FAILED not in outer.answers


def _without_copies(calls: dict[Span, Exchange]) -> list[Exchange]:
    """Two instrumentations may record one call side by side, each under a name of its own."""
    kept, latest = [], dict[Any, Span]()
    for span, exchange in calls.items():
        texts = tuple(answer.text for answer in exchange.answers if answer)
        twin = latest.get(key := (span.trace, texts))
        overlaps = twin and twin.name != span.name and (span.start or 0) < (twin.end or 0)
        if not (twin and overlaps and any(texts) and _asked(exchange) == _asked(calls[twin])):
            latest[key] = span
            kept.append(exchange)
    return kept


def _asked(exchange: Exchange) -> list[tuple[str, str]]:
    with exchange.place.reading():
        messages = without_system(messages_in(exchange.request["messages"]))
    return [(message.role, message.content) for message in messages]
