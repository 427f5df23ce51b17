"""Logged chat completions: a `request` beside its `response`, or a list of messages on each line.

OpenAI's fine-tuning files, whose `messages` end with the answer, are read as tables are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from raydist.dialogue import FAILED, Answer, Question
from raydist.readers.chat import conversation, has_speakers, is_chat
from raydist.readers.log import Entry, Log, columns_in, topic_in
from raydist.readers.replies import RecordError, answer_in, choice_in, has_failed

_READ = ("request", "response", "error", "metadata")


def fits(record: Any) -> bool:
    if isinstance(record, list):
        return is_chat(record) and has_speakers(record)
    return isinstance(request := record.get("request"), dict) and bool(
        request.keys() & {"messages", "input"}
    )


def read(log: Log, records: Sequence[tuple[int, Any]]) -> None:
    log.in_order = False
    for line, record in records:
        with log.record(line, "a logged chat completion"):
            if isinstance(record, list):
                log.entries.append(Entry(line, log.name, *conversation(record, {})))
                continue
            request, response = record["request"], record.get("response")
            model = str(request.get("model") or log.name)
            topic = topic_in(record, record.get("metadata"), request.get("metadata"))
            question = replace(asked_in(request), topic=topic)
            answers: Sequence[Answer | None] = [None]
            is_error = has_failed(record) or (isinstance(response, dict) and has_failed(response))
            response = response.get("body", response) if isinstance(response, dict) else response
            if (
                is_error
                or record.get("error")
                or (isinstance(response, dict) and response.get("error"))
            ):
                answers = [FAILED]
            elif isinstance(response, dict) and "choices" in response:
                answers, log.knows_ends = answers_in(response), True
                log.days[model].update(date_of(response))
            elif isinstance(response, str):
                answers = [answer_in(response)]
            elif isinstance(response, dict) and response.keys() & {"content", "tool_calls"}:
                answers = [
                    choice_in({"message": response, "stop_reason": response.get("stop_reason")})
                ]
            elif response is not None:
                raise RecordError("its response is no whole chat completion, message or text")
            others = {name: record[name] for name in record if name not in _READ}
            own = columns_in(request.get("metadata"), record.get("metadata"), others)
            log.entries += [Entry(line, model, question, each, columns=own) for each in answers]
            log.sampled_with(model, request)


def asked_in(request: Mapping[str, Any]) -> Question:
    return conversation(request["messages"], request)[0]


def answers_in(completion: Mapping[str, Any]) -> list[Answer]:
    if not completion["choices"]:
        raise RecordError("its completion has no choices")
    return [choice_in(choice) for choice in completion["choices"]]


def date_of(completion: Mapping[str, Any]) -> list[str]:
    seconds = completion.get("created")
    known = isinstance(seconds, int) and 10**9 < seconds < 10**10
    return [date.fromtimestamp(seconds).isoformat()] if known else []  # type: ignore[arg-type]
