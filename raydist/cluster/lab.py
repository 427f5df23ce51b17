"""The driver's side of a run on Ray."""

import threading
from collections.abc import Callable, Iterator, Sequence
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
from raydist.cluster.searcher import run_search
from raydist.cluster.work import Campaign, Job, Status
from raydist.distances.estimators import Measurement
from raydist.questions.slot import Slot
from raydist.results import Tally


class RayLab:
    def __init__(self, coordinator: Any, name: str, trials: int) -> None:
        self._coordinator, self._name, self._trials = coordinator, name, trials

    def measure(self, jobs: Sequence[Job]) -> list[list[Measurement]]:
        _get(self._coordinator.begin.remote(jobs))
        return list(_get([self._coordinator.measure.remote(job) for job in jobs]))

    def search(self, campaign: Campaign) -> None:
        with unwrapped("The search"):
            run_search(campaign, self._coordinator, self._name, self._trials)

    def transcript(self, labels: Sequence[str], slot: Slot) -> tuple[str, dict[str, str]]:
        question, answers = _get(self._coordinator.transcript.remote(labels, slot))
        return question, answers

    def recall(self, key: str) -> Any:
        return _get(self._coordinator.recall.remote(key))

    def remember(self, key: str, value: Any) -> None:
        _get(self._coordinator.remember.remote(key, value))

    def tally(self) -> Tally:
        tally: Tally = _get(self._coordinator.tally.remote())
        return tally


def _get(reference: Any) -> Any:
    with unwrapped("The run's coordinator"):
        return ray.get(reference)


@contextmanager
def open_lab(plan: Plan, watch: Callable[[Status], None], *, own_ray: bool) -> Iterator[RayLab]:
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
        _get(coordinator.open.remote(plan, capacity))
        stack.enter_context(_watched(coordinator, watch))
        pairs = len(plan.models) * (len(plan.models) - 1) // 2
        yield RayLab(coordinator, name, trials=min(pairs, capacity.cores))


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


@contextmanager
def _watched(coordinator: Any, watch: Callable[[Status], None]) -> Iterator[None]:
    stop = threading.Event()

    def poll() -> None:
        while not stop.wait(0.5):
            with suppress(RayError):
                watch(ray.get(coordinator.status.remote(), timeout=2))

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
