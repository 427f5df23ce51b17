"""A lab's workers on Ray, as the driver sees them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import ray
from pydantic import SecretStr
from ray import serve
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from raydist.cluster.calls import unwrapped
from raydist.cluster.capacity import current_capacity
from raydist.cluster.coordinator import ANSWERING, SCORING, WRITING, Coordinator, Parcel
from raydist.cluster.metrics import RayMetrics
from raydist.dialogue import Question
from raydist.distances.base import Case
from raydist.distances.estimators import Scoring
from raydist.imports import bulk_load
from raydist.keys import digest
from raydist.models.engine import Request
from raydist.questions.cleaning import Draft
from raydist.run.plan import Plan
from raydist.run.workers import Rounds, Workers

_COORDINATOR = "The run's coordinator"
_SECONDS_TO_HALT = 3


class RayWorkers(Workers):
    """Passes work to the run's coordinator, and runs searches under Tune."""

    def __init__(self, plan: Plan, name: str, coordinator: Any, *, metered: bool) -> None:
        super().__init__(plan)
        self._name, self._coordinator, self.metrics = name, coordinator, RayMetrics(name)
        self._metered = metered
        self._listening: Future[None] | None = None
        self._outbox: dict[object, Parcel] = {}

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
            self._post(Parcel(WRITING, model.identity, {key: (new[key], attempt) for key in new}))

    def search(self, rounds: Rounds) -> None:
        if not rounds.ask():  # The first round goes out while Tune starts.
            return
        with bulk_load():
            from raydist.cluster.searcher import run_search

        with ThreadPoolExecutor(1) as thread, unwrapped("The search"):
            try:
                run_search(rounds, self._coordinator, f"{self._name}-coordinator", thread)
            except BaseException as error:
                self.background.fail(error)  # After Ctrl-C, this ends the round on the thread.
                raise

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """After Ctrl-C nothing more is sent, and the replies on their way get a moment to come."""
        try:
            if isinstance(error, KeyboardInterrupt) and self._listening:
                self._coordinator.halt.remote()
                wait([self._listening], _SECONDS_TO_HALT)
        finally:
            super().__exit__(kind, error, trace)

    def _send(self, identity: str, requests: Mapping[str, Request]) -> None:
        self._post(Parcel(ANSWERING, identity, dict(requests)))

    def _score(self, key: str, cases: Sequence[Case], scoring: Scoring) -> None:
        if self.plan.distance and self.plan.distance.function:
            super()._score(key, cases, scoring)
        else:
            self._post(Parcel(SCORING, "", {key: (cases, scoring)}))

    def _permit(self, calls: int) -> int:
        with unwrapped(_COORDINATOR):
            return int(ray.get(self._coordinator.permit.remote(calls))) if self._metered else calls

    def _post(self, parcel: Parcel) -> None:
        """Send it with all that is posted at this moment. Only a local model's stay apart."""
        if not self._outbox:
            self.background.start(self._submit())
        model = self.plan.models.get(parcel.identity)
        slot = len(self._outbox) if model and model.checkpoint else parcel[:2]
        self._outbox.setdefault(slot, parcel._replace(items={})).items.update(parcel.items)

    async def _submit(self) -> None:
        parcels, self._outbox = [*self._outbox.values()], {}
        if not self._listening:
            self._listening = self.background.start(self._listen())
        with unwrapped(_COORDINATOR):
            await self._coordinator.submit.remote(parcels)

    async def _listen(self) -> None:
        with unwrapped(_COORDINATOR):
            while True:
                results, self.activity = await self._coordinator.news.remote()
                self._arrive(results)


@contextmanager
def ray_workers(
    plan: Plan,
    location: str,
    api_keys: Mapping[str, SecretStr],
    max_loaded: int | None = None,
    max_calls: int | None = None,
    *,
    own_ray: bool = False,
) -> Iterator[RayWorkers]:
    """Workers for the run that is kept at `location`, on the Ray that is connected.

    `api_keys` are by model identity. They travel in Ray's memory, never in a file or a log. If it
    is `own_ray`, its shutdown will do the cleaning up.
    """
    name, capacity = f"raydist-{digest(location)[:6]}", current_capacity()
    for model in plan.deployed.values():
        capacity.demand(model, 1)
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    with ExitStack() as stack:
        # Started first, so that it loads while Serve does.
        options = {"name": f"{name}-coordinator", "num_cpus": 0, "max_concurrency": 10_000}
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
        needs = plan.deployed, writer, distance
        with unwrapped(_COORDINATOR):
            ray.get(
                coordinator.open.remote(name, *needs, capacity, api_keys, max_loaded, max_calls)
            )
        yield RayWorkers(plan, name, coordinator, metered=max_calls is not None)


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
