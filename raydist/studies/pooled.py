"""The searches of many pairs, over one pool of questions that all of their models answer.

An answer serves every pair that its model is in, so a pool costs one generation a model and a
question, and each pair learns from all of it. Pairs take turns to propose its tuples.
"""

import random
from collections.abc import Mapping, Sequence

from raydist.cluster.work import Job, Pair
from raydist.distances.estimators import Measurement, Scoring
from raydist.keys import seed_of
from raydist.questions.slot import Slot, SlotCounter
from raydist.search import Strategy
from raydist.search.strategy import QUESTIONS_PER_EVALUATION
from raydist.studies.lab import Lab
from raydist.topics import Topics

_MOST_PROPOSERS = 10


def pooled_budget(budget: int, models: int) -> int:
    """The questions in a pool that stands in for a search of `budget` for each pair.

    It must cover every model's weak topics, so it grows with them, to a quarter of the generations
    of separate searches. From eight models on it stays there, so that cost is linear in models.
    """
    return int(budget * min(1.75, max(1, (models - 1) / 4)))


class PooledCampaign:
    """Its proposals are stored, so that a resumed run repeats them whatever the machine.

    Those of the first half of the budget go under `common`, and the rest under `own`. Pairs that
    join a run later inherit that half, which the run's other models have already answered.
    """

    def __init__(
        self, strategies: Mapping[Pair, Strategy], scoring: Scoring, lab: Lab, common: str, own: str
    ) -> None:
        self._strategies, self._scoring, self._lab = strategies, scoring, lab
        self._common, self._own = common, own
        self._counter = SlotCounter("search")
        self.slots: list[Slot] = []

    def ask(self) -> list[Job]:
        clock = next(iter(self._strategies.values()))  # All have been told the same tuples.
        key = f"{self._common if clock.spent < clock.evaluations / 2 else self._own}-{clock.spent}"
        if (tuples := self._lab.recall(key)) is None:
            self._lab.remember({key: (tuples := self._propose(clock))})
        slots = tuple(
            self._counter.take(tuple(t)) for t in tuples for _ in range(QUESTIONS_PER_EVALUATION)
        )
        self.slots += slots
        return [Job(pair, slots, self._scoring) for pair in self._strategies if slots]

    def tell(self, job: Job, measurements: Sequence[Measurement]) -> None:
        step = QUESTIONS_PER_EVALUATION
        self._strategies[job.pair].tell(
            (
                job.slots[at].topics,
                [m.distance for m in measurements[at : at + step] if m.distance is not None],
            )
            for at in range(0, len(measurements), step)
        )

    def _propose(self, clock: Strategy) -> list[Topics]:
        size = clock.round_size()
        if not clock.spent or not size:
            return clock.ask()  # With no evidence yet, all would propose the same.
        # Pairs with no model in common, so that the round serves as many models as it can.
        rng, busy = random.Random(seed_of("turn", clock.seed, clock.spent)), set[str]()
        proposers: list[Strategy] = []
        for pair in rng.sample(list(self._strategies), len(self._strategies)):
            if busy.isdisjoint(pair) and len(proposers) < min(size, _MOST_PROPOSERS):
                busy.update(pair)
                proposers.append(self._strategies[pair])
        count = len(proposers)
        shares = [size * (n + 1) // count - size * n // count for n in range(count)]
        return [t for strategy, n in zip(proposers, shares, strict=True) for t in strategy.ask(n)]
