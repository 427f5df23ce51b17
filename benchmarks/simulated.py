"""A lab whose distances come from a function, so that whole studies run in a second or two."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from raydist.cluster.work import Campaign, Job, Pair
from raydist.distances.estimators import Measurement
from raydist.keys import seed_of
from raydist.questions.slot import Slot
from raydist.results import Tally
from raydist.topics import Topics

World = Callable[[Pair, Topics, random.Random], float]
"""One question's distance."""


class SimulatedLab:
    def __init__(self, world: World, seed: int) -> None:
        self._world, self._seed = world, seed
        self._memory: dict[str, Any] = {}
        self.generations: set[tuple[str, Slot]] = set()

    def stage(self, name: str, total: int | None = None) -> None:
        """There is no one to tell."""

    def supply(self, jobs: Sequence[Job]) -> None:
        self.measure(jobs)

    def measure(self, jobs: Sequence[Job]) -> list[list[Measurement]]:
        return [[self._measure(job.pair, slot) for slot in job.slots] for job in jobs]

    def _measure(self, pair: Pair, slot: Slot) -> Measurement:
        self.generations.update((label, slot) for label in pair)
        value = self._world(pair, slot.topics, random.Random(seed_of(self._seed, pair, slot)))
        return Measurement(value, excess=value)

    def search(self, campaign: Campaign) -> None:
        while jobs := campaign.ask():
            for job, found in zip(jobs, self.measure(jobs), strict=True):
                campaign.tell(job, found)

    def transcript(self, labels: Sequence[str], slot: Slot) -> tuple[str, dict[str, str]]:
        return str(slot), dict.fromkeys(labels, "")

    def recall(self, key: str) -> Any:
        return self._memory.get(key)

    def remember(self, values: Mapping[str, Any]) -> None:
        self._memory.update(values)

    def tally(self) -> Tally:
        return Tally()
