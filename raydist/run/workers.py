"""Where a `Lab`'s work runs: in this process, or on Ray (see `raydist.cluster.workers`)."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeVar

from raydist.dialogue import Answer, Question
from raydist.distances.base import Case, Distance
from raydist.distances.estimators import Measurement, Scoring
from raydist.models.engine import Request
from raydist.questions.cleaning import Draft
from raydist.ranking.pairs import Pair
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
    """Workers in this process. They measure saved answers, and call no model.

    Each method yields its results in batches, as they are ready, so that the lab can store what has
    been paid for. A failure is raised after the last batch that succeeded.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.metrics = plan, Metrics()
        self.on_progress: Callable[[str], None] = lambda activity: None
        """The lab sets this. It is called often, with what the models are doing."""

    def draft(self, questions: Mapping[str, Question], attempt: int) -> Iterator[dict[str, Draft]]:
        """The writer's drafts for these unwritten questions, under the same keys."""
        raise NotStoredError

    def generate(self, work: Mapping[str, Mapping[str, Request]]) -> Iterator[dict[str, Answer]]:
        """The answers, by key, to requests that are given by model identity and key."""
        raise NotStoredError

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

    def score(self, cases: Sequence[Case], scoring: Scoring) -> Iterator[dict[int, Measurement]]:
        raise NotStoredError


def batches(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few batches as `most` allows, of even size."""
    count = -(-len(items) // most)
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


async def all_of(work: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Like `gather`, but a failure waits for the others, so that what they paid for is stored."""
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
