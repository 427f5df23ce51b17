"""Where a `Lab`'s work runs: in this process, or on Ray (see `raydist.cluster.workers`)."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from operator import methodcaller
from typing import Any, Protocol, TypeVar

from raydist.cases import Pair
from raydist.dialogue import Answer, Question
from raydist.distances import DISTANCES, FASTEST_DISTANCE, DistanceSpec
from raydist.distances.base import AnswerPair
from raydist.distances.estimators import Measurement, Scoring
from raydist.distances.scorer import Scorer, Task
from raydist.lab.event_loop import EventLoop
from raydist.lab.function_calls import FunctionCaller
from raydist.models.checkpoint import Checkpoint
from raydist.models.engine import CallBudget
from raydist.models.request import Request
from raydist.plan.plan import Plan
from raydist.progress import Activity, Metrics
from raydist.questions.cleaning import Draft

T = TypeVar("T")
R = TypeVar("R")
ByQuestion = Mapping[Question, Measurement]
Measurements = dict[Pair, dict[Question, Measurement]]
Keep = Callable[[dict[str, Any]], None]
"""Stores the results that have just come, by key."""


class Search(Protocol):
    def play(self) -> None:
        """Run it to its end, in this process."""


class NotStoredError(Exception):
    """The study needs work from a model that the store doesn't have."""


class Workers:
    """Workers in this process. They measure answers, and call the models that are functions.

    Work is given to them on the loop of their `background`, and the call returns at once. Each
    result is kept as it comes, and a key that is already under way is not sent again.
    """

    def __init__(self, plan: Plan, max_calls: int | None = None) -> None:
        self.plan, self.metrics, self._budget = plan, Metrics(), CallBudget(max_calls)
        self.background, self.activity = EventLoop(), Activity()
        self._awaited: dict[str, tuple[asyncio.Future[Any], Keep | None]] = {}
        self._arrived: deque[Mapping[str, Any]] = deque()
        self._numbers = count()
        self._callers = {
            id: FunctionCaller(model, self.background, self._permit, self._arrive)
            for id, model in plan.models.items()
            if model.spec.function
        }

    def draft(
        self,
        questions: Mapping[str, Question],
        attempt: int,
        keep: Callable[[dict[str, Draft]], None],
    ) -> None:
        """Have the writer draft these unwritten questions."""
        writer = self.plan.writer
        assert writer

        def read(replies: dict[str, Answer]) -> None:
            keep({key: writer.read(questions[key], attempt, replies[key]) for key in replies})

        requests = {key: writer.request(question, attempt) for key, question in questions.items()}
        self.generate(writer.model.identity, requests, read)

    def generate(
        self,
        identity: str,
        requests: Mapping[str, Request],
        keep: Callable[[dict[str, Answer]], None],
    ) -> None:
        """Have a model answer. A local one's batches are cut from one call's requests alone."""
        if not (new := self._expect(requests, keep)):
            return
        if caller := self._callers.get(identity):
            self.activity = self.activity._replace(doing=f"{caller.label} is answering")
            caller.send(new)
        else:
            self._send(identity, new)

    async def finished(self, keys: Iterable[str]) -> None:
        """Wait until the work under these keys has arrived."""
        for key in keys:
            if key in self._awaited:
                await self._awaited[key][0]

    async def score(self, pairs: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        """Measure pairs of answers, as one batch."""
        task = methodcaller("measure", pairs, scoring)
        found: list[Measurement] = await self._once(partial(self._score, task=task))
        return found

    async def embed(self, embedder: Checkpoint, work: Callable[..., T], *arguments: object) -> T:
        """Call `work` with an embedder and the `arguments`, where the distance has one loaded."""
        task = methodcaller("embed", embedder, work, *arguments)
        is_shared = self.plan.distance and self.plan.distance.embedder
        found: T = await self._once(partial(self._embed if is_shared else self._here, task=task))
        return found

    def search(self, rounds: Search) -> None:
        rounds.play()

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Apply a slow, pure function to each item. Both must pickle."""
        return [*map(function, items)]

    def __enter__(self) -> None:
        """Nothing starts until there is work."""

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """Stop, and keep what has come. Only Ctrl-C won't wait for functions' calls under way."""
        self.background.fail(error)
        try:
            for caller in self._callers.values():
                caller.close(wait=not isinstance(error, KeyboardInterrupt))
        finally:
            self._close()

    def _close(self) -> None:
        self.background.close()

    def _send(self, identity: str, requests: Mapping[str, Request]) -> None:
        """Start on requests to a model that is deployed. Its answers are to `_arrive`."""
        raise NotStoredError

    def _score(self, key: str, task: Task) -> None:
        self._here(key, task)

    def _embed(self, key: str, task: Task) -> None:
        self._score(key, task)

    def _here(self, key: str, task: Task) -> None:
        self.background.leave(lambda: self._arrive({key: task(self._scorer)}))

    def _permit(self, calls: int) -> int:
        return self._budget.take(calls)

    def _once(self, start: Callable[[str], None]) -> asyncio.Future[Any]:
        """The result of work that is not kept. `start` gets the key under which it is to arrive."""
        self._expect({(key := f"once-{next(self._numbers)}"): None}, None)
        start(key)
        return self._awaited[key][0]

    def _expect(self, items: Mapping[str, Any], keep: Keep | None) -> dict[str, Any]:
        """Mark the items as under way, and return those that were not already."""
        new = {key: item for key, item in items.items() if key not in self._awaited}
        self._awaited |= {key: (asyncio.Future(), keep) for key in new}
        return new

    def _arrive(self, results: Mapping[str, Any]) -> None:
        """Take results, on any thread. Those that come during one commit share the next."""
        self._arrived.append(results)
        self.background.soon(self._keep)

    def _keep(self) -> None:
        batches: dict[Keep | None, dict[str, Any]] = defaultdict(dict)
        while self._arrived:
            for key, result in self._arrived.popleft().items():
                batches[self._awaited[key][1]][key] = result
        for keep, batch in batches.items():
            if keep:
                keep(batch)
            for key, result in batch.items():
                if not (future := self._awaited.pop(key)[0]).cancelled():
                    future.set_result(result)
            self.background.leave()

    @cached_property
    def _scorer(self) -> Scorer:
        """A split has no distance, and may still need an embedder."""
        unused = DistanceSpec(FASTEST_DISTANCE, DISTANCES[FASTEST_DISTANCE])
        return (self.plan.distance or unused).load()


class ReplayWorkers(Workers):
    """Workers that call no model, for replaying a run from its store."""

    def __init__(self, plan: Plan, *, has_cluster: bool) -> None:
        """Answers that lack a distance are measured here, unless a cluster's scorers would."""
        super().__init__(plan)
        self._callers.clear()
        is_own = plan.distance and plan.distance.function
        has_saved_pairs = len(plan.sources.keys() - plan.live.keys()) > 1
        self._measures = is_own or has_saved_pairs or not has_cluster

    def _score(self, key: str, task: Task) -> None:
        if not self._measures:
            raise NotStoredError
        self._here(key, task)

    def _embed(self, key: str, task: Task) -> None:
        """Stock sentences are too little work to join a cluster for."""
        self._here(key, task)
