"""Running a study's method: from the store if all is there, and otherwise with models at work."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from typing import Generic, TypeVar, cast

import huggingface_hub

from raydist.cluster import startup
from raydist.errors import FULL_DISK, DeadEndError, full_disk
from raydist.evidence.table import Evidence
from raydist.imports import bulk_load, few_collections
from raydist.lab.apis import ApiWorkers
from raydist.lab.dispatching import DispatchingWorkers
from raydist.lab.lab import Lab
from raydist.lab.workers import NotStoredError, ReplayWorkers, Workers
from raydist.plan import keys
from raydist.plan.forecast import cost_sentence, forecast
from raydist.plan.inputs import Inputs
from raydist.plan.plan import Plan, Workload
from raydist.plan.planner import Planner
from raydist.plan.sources import SavedSource
from raydist.progress import Progress
from raydist.results.common import Calls, Result
from raydist.results.forecast import Forecast
from raydist.settings import Settings
from raydist.store import RunFolder
from raydist.store.records import Store
from raydist.store.results import REPORTED, begin_run
from raydist.store.transcript import case_record
from raydist.studies.preflight import (
    Preflight,
    check_cluster,
    fetch_models,
    find_served,
)
from raydist.studies.publishing import described, folder_for, publish
from raydist.studies.repeats import varying_models
from raydist.studies.topic_names import name_topics, naming_jobs

R = TypeVar("R", bound=Result)

_REVISION = 15
"""Raise it when a correction changes results, so that stored ones are worked out again."""


@few_collections()
def planner_for(settings: Settings, read: Callable[[Settings], Inputs]) -> Planner:
    """Check a study's options and read its inputs. Raises `InputError` for anything amiss."""
    if settings.study in REPORTED and not settings.dry_run:
        begin_run(folder_for(settings))
    return Planner(settings, read, partial(find_served, settings.cluster))


@dataclass(frozen=True)
class Study(Generic[R]):
    """A study that has been checked, and has not run."""

    kind: type[R]
    method: Callable[[Lab], R]
    workload: Callable[[Plan], Workload]
    settings: Settings
    planner: Planner
    folder: RunFolder

    @few_collections()
    def run(self, progress: Progress) -> R:
        """The result, published in its folder. With `--dry-run`, a `Forecast` stands in for it."""
        if self.settings.dry_run:
            return cast(R, Run(self, self.planner.preview()).forecast())
        with self.opened(progress) as run:
            result = run.result(progress)
            return publish(result, self.folder, self.settings, run.plan, run.shown)

    @contextmanager
    def opened(self, progress: Progress) -> "Iterator[Run[R]]":
        """The study's run, in its folder, which no other may use until the block ends."""
        try:
            with self.folder.claim(), self.planner.opened(self.folder, progress) as plan:
                yield Run(self, plan)
        except OSError as error:
            if error.errno not in FULL_DISK:
                raise
            raise full_disk(error, f"{self.folder.location} or {tempfile.gettempdir()}") from None


def _workload(study: Study[R], plan: Plan) -> Workload:
    own, naming = study.workload(plan), naming_jobs(plan)
    return Workload([*naming, *own.most], own.sentence, [*naming, *(own.likely or own.most)])


