"""A question's way from the writer to the models and on to the scorers, with no wait for others."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from raydist.batching import batches
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.lab.answering import Answering
from raydist.lab.measuring import SCORING_BATCH, Measuring
from raydist.lab.tally import RunningTally
from raydist.lab.workers import Measurements, Workers
from raydist.lab.writing import Writing
from raydist.plan.plan import Job, Plan
from raydist.store.scribe import Scribe

# Enough to keep every scorer busy, and few enough to hold in memory.
_PARTS_AT_ONCE, _PAIRS_AT_ONCE = 128, 400_000
_MOST_ASKED_EARLY = 8
"""With more APIs than this, sending each draft alone costs more than waiting for the last one."""


class Pipeline:
    """Does jobs, several calls' at a time, on the workers' loop.

    A batch can move the last bit of a local model's logits, and of an embedding. So those batches
    are cut by the questions' places in their jobs, and never by what happens to be ready.
    """

    def __init__(self, plan: Plan, store: Scribe, tally: RunningTally, workers: Workers) -> None:
        self._plan, self._workers, shared = plan, workers, (store, tally, workers)
        self.writing = Writing(plan.writer, *shared) if plan.writer else None
        self.answering = Answering(plan, *shared)
        self.measuring = Measuring(plan, *shared, self.answering) if plan.distance else None
        self._early = {label for label, s in plan.live.items() if not s.model.checkpoint}
        if len(self._early) > _MOST_ASKED_EARLY:
            self._early.clear()
        in_a_part = max(SCORING_BATCH, len(plan.sources) ** 2 // 2)
        self._room = asyncio.Semaphore(max(2, min(_PARTS_AT_ONCE, _PAIRS_AT_ONCE // in_a_part)))

    def written(self, question: Question) -> Question | None:
        """A question that was asked, with its text. None if the writer failed at it."""
        return (
            self.writing.written[question] if self.writing and not question.is_known else question
        )

    async def do(self, jobs: Sequence[Job], *, measure: bool) -> Measurements:
        await self._write(jobs)
        keys = self.answering.send(wanted for job in jobs for wanted in self._wanted(job))
        if self.measuring and self._plan.needs_probabilities:
            await self._workers.finished(keys)
            keys = self.measuring.ask_probabilities(jobs, self.written)
        if self._plan.needs_probabilities or not measure:
            await self._workers.finished(keys)
        found: Measurements = defaultdict(dict)
        if not (measure and self.measuring):
            return {}
        for job in jobs:
            blank = dict.fromkeys(job.questions, Measurement(None))
            for pair in job.pairs:
                found[pair] |= blank
        await asyncio.gather(*(self._measure(part, found) for part in _parts(jobs)))
        self.measuring.finish(found, self.written)
        return dict(found)

    def has_begun(self, job: Job) -> bool:
        """Whether any of the job's requests is under way, or has ever been answered.

        This fixes the answers' keys, so that a trial's rejection is not taken for an earlier run's.
        """
        self.answering.live_keys(self._wanted(job))
        return self.answering.has_asked(self._wanted(job))

    async def _write(self, jobs: Sequence[Job]) -> None:
        if not self.writing:
            return
        jobs_of: dict[Question, list[Job]] = defaultdict(list)
        for job in jobs:
            for question in (question for question in job.questions if not question.is_known):
                jobs_of[question].append(job)

        def early(question: Question, written: Question) -> None:
            asked = ((label, job.draws) for job in jobs_of[question] for label in job.labels)
            self.answering.send_early((m, written, draws) for m, draws in asked if m in self._early)

        if jobs_of:
            await self.writing.ensure(jobs_of, early)

    async def _measure(self, part: Sequence[Job], found: Measurements) -> None:
        assert self.measuring
        wanted = (each for job in part for each in self._wanted(job))
        await self._workers.finished(self.answering.live_keys(wanted))
        async with self._room:
            await self.measuring.measure(part, self.written, found)

    def _wanted(self, job: Job) -> Iterator[tuple[str, Question, int]]:
        questions = [*filter(None, map(self.written, job.questions))]
        return ((label, question, job.draws) for label in job.labels for question in questions)


def _parts(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """The jobs, in parts of about a scorer's batch. Each is scored once its own answers are in."""
    part, size = list[Job](), 0
    for job in jobs:
        for questions in batches(job.questions, max(1, SCORING_BATCH // max(1, len(job.pairs)))):
            pairs = len(questions) * len(job.pairs)
            if part and (size + pairs > SCORING_BATCH or job.twice != part[0].twice):
                yield part
                part, size = [], 0
            part.append(replace(job, questions=questions))
            size += pairs
    if part:
        yield part
