"""A job in a form that another process can do: one of Tune's trials."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from raydist.evidence.rules import Terms
from raydist.lab.pipeline import Pipeline
from raydist.lab.replaying import Parts, by_case, stepwise
from raydist.lab.tally import RunningTally
from raydist.lab.workers import Workers
from raydist.plan.plan import Job, Plan
from raydist.plan.sources import SavedSource
from raydist.progress import Metrics
from raydist.store import Store
from raydist.store.scribe import Scribe

_ALL = -1  # As SQLite's limit on rows.


@dataclass(frozen=True, repr=False)
class Records:
    """Some records for the run's store, each as its kind, its key and its JSON."""

    rows: list[tuple[str, str, str]]


@dataclass(frozen=True)
class Handover:
    """A job of which the run's store has no answer yet."""

    plan: Plan
    job: Job
    parts: Parts
    """What the models are asked for each question: its written text, or a log's steps."""
    measure: bool

    @classmethod
    def of(cls, plan: Plan, job: Job, parts: Parts, *, measure: bool) -> Self:
        """Its plan keeps only what the job needs. The rest may be large, or may not pickle."""
        sources = {
            label: replace(source, by_case={q.id: source.episodes(q) for q in job.questions})
            if isinstance(source, SavedSource)
            else source
            for label, source in plan.sources.items()
        }
        plan = replace(plan, sources=sources, cases=(), traits={}, gate=Terms(), replay=None)
        plan = replace(plan, writer=None, judge=None, explainer=None, namer=None)
        return cls(plan, job, parts, measure)


class Doing:
    """A handover under way, on a store in memory, whose records the run's own is to get."""

    def __init__(self, handover: Handover, workers: Workers) -> None:
        plan, job, parts = handover.plan, handover.job, handover.parts
        self._store, self._given = Store(Path(":memory:")), 0
        self._scribe = Scribe(self._store)
        pipeline = Pipeline(plan, self._scribe, RunningTally(plan, Metrics()), workers)
        steps = pipeline.do([stepwise(job, parts)], measure=handover.measure)
        self.begun = workers.background.start(by_case(steps, [job], parts))

    def new_records(self) -> Records:
        """Those that it has made since the last call."""
        self._scribe.flush()
        rows = self._store.since(self._given, _ALL)
        self._given += len(rows)
        return Records(rows)
