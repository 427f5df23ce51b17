"""One pair's search, as rounds of jobs."""

from collections.abc import Sequence

from raydist.cluster.work import Job, Pair
from raydist.distances.estimators import Measurement, Scoring
from raydist.questions.slot import SlotCounter
from raydist.search import Strategy
from raydist.search.strategy import QUESTIONS_PER_EVALUATION
from raydist.studies.lab import Lab


def tell(strategy: Strategy, job: Job, measurements: Sequence[Measurement]) -> None:
    step = QUESTIONS_PER_EVALUATION
    strategy.tell(
        (
            job.slots[at].topics,
            [m.distance for m in measurements[at : at + step] if m.distance is not None],
        )
        for at in range(0, len(measurements), step)
    )


class PairCampaign:
    """Its proposals are stored under `key`, so a resumed run repeats them whatever the machine."""

    def __init__(
        self, strategy: Strategy, pair: Pair, scoring: Scoring, lab: Lab, key: str
    ) -> None:
        self._strategy, self._pair, self._scoring = strategy, pair, scoring
        self._lab, self._key = lab, key
        self._slots = SlotCounter("search")

    def ask(self) -> list[Job]:
        key = f"{self._key}-{self._strategy.spent}"
        if (tuples := self._lab.recall(key)) is None:
            self._lab.remember(key, tuples := self._strategy.ask())
        slots = [
            self._slots.take(tuple(t)) for t in tuples for _ in range(QUESTIONS_PER_EVALUATION)
        ]
        return [Job(self._pair, tuple(slots), self._scoring)] if slots else []

    def tell(self, job: Job, measurements: Sequence[Measurement]) -> None:
        tell(self._strategy, job, measurements)
