"""A log's model calls as entries, each with its whole input and the name of its thread.

An API that keeps a conversation's state is sent only what is new, so such a call gets its earlier
turns from the call before it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from raydist.cases import Columns
from raydist.dialogue import FAILED, Answer, Message, Question, without_system
from raydist.readers.chat import messages_in, options_in, question_of, system_in
from raydist.readers.log import Entry, Log
from raydist.readers.replies import RecordError

_DATE = re.compile(r"-[\d-]{4,10}$")


class Place(NamedTuple):
    """Where a record is, for its error messages. A folder's calls come from several files."""

    log: Log
    line: int
    kind: str
    span: str = ""

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.log.record(self.line, f"{self.kind} {self.span}".strip()):
            try:
                yield
            except RecordError as error:
                where = f"in the span {self.span}, " if self.span else ""
                raise RecordError(f"{where}{error}") from None


@dataclass(eq=False)
class Exchange:
    """One call of a model."""

    place: Place
    number: int
    """Its entries' line, which no other call shares."""
    request: Mapping[str, Any]
    """As `chat_request` gives it."""
    answers: Sequence[Answer | None]
    columns: Columns
    said: Sequence[Any] = ()
    """The turns of its reply, for a later call that does not repeat them."""
    id: str = ""
    """Its reply's, by which a later call may name it as its `previous_response_id`."""
    thread: str = ""
    is_kept: bool = False
    """Its provider keeps the thread's turns, as the Responses API does for a `conversation`."""
    is_whole: bool = False
    """As for an `Entry`."""
    days: Sequence[str] = ()
    topic: str | None = None
    messages: tuple[Message, ...] = field(init=False, default=())


def add_exchanges(log: Log, exchanges: Sequence[Exchange]) -> None:
    """Add an entry for each answer. The exchanges come in the order of time, where it is known."""
    ordered, earlier = _in_order(exchanges)
    latest: dict[str, Exchange] = {}
    for each in ordered:
        if before := earlier.get(each):
            each.thread = before.thread = before.thread or before.id
        with each.place.reading():
            each.messages = _whole_input(each, before, latest.get(each.thread))
        if each.thread and FAILED not in each.answers:
            latest[each.thread] = each
    models = _models(ordered)
    for each in ordered:
        model = str(
            (models.get(each.thread) if each.thread else each.request.get("model")) or log.name
        )
        with each.place.reading():
            question = _question(each)
            log.sampled_with(model, each.request)
        question = replace(question, topic=each.topic)
        entry = Entry(each.number, model, question, None, columns=each.columns)
        entry = entry._replace(thread=each.thread, is_whole=each.is_whole)
        log.entries += [entry._replace(answer=answer) for answer in each.answers]
        log.days[model].update(each.days)
    if cut := sum(bool(e.request.get("previous_response_id")) for e in ordered if e not in earlier):
        log.note(
            f"Warning: {log.path.name} lacks the previous_response_id of {cut} of its calls, so "
            "those are read without their earlier turns."
        )


def _in_order(exchanges: Sequence[Exchange]) -> tuple[list[Exchange], dict[Exchange, Exchange]]:
    """The exchanges with each after the one that it continues, and that one for each."""
    by_id = {each.id: each for each in exchanges if each.id}
    named = ((each, str(each.request.get("previous_response_id"))) for each in exchanges)
    earlier = {each: by_id[id] for each, id in named if id in by_id}
    done: dict[Exchange, None] = {}
    for each in exchanges:
        waiting: dict[Exchange, None] = {}
        at: Exchange | None = each
        while at and at not in done:
            if at in waiting:
                with at.place.reading():
                    raise RecordError("its previous_response_id leads back to itself")
            waiting[at], at = None, earlier.get(at)
        done.update(dict.fromkeys(reversed(waiting)))
    return list(done), earlier


def _whole_input(
    exchange: Exchange, named: Exchange | None, latest: Exchange | None
) -> tuple[Message, ...]:
    """A call's messages, after those of the call that it names or that it plainly goes on from."""
    own = messages_in(exchange.request["messages"])
    new = without_system(own)
    goes_on = exchange.is_kept or (
        latest and new and not _has_user(new) and _has_user(latest.messages)
    )
    if not (before := named or (latest if goes_on else None)):
        return _without_prefill(own)
    system = own[: len(own) - len(new)]
    if before.said and not (new and new[0].role == "assistant"):
        # With a turn after it, a reply keeps the results of the tools that its provider ran.
        reply = messages_in([*before.said, {"role": "user", "content": ""}])[:-1]
        new = (*reply, *new)
    history = without_system(before.messages) if system else before.messages
    return _without_prefill((*system, *history, *new))


def _question(exchange: Exchange) -> Question:
    """Inside a thread, a call in which the user says nothing gets an empty turn of the user's.

    An agent may have its task in a system prompt alone, and what it then does must be seen.
    """
    messages, system = exchange.messages, system_in(exchange.request)
    question = question_of(messages, system, options := options_in(exchange.request))
    if question.is_known or not exchange.thread:
        return question
    after = without_system(messages)
    history = messages[: len(messages) - len(after)] or (system or Message("system", ""),)
    has_calls = any(answer.calls for answer in exchange.answers if answer)
    if not (has_calls or any(message.content for message in (*history, *after))):
        return question
    return Question(
        history=history, after=tuple(m for m in after if m.role != "user"), options=options
    )


def _has_user(messages: Sequence[Message]) -> bool:
    return any(message.role == "user" for message in messages)


def _without_prefill(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """A question never ends with the assistant's turn."""
    end = len(messages)
    while end and messages[end - 1].role == "assistant":
        end -= 1
    return messages[:end]


def _models(exchanges: Sequence[Exchange]) -> dict[str, str]:
    """For each thread, the requested model that it stands for, of any several that it called.

    That is one which usually makes a thread's last call, and so is no helper; and of those, the
    one in the most threads.

    Some tools name a model by its reply, with a date. A thread in which all calls failed lacks
    that date, or any name, and goes to the one model that fits it.
    """
    answered, failed = (defaultdict[str, Counter[str]](Counter) for _ in range(2))
    for each in (each for each in exchanges if each.thread):
        counts = failed if FAILED in each.answers else answered
        counts[each.thread].update(filter(None, [str(each.request.get("model") or "")]))
    named = (
        e for e in exchanges if e.thread and e.request.get("model") and FAILED not in e.answers
    )
    closing = Counter({each.thread: str(each.request["model"]) for each in named}.values())
    spread = Counter(model for own in answered.values() for model in own)
    models = {
        thread: max(own, key=lambda m: (closing[m] > spread[m] / 2, spread[m], own[m]))
        for thread, own in answered.items()
        if own
    }
    dated = defaultdict(set)
    for model in set(models.values()):
        for name in ("", model, _DATE.sub("", model)):
            dated[name].add(model)
    for thread in failed.keys() - answered.keys():
        name = next(iter(failed[thread]), "")
        models[thread] = min(dated[name]) if len(dated[name]) == 1 else name
    return models
