"""`Lab`: ask these sources these questions, measure the answers, and keep everything."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from raydist.cases import Case, Episode, Pair
from raydist.dialogue import Answer, Question
from raydist.distances.estimators import Measurement
from raydist.errors import RunError
from raydist.evidence.table import Evidence
from raydist.lab.pipeline import Pipeline
from raydist.lab.tally import RunningTally
from raydist.lab.workers import ByQuestion, Measurements, Workers
from raydist.plan.plan import Job, Plan
from raydist.plan.sources import LiveSource, SavedSource
from raydist.progress import Progress, Status
from raydist.store import Store
from raydist.store.scribe import Scribe
from raydist.store.transcript import case_record, save_transcript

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
        self.tally = RunningTally(plan, workers.metrics)
        self._scribe = Scribe(store)
        self._pipeline = pipeline = Pipeline(plan, self._scribe, self.tally, workers)
        self._answering, self._measuring = pipeline.answering, pipeline.measuring
        self.written = pipeline.written
        self.tree = plan.tree
        """The plan's topics, under the names that a namer may since have given them."""
        self.languages = pipeline.measuring.languages if pipeline.measuring else None
        self.asked: dict[Question, None] = {}
        """The questions that the models under study have been given, in order."""
        self._columns = {case.question.id: case.columns for case in plan.cases}
        store.put("model", {id: model.info.model_dump() for id, model in plan.models.items()})

    def expect(self, jobs: Sequence[Job]) -> None:
        """Set the progress bar's end: `jobs` are all the work that remains."""
        cost = self.plan.cost(jobs)
        self._total = self.tally.done + cost.calls + cost.measured

    def stage(self, name: str) -> None:
        """Tell the user what comes next."""
        self._progress.stage(name, self._total)

    def begin(self, jobs: Sequence[Job], *, measure: bool = True) -> Begun:
        """Start having the jobs' questions written, if they need it, answered and measured."""
        studied = (job for job in jobs if self.plan.sources.keys() & job.labels)
        self.asked |= dict.fromkeys(question for job in studied for question in job.questions)
        return self.workers.background.start(self._pipeline.do(jobs, measure=measure))

    def wait(self, until: Callable[[], bool]) -> None:
        """Let the jobs that are under way go on, showing their progress, until something holds."""
        self.workers.background.wait(until, self._report)

    def finish(self, begun: Future[T]) -> T:
        """Wait, showing the progress. Jobs give each pair's distance on each question, in order."""
        self.wait(begun.done)
        found = begun.result()
        self._report()
        self._scribe.then(self._save)
        return found

    def ask(self, jobs: Sequence[Job]) -> None:
        self.finish(self.begin(jobs, measure=False))

    def measure(self, jobs: Sequence[Job]) -> Measurements:
        return self.finish(self.begin(jobs))

    def replies(self, source: LiveSource, prompts: Sequence[str]) -> list[Answer]:
        """The reply of a judge, a namer or an explainer to each of some prompts."""
        label, questions = source.model.label, [*map(Question, prompts)]
        self.ask([Job([label], questions)])
        return [self._answering.read(self._answering.references(label, q))[0] for q in questions]

    def evidence(
        self, questions: Sequence[Question], measured: Mapping[Pair, ByQuestion] | None = None
    ) -> Evidence:
        """The table of some questions that were asked, in that order, with their distances."""
        by_question: dict[Question, dict[Pair, Measurement]] = {q: {} for q in questions}
        for pair, own in (measured or {}).items():
            for question, measurement in own.items():
                by_question[question][pair] = measurement
        cases = [self._case(question) for question in questions]
        episodes = [
            {label: [*map(self._read, own)] for label, own in self._episodes(case).items()}
            for case in cases
        ]
        measurements = [by_question[question] for question in questions]
        labels = list(self.plan.sources)
        return Evidence(self.tree, labels, cases, episodes, measurements, self.plan.counted_samples)

    def save_transcript(self, evidence: Evidence | None = None) -> str | None:
        """Store all of the study's cases, with the traits in `evidence`, and return the key.

        The plan's other traits are only named, and are measured when the table is opened.
        """
        writing, measuring = self._pipeline.writing, self._measuring
        asked = (
            self.asked if self.plan.picks else filter(self.asked.__contains__, self.plan.questions)
        )
        cases = [*map(self._case, filter(None, writing.written.values()) if writing else asked)]
        if not cases:
            return None
        episodes, listed = [*map(self._episodes, cases)], measuring.listed if measuring else {}
        records = [
            case_record(case, own, listed.get(case.question, {}))
            for case, own in zip(cases, episodes, strict=True)
        ]
        traits: dict[str, list[float | None] | None] = dict.fromkeys(self.plan.traits)
        if evidence:
            rows = [
                (case.question.id, label, sample)
                for case, own in zip(cases, episodes, strict=True)
                for label in own
                for sample in range(len(own[label]))
            ]
            traits |= evidence.traits_on(rows)
        self._scribe.flush()
        measure = measuring.in_store if measuring else None
        return save_transcript(self._store, self.tree.nodes, records, traits, measure)

    def _case(self, question: Question) -> Case:
        return Case(self.written(question) or question, self._columns.get(question.id, {}))

    def _episodes(self, case: Case) -> dict[str, Sequence[Episode | str]]:
        """The episodes of each source that has any. A generated one is its key in the store."""
        found: dict[str, Sequence[Episode | str]] = {}
        for label, source in self.plan.sources.items():
            if isinstance(source, SavedSource):
                found[label] = source.episodes(case.question)
            elif references := self._answering.references(label, case.question):
                found[label] = [*map(str, references)]
        return found

    def _read(self, episode: Episode | str) -> Episode:
        return Episode((*self._answering.read([episode]),)) if isinstance(episode, str) else episode

    def recall(self, key: str) -> Any:
        """What a search stored with `remember`, or None."""
        return self._scribe.get("round", key)

    def remember(self, values: Mapping[str, Any]) -> None:
        self._scribe.put("round", values)
        self._scribe.then(self._save)

    def close(self) -> None:
        """Return once all is written."""
        self._scribe.flush()

    def _report(self) -> None:
        """Show the progress, and save a long round in parts."""
        done = self.tally.done
        made = self.tally.made if self.plan.models else done
        self._progress.update(Status(done, made, *self.workers.activity))
        self.workers.metrics.progress(min(1, done / self._total) if self._total else 0)
        self._scribe.check()
        self.tally.token_limits.check(self._progress)
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._saved_at = math.inf
            self._scribe.then(self._save_if_possible)

    def _save_if_possible(self) -> None:
        with suppress(RunError):  # An outage may pass, and the end of the round saves again.
            self._save()
        self._saved_at = time.monotonic()
