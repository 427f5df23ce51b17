"""Answers: from a saved source or the store if they are there, and otherwise from the models."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import date
from typing import Any

from raydist import keys
from raydist.dialogue import Answer, Question
from raydist.models.engine import Request
from raydist.run.plan import Plan
from raydist.run.tally import RunningTally
from raydist.run.workers import Workers
from raydist.store import Store

Reference = Answer | str
"""A saved answer itself, or the key of a generated one in the store."""


class Answering:
    """Gets each answer once, whichever labels, pairs and studies want it."""

    def __init__(self, plan: Plan, store: Store, tally: RunningTally, workers: Workers) -> None:
        self._plan, self._store, self._tally, self._workers = plan, store, tally, workers
        self._sources = plan.all_sources
        self._asked: dict[str, dict[Question, int]] = {label: {} for label in self._sources}
        self._found: dict[str, str] = {}

    def ensure(self, wanted: Iterable[tuple[str, Question, int]]) -> None:
        """Have each label give its question so many samples."""
        requests = []
        for label, question, count in wanted:
            if self._asked[label].get(question, 0) >= count:
                continue
            self._asked[label][question] = count
            for number, sample in enumerate(self._sources[label].samples(question, count)):
                if isinstance(sample, Request):
                    requests.append((label, sample))
                else:
                    self._tally.answer(label, f"{question.id} {number}", question, sample)
        self.generate(requests)

    def generate(self, requests: Iterable[tuple[str, Request]]) -> None:
        """Send those of the labels' requests whose answers are not in the store, and store them."""
        work: dict[str, dict[str, Request]] = defaultdict(dict)
        waiting: dict[str, list[tuple[str, Request]]] = defaultdict(list)
        for label, request in requests:
            if record := self._store.get("answer", key := self.key(label, request)):
                self._count(label, request, key, record, made=False)
            else:
                work[self._plan.live[label].model.identity][key] = request
                waiting[key].append((label, request))
        for batch in self._workers.generate(work) if work else ():
            records = {key: self._record(*waiting[key][0], batch[key]) for key in batch}
            self._store.put("answer", records)
            for key, record in records.items():
                for label, request in waiting[key]:
                    self._count(label, request, key, record, made=True)

    def key(self, label: str, request: Request) -> str:
        """The answer's key: that of the best asking that has one, or else of the first."""
        model = self._plan.live[label].model
        askings = (0,) if model.checkpoint else self._plan.askings
        first = keys.answer(model.identity, request, askings[0])
        if len(askings) > 1 and first not in self._found:
            each = (keys.answer(model.identity, request, asking) for asking in askings)
            self._found[first] = next(
                (key for key in each if self._store.get("answer", key)), first
            )
        return self._found.get(first, first)

    def references(
        self, label: str, question: Question, count: int | None = None
    ) -> list[Reference]:
        """A label's samples for a question: `count` at most, or all that the study has."""
        asked = count or self._asked[label].get(question, 0)
        samples = self._sources[label].samples(question, asked)[:count]
        return [self.key(label, s) if isinstance(s, Request) else s for s in samples]

    def read(self, references: Sequence[Reference]) -> list[Answer]:
        return [
            Answer.from_record(self._store.get("answer", each)) if isinstance(each, str) else each
            for each in references
        ]

    def _count(
        self, label: str, request: Request, key: str, record: Mapping[str, Any], *, made: bool
    ) -> None:
        self._tally.done += self._tally.generation(label, key, record, made=made)
        if not request.follow:
            self._tally.answer(label, key, request.question, Answer.from_record(record))

    def _record(self, label: str, request: Request, answer: Answer) -> dict[str, Any]:
        origin = {"model": self._plan.live[label].model.identity, "label": label}
        asked = {"question": request.question.text, "sample": request.sample}
        return origin | asked | {"day": date.today().isoformat()} | asdict(answer)
