"""A lab's workers on Ray, as the driver sees them."""

import io
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import ray
from ray import serve
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from raydist.cluster.calls import unwrapped
from raydist.cluster.capacity import current_capacity
from raydist.cluster.client import COORDINATOR, Client, coordinator_name
from raydist.cluster.coordinator import Coordinator
from raydist.cluster.metrics import RayMetrics
from raydist.cluster.supplies import Folders, Supplies, hub_token
from raydist.dialogue import Question
from raydist.hashing import digest
from raydist.imports import bulk_load
from raydist.lab.dispatch import WRITING
from raydist.lab.placement import Capacity
from raydist.lab.rounds import Round, Rounds
from raydist.lab.workers import Search
from raydist.models.engine import Secrets
from raydist.plan.plan import Plan
from raydist.questions.cleaning import Draft
from raydist.store import RunFolder
from raydist.store.folder import in_job_folder

T = TypeVar("T")
R = TypeVar("R")

_FEWEST_TO_SPREAD, _MOST_TASKS = 4, 64
_SECONDS_FOR_RAYS_MESSAGE = 1


class RayWorkers(Client):
    """The driver's workers. They also have questions written, and run searches under Tune."""

    def __init__(
        self, plan: Plan, folder: RunFolder, coordinator: Any, capacity: Capacity, *, metered: bool
    ) -> None:
        super().__init__(plan, coordinator)
        self.metrics, self._metered = RayMetrics(run_name(folder)), metered
        self._folder, self._light_cpus = folder, capacity.light_cpus
        self._tune_thread, self._is_closing = ThreadPoolExecutor(1, "raydist-tune"), False

    def draft(
        self,
        questions: Mapping[str, Question],
        attempt: int,
        keep: Callable[[dict[str, Draft]], None],
    ) -> None:
        assert self.plan.writer
        if (model := self.plan.writer.model).spec.function:
            super().draft(questions, attempt, keep)
        elif new := self._expect(questions, keep):
            self._post(WRITING, model, {key: (question, attempt) for key, question in new.items()})

    def search(self, rounds: Search) -> None:
        """Tune gets a thread of its own, so that after Ctrl-C its trials' answers are kept."""
        assert isinstance(rounds, Rounds)
        if self._callers or (self.plan.distance and self.plan.distance.function):
            rounds.play()  # No trial could call the user's functions.
        elif first := rounds.handovers():  # Their questions are written while Tune starts.
            self._watch()
            self._pay_for(tuning := self._tune_thread.submit(self._tune, rounds, first))
            tuning.add_done_callback(lambda _: self.background.fail(tuning.exception()))
            rounds.lab.wait(
                lambda: tuning.done() and not (tuning.exception() or self.background.failure)
            )

    def _tune(self, rounds: Rounds, first: dict[Any, Round]) -> None:
        with bulk_load():
            from raydist.cluster.searcher import RoundSearcher, run_search

        searcher = RoundSearcher(rounds, self.coordinator, first)
        with unwrapped("The search"):
            run_search(
                searcher,
                run_name(self._folder),
                self._light_cpus,
                self._folder,
                lambda: self._is_closing,
            )

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """In a task for each core that is up. None reserves its core, so none waits for a node."""
        count = min(len(items), int(ray.cluster_resources().get("CPU", 0)), _MOST_TASKS)
        if len(items) < _FEWEST_TO_SPREAD or count < 2:
            return super().map(function, items)
        task = ray.remote(num_cpus=self._light_cpus, scheduling_strategy="SPREAD")(_each)
        with unwrapped("A fit"):
            parts = [task.remote(function, items[at::count]) for at in range(count)]
            while ray.wait(parts, num_returns=count, timeout=1)[1]:
                if self.background.failure:
                    raise self.background.failure
            found = ray.get(parts)
        return [found[at % count][at // count] for at in range(len(items))]

    def _permit(self, calls: int) -> int:
        with unwrapped(COORDINATOR):
            return int(ray.get(self.coordinator.permit.remote(calls))) if self._metered else calls

    def _close(self) -> None:
        self._is_closing = True
        self._tune_thread.shutdown()
        super()._close()


def _each(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [*map(function, items)]


def run_name(folder: RunFolder) -> str:
    return f"raydist-{digest(folder.location)[:6]}"


@contextmanager
def ray_workers(
    plan: Plan,
    folder: RunFolder,
    secrets: Mapping[str, Secrets],
    max_loaded: int | None = None,
    max_calls: int | None = None,
    *,
    own_ray: bool = False,
) -> Iterator[RayWorkers]:
    """Workers for the run that is kept in `folder`, on the Ray that is connected.

    `secrets` are by model identity. They travel in Ray's memory, never in a file or a log. If it
    is `own_ray`, its shutdown will do the cleaning up.
    """
    name, capacity = run_name(folder), current_capacity()
    for model in plan.deployed.values():
        capacity.demand(model, 1)
    if plan.searches and in_job_folder(Path(__file__)):
        with bulk_load():  # A node that starts on this machine would unpack it anew in mid-import.
            import_module("raydist.cluster.searcher")
    home = ray.get_runtime_context().get_node_id()
    here = NodeAffinitySchedulingStrategy(home, soft=False)
    with ExitStack() as stack:
        # Started first, so that it loads while Serve does.
        options = {"name": coordinator_name(name), "num_cpus": 0, "max_concurrency": 10_000}
        coordinator = ray.remote(scheduling_strategy=here, **options)(Coordinator).remote()
        try:
            with unwrapped("Starting Ray Serve"):
                stack.enter_context(_serving(name, clean_up=not own_ray))
        finally:
            # Registered last to go first: a live coordinator could deploy a model again.
            stack.callback(ray.kill, coordinator)
        # Functions stay in this process.
        writer = plan.writer if plan.writer and not plan.writer.model.spec.function else None
        distance = plan.distance if plan.distance and not plan.distance.function else None
        supplies = Supplies(hub_token() if any(plan.checkpoints) else None)
        if not capacity.one_machine and any(each.is_folder for each in plan.checkpoints):
            keeper = ray.remote(num_cpus=0, scheduling_strategy=here)(Folders)
            supplies = replace(supplies, folders=keeper.remote(plan.checkpoints), home=home)
            stack.callback(ray.kill, supplies.folders)
        needs = plan.deployed, writer, distance, capacity, secrets
        with unwrapped(COORDINATOR):
            ray.get(coordinator.open.remote(name, *needs, max_loaded, max_calls, supplies))
        yield RayWorkers(plan, folder, coordinator, capacity, metered=max_calls is not None)


@contextmanager
def _serving(run: str, *, clean_up: bool) -> Iterator[None]:
    """Serve, with none of `run`'s applications before or after. Others' are left alone."""

    def delete_ours() -> None:
        for app in serve.status().applications:
            if app.startswith(f"{run}-"):
                serve.delete(app)

    ours = not _actors_named("SERVE_CONTROLLER_ACTOR")
    if ours:
        serve.start(proxy_location="Disabled")  # Handles need no proxy, and no open port.
    else:
        delete_ours()
    try:
        yield
    finally:
        if clean_up:
            with suppress(RayError):
                delete_ours()
                others = [name for name in _actors_named("raydist-") if not name.startswith(run)]
                if ours and not others and not serve.status().applications:
                    # Ray prints the end of Serve's controller, a moment later, as if it had failed.
                    with redirect_stdout(io.StringIO()):
                        serve.shutdown()
                        time.sleep(_SECONDS_FOR_RAYS_MESSAGE)


def _actors_named(prefix: str) -> list[str]:
    names = [actor["name"] for actor in ray.util.list_named_actors(all_namespaces=True)]
    return [name for name in names if name.startswith(prefix)]
