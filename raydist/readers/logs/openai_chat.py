"""Logged calls: a `request` beside its `response`, or a list of messages on each line.

A call is a chat completion's or the Responses API's. OpenAI's fine-tuning files, whose `messages`
end with the answer, are read as tables are.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from raydist.dialogue import FAILED, Answer
from raydist.readers.chat import conversation, has_speakers, is_chat
from raydist.readers.log import Entry, Log, columns_in, topic_in
from raydist.readers.logs.threads import Exchange, Place, add_exchanges
from raydist.readers.replies import (
    answer_in,
    answers_in,
    envelope_in,
    has_failed,
    is_response,
    message_in,
    response_in,
)
from raydist.readers.requests import chat_request, settings_of
from raydist.readers.vendors import RecordError, first_of, shape_of

_READ = ("request", "response", "error", "metadata")


def fits(record: Any) -> bool:
    if isinstance(record, list):
        return is_chat(record) and has_speakers(record)
    request = record.get("request")
    is_pair = isinstance(request, dict) and bool(request.keys() & {"messages", "input", "contents"})
    return is_pair or is_response(record)


def read(log: Log, records: Sequence[tuple[int, Any]]) -> None:
    log.in_order, exchanges = False, []
    for line, record in records:
        with (place := Place(log, line, "a logged call")).reading():
            if isinstance(record, list):
                log.entries.append(Entry(line, log.name, *conversation(record, {}), is_whole=True))
            else:
                exchanges.append(_exchange(place, _as_pair(record)))
    add_exchanges(log, exchanges)


def _as_pair(record: dict[str, Any]) -> dict[str, Any]:
    """A stored Response has its request's settings. OpenAI lists its input apart from it."""
    if not is_response(record):
        return record
    given = first_of(record, "input", "input_items")
    if not (given := given.get("data") if isinstance(given, dict) else given):
        raise RecordError(
            "this Response has no input. Its input items belong under `input`, oldest first"
        )
    request = settings_of(record) | {"input": given, "model": record.get("model")}
    return {"request": request, "response": record}


def _exchange(place: Place, record: dict[str, Any]) -> Exchange:
    request, response = chat_request(record["request"]), record.get("response")
    is_error = has_failed(record) or (isinstance(response, dict) and has_failed(response))
    response = response.get("body", response) if isinstance(response, dict) else response
    reply = response if isinstance(response, dict) else {}
    answers: Sequence[Answer | None] = [None]
    if is_error or record.get("error") or reply.get("error"):
        answers = [FAILED]
    elif response is not None:
        answers = answers_of(place.log, response)
    others = {name: record[name] for name in record if name not in _READ}
    kept = None if "messages" in record["request"] else request.get("conversation")
    return Exchange(
        place,
        place.line,
        request,
        answers,
        columns_in(request.get("metadata"), record.get("metadata"), others),
        said=reply["output"] if isinstance(reply.get("output"), list) else (),
        id=str(reply.get("id") or ""),
        thread=str(kept["id"] if isinstance(kept, dict) else kept or ""),
        is_kept=bool(kept),
        days=date_of(reply),
        topic=topic_in(record, record.get("metadata"), request.get("metadata")),
    )


def answers_of(log: Log, response: Any) -> list[Answer]:
    """The answers in what an API returned. The log learns what its replies can show."""
    if isinstance(response, str):
        return [answer_in(response)]
    reply = response if isinstance(response, dict) else {}
    if "choices" in reply:
        answers = answers_in(reply)
    elif isinstance(reply.get("output"), list):
        answers = [response_in(reply)]
    elif answer := envelope_in(reply):
        answers = [answer]
    elif reply.keys() & {"content", "tool_calls"}:
        return [message_in(reply)]
    else:
        raise RecordError(
            "its response is no whole chat completion, Response, message or text, but has "
            + shape_of(response)
        )
    log.knows_ends = log.knows_calls = True
    return answers


def date_of(reply: Mapping[str, Any]) -> list[str]:
    seconds = first_of(reply, "created", "created_at")
    known = isinstance(seconds, int | float) and 10**9 < seconds < 10**10
    return [date.fromtimestamp(seconds).isoformat()] if known else []