class Run(Generic[R]):
    """A study with its plan."""

    def __init__(self, study: Study[R], plan: Plan) -> None:
        self.study, self.plan, self.folder = study, plan, study.folder
        self.shown: Evidence | None = None
        """The cases for its page, if it has just worked them out."""
        self._settings, self._workload = study.settings, _workload(study, plan)

    def forecast(self) -> Forecast:
        cluster = startup.cluster_address(self._settings.cluster) if self.plan.models else None
        found = forecast(self.plan, self._workload, self.folder, cluster, self._settings.max_calls)
        options = described(self._settings, self.plan) if self.plan.models else {}
        return found.model_copy(update={"settings": options})

    def result(self, progress: Progress) -> R:
        """Run the method. Ray starts only for a search, a local model or a cluster."""
        with self.folder.store() as store:
            if not self.plan.deployed:
                if self.plan.replay:
                    progress.say(cost_sentence(self.plan, self._workload))
                result = self.conduct(store, Workers(self.plan, self._settings.max_calls), progress)
            elif finished := self._finished(store):
                progress.say(
                    f"{self.folder.location} holds this run, finished. No model is called."
                )
                result = finished
            else:
                result = self._with_models(store, progress)
        self.folder.save()
        return result

    def conduct(
        self,
        store: Store,
        workers: Workers,
        progress: Progress,
        first: Callable[[Lab], int] = lambda lab: 0,
    ) -> R:
        """Apply the method with these workers, and store its result.

        `first` comes before the method, and returns the calls that were made outside the lab.
        """

        def lab_for(plan: Plan, workload: Workload) -> Lab:
            lab = labs.enter_context(closing(Lab(plan, store, workers, progress, self.folder.save)))
            lab.expect(workload.most)
            return lab

        with ExitStack() as labs, workers:
            probes = first(lab := lab_for(self.plan, self._workload))
            if varying := varying_models(lab):
                lab.close()
                noisy = self.plan.with_noise_of(varying)
                earlier, lab = lab, lab_for(noisy, _workload(self.study, noisy))
                lab.tally.go_on_from(earlier.tally)
            name_topics(lab)
            try:
                result = self.study.method(lab)
            except DeadEndError:
                lab.tally.rejections.check()
                raise
            lab.settle_rejections()
            self.shown = lab.shown
        calls = Calls(made=result.calls.made + probes, reused=result.calls.reused)
        result = result.model_copy(update={"calls": calls})
        if self._is_kept:
            store.put("result", {self._key: result.to_dict()})
        return result

    def _finished(self, store: Store) -> R | None:
        """The stored result; or else one from the stored answers, if they are all there."""
        if self._is_kept and (stored := store.get("result", self._key)):
            result = self.study.kind.model_validate(stored)
            calls = Calls(reused=result.calls.made + result.calls.reused)
            return result.model_copy(update={"calls": calls})
        has_cluster = bool(startup.cluster_address(self._settings.cluster))
        with suppress(NotStoredError):
            workers = ReplayWorkers(self.plan, has_cluster=has_cluster)
            return self.conduct(store, workers, Progress()) if store.has_generations else None
        return None

    def _with_models(self, store: Store, progress: Progress) -> R:
        """APIs alone, on the user's own questions, are called from here. All else is on Ray."""
        plan, settings, folder = self.plan, self._settings, self.folder
        address, gpus = check_cluster(plan.deployed.values(), settings.cluster, progress)
        preflight = Preflight(plan, store, settings.max_calls, plan.cost(self._workload.most).calls)
        apis = ApiWorkers(plan, preflight.secrets, preflight.budget)
        with ExitStack() as stack:
            stack.callback(folder.save)
            with ExitStack() as closing_apis:
                closing_apis.enter_context(apis)
                preflight.ask_apis(apis, progress)
                folder.save(always=True)  # Shows that it can be written, and stops an earlier run.
                cost = cost_sentence(plan, self._workload)
                progress.say(f"{cost} The run is kept in {folder.location}.")
                if plan.checkpoints and not address:  # On a cluster, each node fetches its own.
                    progress.stage("Fetching the models")
                    fetch_models(plan)
                if is_here := not (address or plan.searches or plan.deployed.keys() - apis.engines):
                    closing_apis.pop_all()  # They go on as the run's workers.
            on_ray = self._on_ray(address, gpus, preflight, progress)
            workers = apis if is_here else stack.enter_context(on_ray)
            workers.progress = progress
            first = partial(preflight.ask_deployed, workers.probe)
            return self.conduct(store, workers, progress, first)

    @contextmanager
    def _on_ray(
        self, address: str | None, gpus: int, preflight: Preflight, progress: Progress
    ) -> Iterator[DispatchingWorkers]:
        huggingface_hub.close_session()
        progress.stage("Joining Ray" if address else "Starting Ray")
        with startup.ray_session(address, gpus):
            with bulk_load():
                from raydist.cluster.workers import ray_workers  # Ray reads switches on import.

            needs = preflight.secrets, self._settings.max_loaded, preflight.budget.left
            with ray_workers(self.plan, self.folder, *needs, own_ray=not address) as workers:
                yield workers
            progress.stage("Finishing")

    @property
    def _is_kept(self) -> bool:
        """Whether its result is worth storing, and no function's edit could outdate it."""
        objects = self._settings.objects
        return bool(self.plan.deployed) and not (objects.traits or objects.distance)

    @cached_property
    def _key(self) -> str:
        """The key of the result: all that could change it or its evidence."""
        plan, settings = self.plan, self._settings
        measure = keys.measure(plan.distance, plan.scoring()) if plan.distance else None
        identities = [source.info.identity for source in plan.live.values()]
        identities += [plan.writer.series if plan.writer else None, measure]
        saved = {m: source for m, source in plan.sources.items() if isinstance(source, SavedSource)}
        records = [
            case_record(
                case, {m: source.episodes(case.question) for m, source in saved.items()}, {}
            )
            for case in plan.cases
        ]
        method = [settings.study, version("raydist"), _REVISION, plan.askings, plan.notes]
        method += [repr(plan.gate), [(source.rows, source.left_out) for source in saved.values()]]
        return keys.result(method, described(settings, plan), identities, plan.tree, records)
