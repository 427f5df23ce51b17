"""Where a `Lab`'s work runs: in this process, or on Ray (see `raydist.cluster.workers`)."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeVar

from raydist.dialogue import Answer, Question
from raydist.distances.base import Case, Distance
from raydist.distances.estimators import Measurement, Scoring
from raydist.models.engine import CallBudget, Request
from raydist.questions.cleaning import Draft
from raydist.ranking.pairs import Pair
from raydist.run.calling import call_function
from raydist.run.plan import Job, Plan
from raydist.run.progress import Metrics

T = TypeVar("T")
SCORING_BATCH = 64


class Rounds(Protocol):
    """A search that moves in rounds, each of which is proposed from the earlier ones alone."""

    def ask(self) -> Job | None:
        """The next round, or None when the search is over."""

    def measure(self, job: Job) -> Mapping[Pair, Mapping[Question, Measurement]]: ...

    def tell(self, pair: Pair, measurements: Mapping[Question, Measurement]) -> None: ...


class NotStoredError(Exception):
    """The study needs work from a model that the store doesn't have."""


class Workers:
    """Workers in this process. They measure answers, and call the models that are functions.

    Each method yields its results in batches, as they are ready, so that the lab can store what has
    been paid for. A failure is raised after the last batch that succeeded.
    """

    def __init__(self, plan: Plan, max_calls: int | None = None) -> None:
        self.plan, self.metrics, self._budget = plan, Metrics(), CallBudget(max_calls)
        self.on_progress: Callable[[str], None] = lambda activity: None
        """The lab sets this. It is called often, with what the models are doing."""

    def draft(self, questions: Mapping[str, Question], attempt: int) -> Iterator[dict[str, Draft]]:
        """The writer's drafts for these unwritten questions, under the same keys."""
        writer = self.plan.writer
        assert writer
        requests = {key: writer.request(question, attempt) for key, question in questions.items()}
        for batch in self.generate({writer.model.identity: requests}):
            yield {key: writer.read(questions[key], attempt, batch[key]) for key in batch}

    def generate(self, work: Mapping[str, Mapping[str, Request]]) -> Iterator[dict[str, Answer]]:
        """The answers, by key, to requests that are given by model identity and key."""
        deployed = {id: work[id] for id in work if id in self.plan.deployed}
        for id in (id for id in work if id not in deployed):
            for batch in call_function(self.plan.models[id], work[id], self._permit):
                yield batch
                self.on_progress(f"{self.plan.models[id].label} is answering")
        if deployed:
            yield from self._send(deployed)

    def _send(self, work: Mapping[str, Mapping[str, Request]]) -> Iterator[dict[str, Answer]]:
        """As `generate`, for the models that are deployed."""
        raise NotStoredError

    def _permit(self, calls: int) -> int:
        return self._budget.take(calls)

    def score(self, cases: Sequence[Case], scoring: Scoring) -> Iterator[dict[int, Measurement]]:
        """The measurements, by their place in `cases`."""
        for places in batches(range(len(cases)), SCORING_BATCH):
            found = self._distance.measure([cases[place] for place in places], scoring)
            yield dict(zip(places, found, strict=True))
            self.on_progress("")

    def search(self, rounds: Rounds) -> None:
        """Run a search to its end."""
        while job := rounds.ask():
            for pair, measurements in rounds.measure(job).items():
                rounds.tell(pair, measurements)

    @cached_property
    def _distance(self) -> Distance:
        assert self.plan.distance
        return self.plan.distance.load()


class ReplayWorkers(Workers):
    """Workers that do nothing, for replaying a run from its store."""

    def generate(self, work: Mapping[str, Mapping[str, Request]]) -> Iterator[dict[str, Answer]]:
        raise NotStoredError

    def score(self, cases: Sequence[Case], scoring: Scoring) -> Iterator[dict[int, Measurement]]:
        """Only what no store keeps: a function's distances, and those between saved answers."""
        is_own = self.plan.distance and self.plan.distance.function
        if not is_own and len(self.plan.sources.keys() - self.plan.live.keys()) < 2:
            raise NotStoredError
        return super().score(cases, scoring)


def batches(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few batches as `most` allows, of even size."""
    count = -(-len(items) // most)
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


async def all_of(work: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Like `gather`, but a failure waits for the others, so that what they paid for is stored."""
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
