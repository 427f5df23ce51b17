"""Answers: from a saved source or the store if they are there, and otherwise from the models."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from raydist.dialogue import REJECTED, Answer, Question
from raydist.lab.tally import RunningTally
from raydist.lab.workers import Workers
from raydist.models.model import Model
from raydist.models.request import Request
from raydist.plan import keys
from raydist.plan.plan import Plan
from raydist.plan.sources import SavedSource
from raydist.store.migrate import was_asked_amiss
from raydist.store.scribe import Scribe

Reference = Answer | str
"""A saved answer itself, or the key of a generated one in the store."""

_EARLY = "\0early"
"""The id of a question whose text is not settled."""


class Answering:
    """Gets each answer once, whichever labels, pairs and studies want it."""

    def __init__(self, plan: Plan, store: Scribe, tally: RunningTally, workers: Workers) -> None:
        self._plan, self._store, self._tally, self._workers = plan, store, tally, workers
        self._sources = plan.all_sources
        self._asked: dict[str, dict[Question, int]] = {label: {} for label in self._sources}
        self._keys: dict[str, dict[Question, Sequence[str]]] = defaultdict(dict)
        self._found: dict[str, str] = {}
        self._waiting: dict[str, list[tuple[str, Request]]] = defaultdict(list)

    def send(self, wanted: Iterable[tuple[str, Question, int]]) -> list[str]:
        """Ask for each (label, question, samples). Returns the keys of the answers to wait for."""
        requests = []
        for label, question, count in wanted:
            self._asked[label][question] = max(count, self._asked[label].get(question, 0))
            samples: Sequence[Answer | Request] = self._sources[label].samples(question, count)
            for number, sample in enumerate(samples):
                if isinstance(sample, Request):
                    requests.append((label, sample))
                else:
                    self._tally.answer(
                        label, f"{question.id} {question.span or number}", question, sample
                    )
        return self.generate(requests)

    def generate(self, requests: Iterable[tuple[str, Request]]) -> list[str]:
        """Send those of the labels' requests that the store lacks, and return their keys."""
        work: dict[str, dict[str, Request]] = defaultdict(dict)
        for label, request in requests:
            if record := self._store.get("answer", key := self.key(label, request)):
                self._count(label, request, key, record, made=False)
            else:
                work[self._plan.live[label].model.identity][key] = request
                self._waiting[key].append((label, request))
        for identity, own in work.items():
            self._workers.generate(identity, own, self._keep)
        return [key for own in work.values() for key in own]

    def send_early(self, wanted: Iterable[tuple[str, Question, int]]) -> None:
        """Start on answers to a draft that is not settled yet. A later `send` tallies them."""
        self.generate(
            (label, request)
            for label, question, count in wanted
            for request in self._plan.live[label].samples(replace(question, id=_EARLY), count)
        )

    def live_keys(self, wanted: Iterable[tuple[str, Question, int]]) -> list[str]:
        """The keys of the `wanted` answers that come from live models."""
        live = (each for each in wanted if each[0] in self._plan.live)
        return [str(key) for each in live for key in self.references(*each)]

    def has_asked(self, wanted: Iterable[tuple[str, Question, int]]) -> bool:
        """Whether any of these is under way, or has an outcome in the store from any asking."""
        each = (
            keys.answer(source.model.identity, request, asking)
            for label, question, count in wanted
            if (source := self._plan.live.get(label))
            for request in source.samples(question, count)
            for asking in ((0,) if source.model.checkpoint else self._plan.askings)
        )
        return any(key in self._waiting or self._store.get("answer", key) for key in each)

    def key(self, label: str, request: Request) -> str:
        """The answer's key: under the newest `--fresh` that has it, or else the current one."""
        model = self._plan.live[label].model
        if model.checkpoint:
            return keys.answer(model.identity, request, 0)
        newest, *older = self._plan.askings
        if (first := keys.answer(model.identity, request, newest)) not in self._found:
            each = [first, *(keys.answer(model.identity, request, asking) for asking in older)]
            each = [self._standing(key, request, model) for key in each]
            stored = (key for key in each if older and self._store.get("answer", key))
            self._found[first] = next(stored, each[0])
        return self._found[first]

    def _standing(self, key: str, request: Request, model: Model) -> str:
        """The first key, from this one on, that holds nothing which is to be asked again."""
        while not model.spec.function and (record := self._store.get("answer", key)):
            is_open = record["unanswered"] == REJECTED and record.get("complaint")
            is_open = is_open and not self._store.get("round", keys.rejection(key))
            if not (is_open or was_asked_amiss(record, request.question)):
                break
            key = keys.asked_again(key)
        return key

    def references(
        self, label: str, question: Question, count: int | None = None
    ) -> list[Reference]:
        """A label's samples for a question: `count` at most, or all that the study has."""
        asked = count or self._asked[label].get(question, 0)
        if isinstance(source := self._sources[label], SavedSource):
            return [*source.samples(question)[:count]]
        if len(known := self._keys[label].get(question, ())) < asked:
            requests = source.samples(question, asked)
            known = self._keys[label][question] = [self.key(label, each) for each in requests]
        return [*known[:asked]]

    def read(self, references: Sequence[Reference]) -> list[Answer]:
        return [
            Answer.from_record(self._store.get("answer", each)) if isinstance(each, str) else each
            for each in references
        ]

    def to_measure(self, references: Sequence[Reference]) -> list[Answer]:
        return [answer.abridged() for answer in self.read(references)]

    def _keep(self, answers: Mapping[str, Answer]) -> None:
        records = {key: self._record(*self._waiting[key][0], answers[key]) for key in answers}
        self._store.put("answer", records)
        for key, record in records.items():
            for label, request in self._waiting.pop(key):
                self._count(label, request, key, record, made=True)

    def _count(
        self, label: str, request: Request, key: str, record: Mapping[str, Any], *, made: bool
    ) -> None:
        if self._tally.generation(label, key, record, made=made):
            self._tally.done += 1
            self._tally.rejections.note(label, key, request.question, record)
        if record["text"]:
            self._tally.with_text.add(label)
        if not (request.follow or request.question.id == _EARLY):
            self._tally.answer(label, key, request.question, Answer.from_record(record))

    def _record(self, label: str, request: Request, answer: Answer) -> dict[str, Any]:
        origin = {"model": self._plan.live[label].model.identity, "label": label}
        asked = {"question": request.question.text, "sample": request.sample}
        return origin | asked | {"day": date.today().isoformat()} | vars(answer)
