"""A Tune trial: one round of the search, answered by all models and measured for all pairs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import wait
from statistics import fmean
from typing import Any

import ray
from ray import tune

from raydist.cluster.client import Client
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.lab.handover import Doing
from raydist.lab.rounds import Round
from raydist.lab.workers import Measurements

_SECONDS_A_STEP = 0.3


class RoundTrial(tune.Trainable):  # type: ignore[misc]
    """Each step reports the answers that have come, for the store, and the last the distances."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        """`tune.with_resources` would show the trials under another class's name."""
        return tune.PlacementGroupFactory([dict(config["needs"])])

    def setup(self, config: dict[str, Any]) -> None:
        """No work begins here, since Tune may set a trial up in two actors, and then drop one."""
        self._doing: Doing | None = None

    def step(self) -> dict[str, Any]:
        if not self._doing:
            coordinator, name = ray.get_actor(self.config["coordinator"]), self.config["name"]
            self._round, handover = ray.get(ray.get(coordinator.take.remote(name))[0])
            self._workers = Client(handover.plan, coordinator, name)
            self._doing = Doing(handover, self._workers)
        begun, workers = self._doing.begun, self._workers
        if workers.background.failure:
            has_ended = workers.drain(_SECONDS_A_STEP)
        else:
            has_ended = not wait([begun], _SECONDS_A_STEP).not_done and not begun.exception()
        if has_ended:
            workers.background.close()  # That puts the last replies in the trial's store.
        if (records := self._doing.new_records()).rows or not has_ended:
            return {"records": records}
        if workers.background.failure:
            return {"done": True}  # The driver goes on with the round, and meets the same failure.
        return {"done": True, "batches": workers.parcels, **_report(self._round, begun.result())}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.setup(new_config)
        return True

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """The run's store has all that a trial has done."""


def topics_of(question: Question) -> str:
    return " + ".join(question.topics)


def _report(round: Round, found: Measurements) -> dict[str, Any]:
    """Every distance, for the strategies; and the proposers' means, for people."""
    by_topics, by_pair = defaultdict(list), []
    for pair, questions in round.shares:
        own = [found.get(pair, {}).get(q, Measurement(None)).distance for q in questions]
        by_pair.append(_mean(own))
        for question, distance in zip(questions, own, strict=True):
            by_topics[topics_of(question)].append(distance)
    return {
        "distance": _mean(by_pair),
        "distances": by_pair,
        "topic_distances": [*map(_mean, by_topics.values())],
        "measured": [[own[q].distance for q in round.job.questions] for own in found.values()],
    }


def reported(round: Round, measured: Sequence[Sequence[float | None]]) -> Measurements:
    """The measurements in a trial's last result."""
    return {
        pair: dict(zip(round.job.questions, map(Measurement, row), strict=True))
        for pair, row in zip(round.job.pairs, measured, strict=False)
    }


def _mean(distances: Iterable[float | None]) -> float:
    return fmean([d for d in distances if d is not None and not math.isnan(d)] or [math.nan])
