"""`Lab`: ask these sources these questions, measure the answers, and keep everything."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from raydist.analysis import notes
from raydist.analysis.answered import Exchange
from raydist.dialogue import Answer, Question
from raydist.errors import DeadEndError, InputError, RunError
from raydist.results import Tally
from raydist.run.answering import Answering
from raydist.run.measuring import Measurements, Measuring
from raydist.run.plan import Job, Plan
from raydist.run.progress import Progress, Status
from raydist.run.tally import RunningTally
from raydist.run.workers import Workers
from raydist.run.writing import Writing
from raydist.store import Store
from raydist.store.transcript import row_record, save_transcript
from raydist.traits.base import Values

_SECONDS_BETWEEN_SAVES = 60


class Lab:
    """Does a study's jobs. Only what the store lacks goes to the workers.

    It is the store's only writer. All of a call's questions are written first, in order, then
    answered, and then measured. So no result depends on timing, and models can be loaded in turn.
    """

    def __init__(
        self,
        plan: Plan,
        store: Store,
        workers: Workers,
        progress: Progress | None = None,
        save: Callable[[], None] = lambda: None,
    ) -> None:
        """`save` copies the store's new records to somewhere lasting."""
        self.plan, self.workers, self._store, self._save = plan, workers, store, save
        self._progress, self._total, self._saved_at = progress or Progress(), 0, time.monotonic()
        self._tally = RunningTally(plan, workers.metrics)
        shared = store, self._tally, workers
        self._writing = Writing(plan.writer, *shared) if plan.writer else None
        self._answering = Answering(plan, *shared)
        self._measuring = Measuring(plan, *shared, self._answering) if plan.distance else None
        self._picked: dict[Question, None] = {}
        workers.on_progress = self._report
        store.put("model", {id: model.info.model_dump() for id, model in plan.models.items()})

    def expect(self, jobs: Sequence[Job]) -> None:
        """Set the progress bar's end: `jobs` are all the work that remains."""
        cost = self.plan.cost(jobs)
        self._total = self._tally.done + cost.calls + cost.measured

    def stage(self, name: str) -> None:
        """Tell the user what comes next."""
        self._progress.stage(name, self._total)

    def ask(self, jobs: Sequence[Job]) -> None:
        """Have the jobs' questions written, if they need it, and answered."""
        if self._writing:
            self._writing.ensure(q for job in jobs for q in job.questions if not q.is_known)
        if self.plan.picks:
            studied = (job for job in jobs if job.labels[0] in self.plan.sources)
            self._picked |= dict.fromkeys(q for job in studied for q in job.questions)
        self._answering.ensure(
            (label, question, job.draws)
            for job in jobs
            for label in job.labels
            for question in filter(None, map(self.written, job.questions))
        )
        if self._measuring:
            self._measuring.ask_probabilities(jobs, self.written)
        self._report("")

    def answer(self, jobs: Sequence[Job]) -> dict[Question, dict[str, list[Answer]]]:
        """Each source's samples for each of the jobs' questions."""
        self.ask(jobs)
        self._save()
        return {q: self._answers(q, job.labels) for job in jobs for q in job.questions}

    def measure(self, jobs: Sequence[Job]) -> Measurements:
        """Each pair's distance on each of the jobs' questions, in their order."""
        assert self._measuring
        self.ask(jobs)
        found = self._measuring.measure(jobs, self.written)
        self._save()
        return found

    def measure_baseline(self, jobs: Sequence[Job]) -> Measurements:
        """A study's first `measure`. It raises if the models give nothing worth paying more for."""
        found, tally = self.measure(jobs), self.tally()
        measured = sum(m.distance is not None for each in found.values() for m in each.values())
        if measured < (1 if self.plan.is_saved else 2):
            raise DeadEndError(notes.nothing_measured(tally))
        for label, usage in tally.usage.items():
            if self.plan.greedy and label in self.plan.sources and "temperature" in usage.dropped:
                raise InputError(
                    f"{label} refuses --temperature 0, so its sampling noise would count as a "
                    "difference. Add --samples 2. With this run's folder as --out, no answer is "
                    "lost."
                )
        return found

    def written(self, question: Question) -> Question | None:
        """A question that was asked, with its text. None if the writer failed at it."""
        return (
            self._writing.written[question] if self._writing and not question.is_known else question
        )

    def first_answers(self, question: Question) -> tuple[str, dict[str, str]]:
        """The text of a question that was asked, and each source's first answer that has any."""
        asked, count = self.written(question) or question, self.plan.samples
        answers = self._answers(question, list(self.plan.sources))
        firsts = {m: next((a.text for a in answers[m][:count] if a.text), "") for m in answers}
        return asked.in_brief, firsts

    def exchange(self, question: Question) -> Exchange:
        """A question that two sources were asked, with its text and the samples that count."""
        a, b = self._answers(question, list(self.plan.sources)).values()
        count = self.plan.samples
        return Exchange(self.written(question) or question, a[:count], b[:count])

    def blank_shares(self, questions: Sequence[Question]) -> dict[str, Values]:
        """Each source's share of blank answers to each question; NaN where it was not asked."""

        def share(label: str, question: Question) -> float:
            samples = self._answers(question, [label])[label][: self.plan.samples]
            blank = [not answer.text for answer in samples if not answer.is_missing]
            return fmean(blank) if blank else np.nan

        return {m: np.array([share(m, q) for q in questions]) for m in self.plan.sources}

    def recall(self, key: str) -> Any:
        """What a search stored with `remember`, or None."""
        return self._store.get("round", key)

    def remember(self, values: Mapping[str, Any]) -> None:
        self._store.put("round", values)
        self._save()

    def tally(self) -> Tally:
        return self._tally.total()

    def result_fields(self, *, blanks_are_wrong: bool = False) -> dict[str, Any]:
        """The fields that every result has: its models, calls, blanks, and the notes on those."""
        plan, tally = self.plan, self.tally()
        names = {id: plan.tree.name(id) for ids in tally.unanswered_by_topic.values() for id in ids}
        said = notes.tally_notes(
            notes.without_missing(tally) if plan.joined else tally,
            names,
            plan.uncoupled,
            blanks_are_wrong=blanks_are_wrong,
        )
        said += [notes.NO_CLINICAL_ASSESSMENT] if plan.measure and plan.tree.about.clinical else []
        measure = plan.measure
        if measure and self._measuring:
            measure = self._measuring.languages.measure(measure)
            said += self._measuring.languages.notes
        return dict(tally) | {
            "models": [source.info for source in plan.sources.values()],
            "writer": plan.writer.model.info if plan.writer else None,
            "measure": measure,
            "topic_names": names,
            "joined": plan.joined,
            "notes": [*said, *plan.notes],
        }

    def save_transcript(self) -> str | None:
        """Store any questions with their answers and distances, and return the key."""
        records, measuring = [], self._measuring
        given = self._picked or self.plan.questions
        asked = filter(None, self._writing.written.values()) if self._writing else given
        for number, question in enumerate(asked, 1):
            samples = {m: self._answering.references(m, question) for m in self.plan.sources}
            answers = {label: each for label, each in samples.items() if each}
            listed = measuring.listed.get(question, {}) if measuring else {}
            distances = [(*pair, distance) for pair, distance in listed.items()]
            named = replace(question, id=question.id or f"q{number}")
            records.append(row_record(named, answers, distances))
        if not records:
            return None
        measure = measuring.in_store if measuring else None
        return save_transcript(self._store, self.plan.tree.nodes, records, measure)

    def _answers(self, question: Question, labels: Sequence[str]) -> dict[str, list[Answer]]:
        asked, answering = self.written(question) or question, self._answering
        return {label: answering.read(answering.references(label, asked)) for label in labels}

    def _report(self, activity: str) -> None:
        """Show the progress, and save a long round in parts."""
        done = self._tally.done
        self._progress.update(
            Status(done, self._tally.made if self.plan.models else done, activity)
        )
        self.workers.metrics.progress(min(1, done / self._total) if self._total else 0)
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            with suppress(RunError):  # An outage may pass, and the end of the round saves again.
                self._save()
            self._saved_at = time.monotonic()
