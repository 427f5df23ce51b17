"""`Lab`: ask these sources these questions, measure the answers, and keep everything."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar, cast

from raydist.cases import Case, Episode, Episodes, Pair
from raydist.dialogue import Answer, Question
from raydist.distances.estimators import Measurement, known_distances
from raydist.errors import RunError
from raydist.evidence.table import Evidence
from raydist.lab.handover import Handover, Records
from raydist.lab.pipeline import Pipeline
from raydist.lab.replaying import by_case, stepwise
from raydist.lab.tally import RunningTally
from raydist.lab.workers import ByQuestion, Measurements, Workers
from raydist.models.checkpoint import Checkpoint
from raydist.plan import keys
from raydist.plan.plan import Job, Plan
from raydist.plan.replay import Replay
from raydist.plan.sources import LiveSource, SavedSource
from raydist.progress import Progress, Status
from raydist.readers.endings import with_blank_endings
from raydist.store import Store
from raydist.store.records import Kind
from raydist.store.scribe import Scribe
from raydist.store.transcript import Generated, Traits, case_record, save_transcript
from raydist.traits import COSTS

T = TypeVar("T")
_SECONDS_BETWEEN_SAVES = 60
_ENOUGH_TO_BLAME = 20
"""The replies from which, before a study's end, it can be told that a server rejects most."""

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
        self.shown: Evidence | None = None
        """What the transcript holds, where that is at hand and need not be read back."""
        self._parts: dict[Question, list[list[Question]]] = {}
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
        if not (self._enter(jobs) and self.plan.replay):
            return self.workers.background.start(self._pipeline.do(jobs, measure=measure))
        steps = self._pipeline.do([stepwise(job, self._parts) for job in jobs], measure=measure)
        return self.workers.background.start(by_case(steps, jobs, self._parts))

    def hand_over(self, job: Job, *, measure: bool) -> Future[Handover | None]:
        """Start having a job's questions written, for a trial to do the rest.

        It gives None if any of the job's answers is stored or under way, since a trial would pay
        for that again.
        """

        async def prepare() -> Handover | None:
            if writing := self._pipeline.writing:
                await writing.ensure(job.questions, early=lambda *_: None)
            parts = {
                question: self._parts.get(question) or [[*filter(None, [self.written(question)])]]
                for question in job.questions
            }
            if self._pipeline.has_begun(stepwise(job, parts)):
                return None
            return Handover.of(self.plan, job, parts, measure=measure)

        self._enter([job])
        return self.workers.background.start(prepare())

    def keep(self, records: Records) -> None:
        """Store what a trial has made. `begin` then finds it, and counts its answers as paid."""

        def put() -> None:
            new: dict[Any, dict[str, Any]] = defaultdict(dict)
            for kind, key, value in records.rows:
                if self._scribe.get(cast(Kind, kind), key) is None:
                    new[kind][key] = json.loads(value)
            for kind, values in new.items():
                self._scribe.put(kind, values)
            self.tally.from_trials.update(new["answer"])

        self.workers.background.soon(put)

    def _enter(self, jobs: Sequence[Job]) -> bool:
        """Add the jobs' cases to those that the study has asked. Returns whether they have any."""
        studied = (job for job in jobs if self.plan.sources.keys() & job.labels)
        cases = [question for job in studied for question in job.questions if not question.span]
        self.asked |= dict.fromkeys(cases)
        if self.plan.replay and cases:
            self._divide(self.plan.replay, cases)
        return bool(cases)

    def _divide(self, replay: Replay, cases: Sequence[Question]) -> None:
        """Settle the parts in which to ask each case. A function's first reply decides them."""
        (label,) = self.plan.sources.keys() & self.plan.live.keys()
        firsts: Sequence[Episode | None] = [None] * len(cases)
        if self.plan.live[label].model.spec.function:
            self.ask([Job([label], openings := [*map(replay.opening, cases)])])
            firsts = [Episode.of(self._first_answer(label, opening)) for opening in openings]
        self._parts |= {q: replay.parts(q, first) for q, first in zip(cases, firsts, strict=True)}

    def first_part(self, question: Question) -> Question:
        """What a live model was asked first for a case. Outside a replay, that is all of it."""
        return self._parts[question][0][0] if question in self._parts else question

    def _first_answer(self, label: str, question: Question) -> Answer:
        return self._answering.read(self._answering.references(label, question, 1))[0]

    def wait(self, until: Callable[[], bool]) -> None:
        """Let the jobs that are under way go on, showing their progress, until something holds."""
        self.workers.background.wait(until, self._report)

    def finish(self, begun: Future[T]) -> T:
        """Wait, showing the progress. Jobs give each pair's distance on each question, in order."""
        self.wait(begun.done)
        found = begun.result()
        self._report()
        self.tally.rejections.check(_ENOUGH_TO_BLAME)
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
        return [self._first_answer(label, question) for question in questions]

    def embed(self, embedder: Checkpoint, work: Callable[..., T], *arguments: object) -> T:
        """The result of a function of an embedder and some `arguments`, run on a scorer."""
        begun = self.workers.background.start(self.workers.embed(embedder, work, *arguments))
        self.wait(begun.done)
        return begun.result()

    def evidence(
        self, questions: Sequence[Question], measured: Mapping[Pair, ByQuestion] | None = None
    ) -> Evidence:
        """The table of some questions that were asked, in that order, with their distances."""
        by_question: dict[Question, dict[Pair, Measurement]] = {q: {} for q in questions}
        for pair, own in (measured or {}).items():
            for question, measurement in own.items():
                by_question[question][pair] = measurement
        cases = [self._case(question) for question in questions]
        episodes: Sequence[Episodes] = [*map(self._read, cases)]
        if any(model.spec.function for model in self.plan.models.values()):
            episodes = with_blank_endings(episodes)
        measurements = [by_question[question] for question in questions]
        labels, counted = [*self.plan.sources], self.plan.counted_samples
        taken = self.plan.own_traits
        return Evidence(self.tree, labels, cases, episodes, measurements, counted, taken)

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
        if evidence and self.plan.replay:  # The lab has its steps' distances, and not the cases'.
            measured = zip(evidence.cases, evidence.measurements, strict=True)
            listed = {case.question: known_distances(own) for case, own in measured}
        records = (
            case_record(case, own, listed.get(case.question, {}))
            for case, own in zip(cases, episodes, strict=True)
        )
        traits = Traits(dict.fromkeys(self.plan.traits), {})
        if evidence:
            rows = [
                (case.question.id, label, sample)
                for case, own in zip(cases, episodes, strict=True)
                for label in own
                for sample in range(len(own[label]))
            ]
            values, marks = evidence.traits_on(rows)
            values = {**traits.values, **values}
            # The steps hold these, and a time would give the same study another key on each run.
            values |= {name: None for name in COSTS if name in values.keys() - self.plan.own_traits}
            traits = Traits(values, marks)
        self._scribe.flush()
        measure = measuring.in_store if measuring else None
        key = save_transcript(self._store, self.tree.nodes, records, traits, measure)
        if evidence and not self.plan.searches:
            self.shown = evidence
        return key

    def _case(self, question: Question) -> Case:
        return Case(self.written(question) or question, self._columns.get(question.id, {}))

    def _episodes(self, case: Case) -> dict[str, Sequence[Episode | Generated]]:
        """The episodes of each source that has any. A generated one is its keys in the store."""
        found: dict[str, Sequence[Episode | Generated]] = {}
        for label, source in self.plan.sources.items():
            if not isinstance(source, SavedSource):
                asked, is_replay = self._keys(label, case.question), bool(self.plan.replay)
                found[label] = [Generated([key for key, _ in own], is_replay) for own in asked]
            elif source.has_rows(case.question.id) or not self.plan.unpaired:
                found[label] = source.episodes(case.question)
        return {label: own for label, own in found.items() if own}

    def _keys(self, label: str, question: Question) -> list[list[tuple[str, Question]]]:
        """For each of a live model's episodes of a case: its answers' keys and questions."""

        def samples(asked: Question) -> list[tuple[str, Question]]:
            return [(str(key), asked) for key in self._answering.references(label, asked)]

        if not (parts := self._parts.get(question)):
            return [[sample] for sample in samples(question)]
        again = [[sample] for sample in samples(parts[0][0])[1:]]
        return [[samples(step)[0] for step in episode] for episode in parts] + again

    def _read(self, case: Case) -> Episodes:
        """A case's episodes, with the generated ones taken from the store."""

        def whole(steps: Sequence[tuple[str, Question]]) -> Episode:
            answers = self._answering.read([key for key, _ in steps])
            if not self.plan.replay:
                return Episode.of(answers[0])
            return Episode.replayed([*map(Episode.of, answers, (asked for _, asked in steps))])

        return {
            label: [each for each in own if isinstance(each, Episode)]
            or [*map(whole, self._keys(label, case.question))]
            for label, own in self._episodes(case).items()
        }

    def recall(self, key: str) -> Any:
        """What a search stored with `remember`, or None."""
        return self._scribe.get("round", key)

    def remember(self, values: Mapping[str, Any]) -> None:
        self._scribe.put("round", values)
        self._scribe.then(self._save)

    def settle_rejections(self) -> None:
        """At a study's end, raise if a server rejected most requests, or else let those stand.

        Until they stand, each new run asks them again.
        """
        self.tally.rejections.check()
        self._scribe.put(
            "round", dict.fromkeys(map(keys.rejection, self.tally.rejections.keys), True)
        )

    def close(self) -> None:
        """Return once all is written."""
        self._scribe.flush()

    def _report(self) -> None:
        """Show the progress, and save a long round in parts."""
        ahead = len(self.tally.from_trials)
        done = self.tally.done + ahead
        made = self.tally.made + ahead if self.plan.models else done
        doing, waiting_for = self.workers.activity
        measuring = self._measuring
        if (
            measuring
            and self.plan.finds_conflicts
            and measuring.scored < measuring.due
            and not self.plan.is_saved
        ):
            # The bar counts a live study's answers, and this distance goes on long after those.
            doing = f"{measuring.scored:,} of {measuring.due:,} distances are measured"
        self._progress.update(Status(done, made, doing, waiting_for))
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
