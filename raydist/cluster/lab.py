"""The driver's side of a run on Ray."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import ray
from ray import serve
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from raydist.cluster.calls import unwrapped
from raydist.cluster.capacity import current_capacity
from raydist.cluster.coordinator import Coordinator
from raydist.cluster.plan import Plan
from raydist.cluster.progress import Progress
from raydist.cluster.searcher import run_search
from raydist.cluster.work import Ask, Campaign, Job
from raydist.distances.estimators import Measurement
from raydist.errors import InputError, RunError
from raydist.models.engine import Reply
from raydist.questions.slot import Slot
from raydist.results import Tally
from raydist.store import RunFolder

_SECONDS_BETWEEN_SAVES = 60


class RayLab:
    def __init__(self, coordinator: Any, name: str, folder: RunFolder, progress: Progress) -> None:
        self._coordinator, self._name = coordinator, name
        self._folder, self._progress = folder, progress
        self._total = 0

    def stage(self, name: str, total: int | None = None) -> None:
        self._total = total or self._total
        self._progress.stage(name, total)

    def write(self, slots: Sequence[Slot]) -> list[str | None]:
        texts: list[str | None] = _get(self._coordinator.write.remote(slots))
        return texts

    def keep(self, key: str) -> None:
        _get(self._coordinator.keep.remote(key))

    def answer(self, asks: Sequence[Ask]) -> list[Reply]:
        replies: list[Reply] = _get(self._coordinator.answer.remote(asks))
        self._folder.save()
        return replies

    def supply(self, jobs: Sequence[Job]) -> None:
        _get(self._coordinator.supply.remote(jobs))

    def measure(self, jobs: Sequence[Job]) -> list[list[Measurement]]:
        _get(self._coordinator.begin.remote(jobs))
        found = list(_get([self._coordinator.measure.remote(job) for job in jobs]))
        self._folder.save()
        return found

    def search(self, campaign: Campaign) -> None:
        with unwrapped("The search"):
            run_search(campaign, self._coordinator, self._name)

    def transcript(self, labels: Sequence[str], slot: Slot) -> tuple[str, dict[str, str]]:
        question, answers = _get(self._coordinator.transcript.remote(labels, slot))
        return question, answers

    def recall(self, key: str) -> Any:
        return _get(self._coordinator.recall.remote(key))

    def remember(self, values: Mapping[str, Any]) -> None:
        """A search calls this between rounds, which makes each round a segment in S3."""
        _get(self._coordinator.remember.remote(values))
        self._folder.save()

    def tally(self) -> Tally:
        tally: Tally = _get(self._coordinator.tally.remote())
        return tally

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Report progress, and save a long round in parts."""
        stop = threading.Event()

        def poll() -> None:
            saved = time.monotonic()
            while not stop.wait(0.5):
                # Whatever fails here will fail in the study's own thread too, and be seen.
                with suppress(RayError):
                    status = self._coordinator.status.remote(self._total)
                    self._progress.update(ray.get(status, timeout=2))
                if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                    saved = time.monotonic()
                    try:
                        self._folder.save()
                    except InputError:
                        ray.kill(self._coordinator)  # It can't be kept, so stop paying for more.
                    except RunError:
                        continue

        thread = threading.Thread(target=poll, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def _get(reference: Any) -> Any:
    with unwrapped("The run's coordinator"):
        return ray.get(reference)


@contextmanager
def open_lab(
    plan: Plan, folder: RunFolder, progress: Progress, *, own_ray: bool
) -> Iterator[RayLab]:
    """Ray must be connected. If it is `own_ray`, its shutdown will do the cleaning up."""
    capacity = current_capacity()
    for model in plan.deployed.values():
        capacity.demand(model, 1)
    name = f"{plan.name}-coordinator"
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    with ExitStack() as stack:
        # Started first, so that it loads while Serve does.
        options = {"name": name, "num_cpus": 0, "max_concurrency": 10_000}
        coordinator = ray.remote(scheduling_strategy=here, **options)(Coordinator).remote()
        try:
            with unwrapped("Starting Ray Serve"):
                stack.enter_context(_serving(plan.name, clean_up=not own_ray))
        finally:
            # Registered last to go first: a live coordinator could deploy a model again.
            stack.callback(ray.kill, coordinator)
        _get(coordinator.open.remote(plan, folder.store_path, capacity))
        lab = RayLab(coordinator, name, folder, progress)
        with lab.watched():
            yield lab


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
                    serve.shutdown()


def _actors_named(prefix: str) -> list[str]:
    names = [actor["name"] for actor in ray.util.list_named_actors(all_namespaces=True)]
    return [name for name in names if name.startswith(prefix)]
