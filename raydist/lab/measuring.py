"""Distances: from the store if they are there, and otherwise from the scorers."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import count, takewhile
from typing import Any, NamedTuple

from raydist.batching import batches
from raydist.cases import Pair
from raydist.dialogue import MISSING, Answer, Question
from raydist.distances import DistanceSpec
from raydist.distances.base import AnswerPair
from raydist.distances.encoders import Encoders
from raydist.distances.estimators import Measurement, Scoring, known_distances
from raydist.distances.languages import Languages
from raydist.lab.answering import Answering, Reference
from raydist.lab.tally import RunningTally
from raydist.lab.workers import Measurements, Workers
from raydist.models.request import Request
from raydist.plan import keys
from raydist.plan.plan import Job, Plan
from raydist.store.scribe import Scribe
from raydist.store.sheets import Sides, entries, sheet_of

Written = Callable[[Question], Question | None]
"""Gives a question with its text, or None if the writer failed at it."""

SCORING_BATCH = 64
_PAIRS_BETWEEN_CHECKS = 2000
_MOST_SAMPLES = 20
_CHARACTERS_FOR_NLI = 8000


class DistanceCache:
    """The stored distances of one question, which may be on several sheets."""

    def __init__(
        self,
        store: Scribe,
        spec: DistanceSpec,
        scoring: Scoring,
        question: Question,
        encoders: Encoders | None,
    ) -> None:
        self._store, self._spec, self._scoring = store, spec, scoring
        self._others = [model.revision for model in encoders or () if model]
        self._key = keys.sheets(spec, scoring, question, self._others)
        self._known = dict(entry for sheet in self._sheets() for entry in entries(sheet))

    def get(self, sides: Sides) -> Measurement | None:
        if not (fields := self._known.get(sides)):
            return None
        return Measurement.from_record(dict(zip(Measurement._fields, fields, strict=False)))

    def add(self, measurements: Mapping[Sides, Measurement]) -> None:
        sheet = sheet_of(keys.measure(self._spec, self._scoring), measurements)
        self._store.put("sheet", {keys.sheet(self._key, len(self._sheets())): sheet})

    def _sheets(self) -> list[Any]:
        each = (self._store.get("sheet", keys.sheet(self._key, number)) for number in count())
        return [*takewhile(bool, each)]


class _Unmeasured(NamedTuple):
    pair: Pair
    question: Question
    answers: AnswerPair
    sides: Sides
    stored: DistanceCache | None
    """None where it is kept in the transcript alone: between saved answers, or by a function."""


class Measuring:
    """Turns pairs of sources' answers into each question's distance."""

    def __init__(
        self, plan: Plan, store: Scribe, tally: RunningTally, workers: Workers, answers: Answering
    ) -> None:
        assert plan.distance
        self._plan, self._store, self._tally, self._workers = plan, store, tally, workers
        self._spec, self._answers = plan.distance, answers
        self.due, self.scored = 0, 0
        """The distances that have gone to the scorers so far, and those that have come back."""
        self.languages, self._unchecked = Languages(self._spec), 0
        measure = keys.measure(self._spec, plan.scoring())
        self.in_store = measure if plan.is_live and not self._spec.function else None
        """Marks the stored distances, if a transcript can point to those."""
        self.listed: dict[Question, dict[Pair, float]] = defaultdict(dict)
        """Otherwise, the distances for the transcript to hold."""

    def ask_probabilities(self, jobs: Sequence[Job], written: Written) -> list[str]:
        """If the distance needs it, have each model give its probabilities for the other's text."""
        requests = []
        for job in jobs:
            if not (pairs := list(filter(self._plan.reads_each_other, job.pairs))):
                continue
            for question in filter(None, map(written, job.questions)):
                _, answers = self._samples(job, question)
                for pair in pairs:
                    for both in self._crossed(pair, question, answers):
                        sides = zip(reversed(pair), both, strict=True)
                        requests += [(label, r) for label, r in sides if isinstance(r, Request)]
        return self._answers.generate(requests)

    async def measure(self, jobs: Sequence[Job], written: Written, found: Measurements) -> None:
        """Put in `found` each pair's distance on the jobs' questions, which must be answered."""
        scoring = self._plan.scoring(jobs[0].twice)
        rest = [each for job in jobs for each in self._look_up(job, written, scoring, found)]
        self._unchecked += len(rest)
        if self._unchecked > _PAIRS_BETWEEN_CHECKS:
            self._unchecked = 0
            self.languages.check()

        async def score(some: Sequence[_Unmeasured]) -> None:
            pairs = [each.answers for each in some]
            self._keep(some, await self._workers.score(pairs, scoring), found)

        self.due += len(rest)
        # One scorer gets all pairs on a question, and embeds each answer once. NLI goes by pairs.
        size = max(SCORING_BATCH, len(jobs[0].pairs))
        cut = _by_length(rest) if self._spec.kind.needs_nli else batches(rest, size)
        await asyncio.gather(*map(score, cut))

    def finish(self, found: Measurements, written: Written) -> None:
        """Check the answers' languages, and keep the distances that only a transcript holds."""
        self.languages.check()
        for pair, measured in () if self.in_store else found.items():
            for question, distance in known_distances(measured).items():
                self.listed[written(question) or question][pair] = distance

    def _look_up(
        self, job: Job, written: Written, scoring: Scoring, found: Measurements
    ) -> Iterator[_Unmeasured]:
        """Put stored distances in `found`, and yield the rest."""
        live = self._plan.live if not self._spec.function else {}
        for question in job.questions:
            if not (asked := written(question)):
                continue
            references, answers = self._samples(job, asked)
            names = {m: tuple(map(_named, references[m])) if live else () for m in job.labels}
            texts = {m: [a.text for a in answers[m] if a.text] for m in job.labels}
            stored_by = cache(partial(DistanceCache, self._store, self._spec, scoring, asked))
            for (a, b), encoders in self.languages.choose(asked.text, texts, job.pairs):
                sides = names[a], names[b]
                stored = stored_by(encoders) if a in live or b in live else None
                if stored and (known := stored.get(sides)):
                    found[a, b][question] = known
                    continue
                crossed = [
                    (self._read(b, along_a), self._read(a, along_b))
                    for along_a, along_b in self._crossed((a, b), asked, answers)
                ]
                both = AnswerPair(answers[a], answers[b], crossed, encoders)
                yield _Unmeasured((a, b), question, both, sides, stored)

    def _keep(
        self, batch: Sequence[_Unmeasured], measurements: Sequence[Measurement], found: Measurements
    ) -> None:
        self.scored += len(batch)
        sheets: dict[DistanceCache, dict[Sides, Measurement]] = defaultdict(dict)
        for each, measurement in zip(batch, measurements, strict=True):
            found[each.pair][each.question] = measurement
            if each.stored:
                sheets[each.stored][each.sides] = measurement
            elif self._plan.live.keys().isdisjoint(each.pair):
                self._tally.done += 1
        for stored, sheet in sheets.items():
            stored.add(sheet)

    def _samples(
        self, job: Job, question: Question
    ) -> tuple[dict[str, list[Reference]], dict[str, list[Answer]]]:
        references = {m: self._answers.references(m, question, job.draws) for m in job.labels}
        references |= {m: _few(references[m]) for m in references.keys() - self._plan.live.keys()}
        return references, {m: self._answers.to_measure(references[m]) for m in job.labels}

    def _crossed(
        self, pair: Pair, question: Question, answers: Mapping[str, Sequence[Answer]]
    ) -> Iterator[tuple[Answer | Request, Answer | Request]]:
        """For each sample, what gives b's probabilities along a's answer, and a's along b's."""
        if not self._plan.needs_probabilities:
            return
        first, second = (self._plan.live[label] for label in pair)
        for n in range(self._plan.samples):
            a, b = (answers[label][n] for label in pair)
            if a.unanswered or b.unanswered:
                yield MISSING, MISSING
            elif not self._plan.reads_each_other(pair):
                yield a, b
            elif list(a.pieces) == list(b.pieces):
                yield b, a
            else:
                yield second.request(question, n, a.pieces), first.request(question, n, b.pieces)

    def _read(self, label: str, given: Answer | Request) -> Answer:
        reference = self._answers.key(label, given) if isinstance(given, Request) else given
        return self._answers.read([reference])[0]


def _by_length(pairs: Sequence[_Unmeasured]) -> Iterator[list[_Unmeasured]]:
    """Batches that an NLI model reads in a few seconds, so that the progress keeps moving."""
    batch, length = list[_Unmeasured](), 0
    for each in pairs:
        batch.append(each)
        a, b, *_ = each.answers
        length += sum(len(answer.text) for answer in (*a, *b)) * (len(a) + len(b) - 1)
        if length >= _CHARACTERS_FOR_NLI:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def _few(samples: list[Reference]) -> list[Reference]:
    """A distance takes all pairs of samples, so of very many it takes the first and random ones."""
    if len(samples) <= _MOST_SAMPLES:
        return samples
    picks = random.Random(len(samples)).sample(range(1, len(samples)), _MOST_SAMPLES - 1)
    return [samples[at] for at in [0, *sorted(picks)]]


def _named(reference: Reference) -> str:
    return reference if isinstance(reference, str) else keys.saved_answer(reference.text)
