"""`Lab`: ask these sources these questions, measure the answers, and keep everything."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from raydist.analysis import notes
from raydist.analysis.answered import Exchange
from raydist.analysis.confirmation import distances
from raydist.dialogue import Answer, Question
from raydist.errors import DeadEndError, InputError, RunError
from raydist.results import Tally
from raydist.run.flow import Flow
from raydist.run.plan import Job, Plan
from raydist.run.progress import Progress, Status
from raydist.run.tally import RunningTally
from raydist.run.workers import Measurements, Workers
from raydist.store import Store
from raydist.store.scribe import Scribe
from raydist.store.transcript import row_record, save_transcript
from raydist.traits.base import Values

T = TypeVar("T")
_SECONDS_BETWEEN_SAVES = 60

Begun = Future[Measurements]


class Lab:
    """Does a study's jobs. Only what the store lacks goes to the workers.

    Its scribe is the store's only writer. Jobs that it has begun go on while the study does other
    things. No result depends on timing, as long as jobs are begun in an order that doesn't.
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
        self._scribe = Scribe(store)
        self._flow = flow = Flow(plan, self._scribe, self._tally, workers)
        self._answering, self._measuring = flow.answering, flow.measuring
        self.written = flow.written
        self._picked: dict[Question, None] = {}
        store.put("model", {id: model.info.model_dump() for id, model in plan.models.items()})

    def expect(self, jobs: Sequence[Job]) -> None:
        """Set the progress bar's end: `jobs` are all the work that remains."""
        cost = self.plan.cost(jobs)
        self._total = self._tally.done + cost.calls + cost.measured

    def stage(self, name: str) -> None:
        """Tell the user what comes next."""
        self._progress.stage(name, self._total)

    def begin(self, jobs: Sequence[Job], *, measure: bool = True) -> Begun:
        """Start having the jobs' questions written, if they need it, answered and measured."""
        if self.plan.picks:
            studied = (job for job in jobs if job.labels[0] in self.plan.sources)
            self._picked |= dict.fromkeys(q for job in studied for q in job.questions)
        return self.workers.background.start(self._flow.do(jobs, measure=measure))

    def finish(self, begun: Future[T]) -> T:
        """Wait, showing the progress. Jobs give each pair's distance on each question, in order."""
        self.workers.background.wait(begun.done, self._report)
        found = begun.result()
        self._report()
        self._scribe.then(self._save)
        return found

    def ask(self, jobs: Sequence[Job]) -> None:
        self.finish(self.begin(jobs, measure=False))

    def answer(self, jobs: Sequence[Job]) -> dict[Question, dict[str, list[Answer]]]:
        """Each source's samples for each of the jobs' questions."""
        self.ask(jobs)
        return {q: self._answers(q, job.labels) for job in jobs for q in job.questions}

    def measure(self, jobs: Sequence[Job]) -> Measurements:
        return self.finish(self.begin(jobs))

    def begin_baseline(self, jobs: Sequence[Job]) -> Callable[[], Measurements]:
        """Begin a study's first jobs, and return what finishes them.

        It waits for a text from each model, and raises if they give nothing worth paying more for.
        """
        begun, tally, live = self.begin(jobs), self._tally, self.plan.live

        def finish() -> Measurements:
            found = self.finish(begun)
            measured = sum(len(distances(each)) for each in found.values())
            if measured < (1 if self.plan.is_saved else 2):
                raise DeadEndError(notes.nothing_measured(self.tally()))
            heard = tally.with_text.union(*(pair for pair in found if distances(found[pair])))
            if mute := [m for m in self.plan.sources if m in live and m not in heard]:
                raise DeadEndError(notes.never_answered(self.tally(), mute))
            if label := refuser():
                raise InputError(
                    f"{label} refuses --temperature 0, so its sampling noise would count as a "
                    "difference. Add --samples 2. With this run's folder as --out, no answer is "
                    "lost."
                )
            return found

        def refuser() -> str | None:
            labels = self.plan.sources if self.plan.greedy else ()
            return next((label for label in labels if tally.dropped(label, "temperature")), None)

        def is_sound() -> bool:
            return all(label in tally.with_text for label in self.plan.sources) and not refuser()

        self.workers.background.wait(lambda: begun.done() or is_sound(), self._report)
        if not is_sound():
            finish()
        return finish

    def first_answers(self, question: Question) -> tuple[str, dict[str, str]]:
        """The text of a question that was asked, and each source's first answer that has any."""
        asked, count = self.written(question) or question, self.plan.samples
        answers = self._answers(question, list(self.plan.sources))
        firsts = {
            m: next((a.abridged().text for a in answers[m][:count] if a.text), "") for m in answers
        }
        return asked.in_brief, firsts

    def exchange(self, question: Question) -> Exchange:
        """A question that two sources were asked, with its text and the samples that count."""
        a, b = self._answers(question, list(self.plan.sources)).values()
        count = self.plan.samples
        a, b = ([answer.abridged() for answer in side[:count]] for side in (a, b))
        return Exchange(self.written(question) or question, a, b)

    def first_samples(self, question: Question) -> tuple[Question, dict[str, Answer]]:
        """A question with its text, and the first sample of each source that was asked it."""
        answers = self._answers(question, list(self.plan.sources))
        firsts = {m: a.abridged() for m in answers for a in answers[m][::-1] if not a.is_missing}
        return self.written(question) or question, firsts

    def blank_shares(self, questions: Sequence[Question]) -> dict[str, Values]:
        """Each source's share of blank answers to each question; NaN where it was not asked."""

        def share(label: str, question: Question) -> float:
            samples = self._answers(question, [label])[label][: self.plan.samples]
            blank = [not answer.text for answer in samples if not answer.is_missing]
            return fmean(blank) if blank else np.nan

        return {m: np.array([share(m, q) for q in questions]) for m in self.plan.sources}

    def recall(self, key: str) -> Any:
        """What a search stored with `remember`, or None."""
        return self._scribe.get("round", key)

    def remember(self, values: Mapping[str, Any]) -> None:
        self._scribe.put("round", values)
        self._scribe.then(self._save)

    def close(self) -> None:
        """Return once all is written."""
        self._scribe.flush()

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
            [m for m in plan.sources if m in plan.live and not plan.live[m].model.spec.limit],
            blanks_are_wrong=blanks_are_wrong,
        )
        said += [notes.NO_CLINICAL_ASSESSMENT] if plan.measure and plan.tree.about.clinical else []
        measure = plan.measure
        if measure and self._measuring:
            measure = self._measuring.languages.measure(measure)
            said += self._measuring.languages.notes + notes.runaways(self._tally.runaways)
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
        records, measuring, writing = [], self._measuring, self._flow.writing
        given = self._picked or self.plan.questions
        asked = filter(None, writing.written.values()) if writing else given
        for number, question in enumerate(asked, 1):
            samples = {m: self._answering.references(m, question) for m in self.plan.sources}
            answers = {label: each for label, each in samples.items() if each}
            listed = measuring.listed.get(question, {}) if measuring else {}
            pairs = [(*pair, distance) for pair, distance in listed.items()]
            named = replace(question, id=question.id or f"q{number}")
            records.append(row_record(named, answers, pairs))
        if not records:
            return None
        measure = measuring.in_store if measuring else None
        return save_transcript(self._store, self.plan.tree.nodes, records, measure)

    def _answers(self, question: Question, labels: Sequence[str]) -> dict[str, list[Answer]]:
        asked, answering = self.written(question) or question, self._answering
        return {label: answering.read(answering.references(label, asked)) for label in labels}

    def _report(self) -> None:
        """Show the progress, and save a long round in parts."""
        done = self._tally.done
        made = self._tally.made if self.plan.models else done
        self._progress.update(Status(done, made, *self.workers.activity))
        self.workers.metrics.progress(min(1, done / self._total) if self._total else 0)
        self._scribe.check()
        self._tally.room.check(self._progress)
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._saved_at = math.inf
            self._scribe.then(self._save_if_possible)

    def _save_if_possible(self) -> None:
        with suppress(RunError):  # An outage may pass, and the end of the round saves again.
            self._save()
        self._saved_at = time.monotonic()
