"""A lab's workers on Ray, as the driver sees them."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import ray
from ray import serve
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from raydist.cluster.calls import unwrapped
from raydist.cluster.capacity import current_capacity
from raydist.cluster.coordinator import ANSWERING, PROBING, SCORING, WRITING, Coordinator, Parcel
from raydist.cluster.metrics import RayMetrics
from raydist.cluster.supplies import Folders, Supplies, hub_token
from raydist.dialogue import Answer, Question
from raydist.distances.scorer import Task
from raydist.hashing import digest
from raydist.imports import bulk_load
from raydist.lab.placement import Capacity
from raydist.lab.workers import Round, Rounds, Share, Workers
from raydist.models.engine import Secrets
from raydist.models.model import Model
from raydist.models.request import Request
from raydist.plan.plan import Plan
from raydist.progress import STOPPING, Progress
from raydist.questions.cleaning import Draft
from raydist.store import RunFolder
from raydist.store.folder import in_job_folder

T = TypeVar("T")
R = TypeVar("R")

_COORDINATOR = "The run's coordinator"
_A_MOMENT, _SECONDS_TO_HALT = 3, 60
_FEWEST_TO_SPREAD, _MOST_TASKS = 4, 64


class RayWorkers(Workers):
    """Passes work to the run's coordinator, and runs searches under Tune."""

    def __init__(
        self, plan: Plan, folder: RunFolder, coordinator: Any, capacity: Capacity, *, metered: bool
    ) -> None:
        super().__init__(plan)
        self.name, self.coordinator = run_name(folder), coordinator
        self.metrics, self._metered = RayMetrics(self.name), metered
        self.folder, self._light_cpus = folder, capacity.light_cpus
        self._trial_of: dict[object, str] = {}
        self._listening: Future[None] | None = None
        self.progress = Progress()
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
            self._post(WRITING, model, {key: (q, (q, attempt)) for key, q in new.items()})

    async def probe(self, model: Model, request: Request) -> Answer:
        """An answer that is not kept."""
        asked = request.question, request
        answer: Answer = await self._once(lambda key: self._post(PROBING, model, {key: asked}))
        return answer

    def search(self, rounds: Rounds) -> None:
        begun: list[Round] = []
        if not rounds.ask(begun.append):  # The first rounds go out while Tune starts.
            return
        with bulk_load():
            from raydist.cluster.searcher import run_search

        with ThreadPoolExecutor(1) as thread, unwrapped("The search"):
            try:
                run_search(rounds, self, begun, self._light_cpus, thread)
            except BaseException as error:
                self.background.fail(error)  # After Ctrl-C, this ends the round on the thread.
                raise

    def assign(self, trial: str, shares: Sequence[Share], *, waits: bool) -> None:
        """Leave the calls for these questions to a trial."""
        ray.get(self.coordinator.open_desk.remote(trial, waits))
        self._trial_of |= {_place(q): trial for share in shares for q in share.questions}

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

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """After any stop nothing more is sent, and the replies on their way get time to come."""
        try:
            if error and self._listening:
                self.coordinator.halt.remote()
                if wait([self._listening], _A_MOMENT).not_done and isinstance(error, Exception):
                    self._tell_why(str(error))
                    wait([self._listening], _SECONDS_TO_HALT)
        finally:
            super().__exit__(kind, error, trace)

    def _tell_why(self, failure: str) -> None:
        self.progress.warn(
            "The run has stopped, and waits only to keep the replies on their way. Ctrl-C gives "
            f"them up. The cause: {failure}"
        )
        self.progress.stage(STOPPING)

    def _send(self, identity: str, requests: Mapping[str, Request]) -> None:
        items = {key: (request.question, request) for key, request in requests.items()}
        self._post(ANSWERING, self.plan.models[identity], items)

    def _score(self, key: str, task: Task, on: Question) -> None:
        if self.plan.distance and self.plan.distance.function:
            self._here(key, task)
        else:
            self._post(SCORING, None, {key: (on, task)})

    def _permit(self, calls: int) -> int:
        with unwrapped(_COORDINATOR):
            return int(ray.get(self.coordinator.permit.remote(calls))) if self._metered else calls

    def _post(
        self, doing: str, model: Model | None, items: Mapping[str, tuple[Question, Any]]
    ) -> None:
        """Send each item with all that is posted at this moment, by its question's trial.

        A local model's stay as they were posted, so that its batches don't depend on the trials.
        """
        if not self._outbox:
            self.background.start(self._submit())
        identity, apart = model.identity if model else "", len(self._outbox)
        for key, (question, item) in items.items():
            trial = self._trial_of.get(_place(question), "")
            slot = apart if model and model.checkpoint else (doing, identity, trial)
            self._outbox.setdefault(slot, Parcel(doing, identity, {}, trial)).items[key] = item

    async def _submit(self) -> None:
        parcels, self._outbox = [*self._outbox.values()], {}
        if not self._listening:
            self._listening = self.background.start(self._listen())
        with unwrapped(_COORDINATOR):
            await self.coordinator.submit.remote(parcels)

    async def _listen(self) -> None:
        telling = None
        with unwrapped(_COORDINATOR):
            while True:
                results, self.activity, failure = await self.coordinator.news.remote()
                self._arrive(results)
                if failure and not telling:
                    step, loop = partial(self._tell_why, failure), asyncio.get_running_loop()
                    telling = loop.call_later(_A_MOMENT, self.background.leave, step)


def _place(question: Question) -> object:
    """It is the same before and after the question is written."""
    return question.topics, question.purpose, question.number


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
        supplies = Supplies(hub_token() if any(plan.checkpoints) else None)
        if not capacity.one_machine and any(each.is_folder for each in plan.checkpoints):
            keeper = ray.remote(num_cpus=0, scheduling_strategy=here)(Folders)
            supplies = replace(supplies, folders=keeper.remote(plan.checkpoints), home=home)
            stack.callback(ray.kill, supplies.folders)
        needs = plan.deployed, writer, distance, capacity, secrets
        with unwrapped(_COORDINATOR):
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
                    serve.shutdown()


def _actors_named(prefix: str) -> list[str]:
    names = [actor["name"] for actor in ray.util.list_named_actors(all_namespaces=True)]
    return [name for name in names if name.startswith(prefix)]
