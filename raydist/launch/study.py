"""Running a planned study: from the store if it can be, and otherwise on Ray."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import Generic, TypeVar, cast

import huggingface_hub

from raydist import keys
from raydist.cluster import startup
from raydist.imports import bulk_load
from raydist.launch.checks import check_cluster
from raydist.launch.forecast import forecast
from raydist.launch.memory import dated, remembered
from raydist.launch.preflight import Preflight
from raydist.launch.publishing import publish
from raydist.launch.topics import clustered
from raydist.launch.warming import fetch, workers_imports
from raydist.results import Calls, Result
from raydist.run.baseline import baseline_size
from raydist.run.lab import Lab
from raydist.run.naming import name_topics, naming_jobs
from raydist.run.plan import Job, Plan
from raydist.run.progress import Progress
from raydist.run.search import began_unsparing
from raydist.run.sources import SavedSource
from raydist.run.workers import NotStoredError, ReplayWorkers, Workers
from raydist.settings import Settings
from raydist.store import RunFolder, Store

R = TypeVar("R", bound=Result)

_REVISION = 8
"""Raise it when a correction changes results, so that stored ones are worked out again."""


@dataclass(frozen=True)
class Study(Generic[R]):
    """A study that is planned, and has not run."""

    kind: type[R]
    method: Callable[[Lab, Settings], R]
    settings: Settings
    plan: Plan
    folder: RunFolder
    jobs: Sequence[Job]
    """The most that the method may ask of its lab, with stand-ins for what it has yet to choose."""
    cost_sentence: str
    """A sentence on that, with `{calls}` for its cost."""
    likely_jobs: Sequence[Job] | None = None
    """What it usually asks, if it may leave some of `jobs` undone."""

    def run(self, progress: Progress) -> R:
        """The result, published in its folder. With `--dry-run`, a `Forecast` stands in for it."""
        if self.settings.dry_run:
            costs = self._jobs, self._likely, self._cost
            return cast(R, forecast(self.plan, *costs, self.folder, self.settings))
        with self.opened(progress) as study:
            return publish(study.result(progress), self.folder, self.settings, study.plan)

    @contextmanager
    def opened(self, progress: Progress) -> "Iterator[Study[R]]":
        """The study in its claimed folder, with the parts of its plan that depend on the store."""
        with (
            self.folder.claim(),
            remembered(self.plan, self.folder, fresh=self.settings.fresh) as plan,
        ):
            plan = dated(plan, self.folder)
            if plan.clusterer:
                with self.folder.store() as store:
                    plan = clustered(plan, store, self.settings.seed, progress)
            if plan.writer and self.settings.study == "compare":
                with self.folder.store() as store:
                    plan = replace(plan, sparing=not began_unsparing(plan, store, self.settings))
            yield replace(self, plan=plan)

    def result(self, progress: Progress) -> R:
        """Run the study in its claimed folder. Only a deployed model with work needs Ray."""
        with self.folder.store() as store:
            if not self.plan.deployed:
                workers = Workers(self.plan, self.settings.max_calls)
                result = self.conduct(store, workers, progress)
            elif finished := self._finished(store):
                progress.say(
                    f"{self.folder.location} holds this run, finished. No model is called."
                )
                result = finished
            else:
                result = self._on_ray(store, progress)
        self.folder.save()
        return result

    def conduct(
        self,
        store: Store,
        workers: Workers,
        progress: Progress,
        first: Callable[[Lab], int] = lambda lab: 0,
    ) -> R:
        """Apply the method with these workers, and store the transcript and the result.

        `first` comes before it, and returns the calls that were made outside the lab.
        """
        lab = Lab(self.plan, store, workers, progress, self.folder.save)
        lab.expect(self._jobs)
        with closing(lab), workers:
            probes = first(lab)
            name_topics(lab)
            result = self.method(lab, self.settings)
        calls = Calls(made=result.calls.made + probes, reused=result.calls.reused)
        result = result.model_copy(update={"transcript": lab.save_transcript(), "calls": calls})
        if self._is_kept:
            store.put("result", {self._key: result.to_dict()})
        return result

    def _finished(self, store: Store) -> R | None:
        """The stored result, or else one from the stored work, if that is all there."""
        if self._is_kept and (stored := store.get("result", self._key)):
            result = self.kind.model_validate(stored)
            calls = Calls(reused=result.calls.made + result.calls.reused)
            return result.model_copy(update={"calls": calls})
        with suppress(NotStoredError):
            return self.conduct(store, ReplayWorkers(self.plan), Progress()) if store.size else None
        return None

    def _on_ray(self, store: Store, progress: Progress) -> R:
        plan, settings, folder = self.plan, self.settings, self.folder
        address, gpus = check_cluster(plan.deployed.values(), settings.cluster, progress)
        preflight = Preflight(plan, store, settings.max_calls, plan.cost(self._jobs).calls)

        def get_ready() -> None:
            preflight.ask_apis(progress)
            self.folder.save(always=True)  # Shows that it can be written, and stops an earlier run.
            progress.say(f"{self._cost} The run is kept in {folder.location}.")
            if not address:  # On a cluster, each node downloads what it runs.
                progress.stage("Fetching the models")
                fetch(plan)
            huggingface_hub.close_session()
            progress.stage("Joining Ray" if address else "Starting Ray")

        try:
            with startup.ray_session(address, gpus, workers_imports(plan, gpus), get_ready):
                with bulk_load():
                    from raydist.cluster.workers import ray_workers  # Ray reads switches on import.

                needs = preflight.secrets, settings.max_loaded, preflight.budget.left
                with ray_workers(plan, folder, *needs, own_ray=not address) as workers:
                    workers.progress = progress
                    first = partial(preflight.ask_deployed, workers.probe)
                    result = self.conduct(store, workers, progress, first)
                progress.stage("Finishing")
        finally:
            self.folder.save()
        return result

    @property
    def _jobs(self) -> list[Job]:
        return [*naming_jobs(self.plan), *self.jobs]

    @property
    def _is_kept(self) -> bool:
        """Whether its result is worth storing, and no function's edit could outdate it."""
        objects = self.settings.objects
        return bool(self.plan.deployed) and not (objects.traits or objects.distance)

    @property
    def _cost(self) -> str:
        most, likely = (self.plan.cost(jobs).calls for jobs in (self._jobs, self._likely))
        sentence = self.cost_sentence.format(calls=f"{most:,}")
        if likely > 0.95 * most:
            return sentence
        rounded = int(float(f"{likely:.2g}"))
        return f"{sentence} It stops where more would not help, so about {rounded:,} is likely."

    @property
    def _likely(self) -> list[Job]:
        return [*naming_jobs(self.plan), *(self.likely_jobs or self.jobs)]

    @property
    def _key(self) -> str:
        plan, sources = self.plan, self.plan.sources.values()
        measure = keys.measure(plan.distance, plan.scoring()) if plan.distance else None
        identities = [source.info.identity for source in plan.live.values()]
        identities += [plan.writer.series if plan.writer else None, measure]
        saved = [
            [
                source.label,
                [
                    [(a.text, a.unanswered, a.cut_off, a.calls) for a in source.samples(q)]
                    for q in plan.questions
                ],
            ]
            for source in sources
            if isinstance(source, SavedSource)
        ]
        method = [self.settings.study, version("raydist"), _REVISION, plan.askings, plan.notes]
        method.append(baseline_size(plan, self.settings))
        return keys.result(
            method, self.settings.described(), identities, plan.tree, plan.questions, saved
        )
