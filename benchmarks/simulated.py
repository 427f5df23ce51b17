"""A lab whose distances come from a function, so that whole studies run in a second or two."""

import random
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.keys import seed_of
from raydist.launch.planning import plan_distances
from raydist.ranking.pairs import Pair
from raydist.run.lab import Begun, Lab
from raydist.run.plan import Job, Plan
from raydist.run.workers import Measurements, Workers
from raydist.settings.gathering import gather
from raydist.store import Store
from raydist.topics import Topics

World = Callable[[Pair, Topics, random.Random], float]
"""One question's distance."""


@cache
def _plan(labels: str) -> Plan:
    """On ICD-10, with models that are never called."""
    models = [f"openai:{label},base_url=http://127.0.0.1:9/v1" for label in labels]
    return plan_distances(gather("rank", models, None, {"distance": "lexical"}))


class SimulatedLab(Lab):
    def __init__(self, world: World, seed: int, labels: str = "ab") -> None:
        super().__init__(plan := _plan(labels), Store(Path(":memory:")), Workers(plan))
        self._world, self._seed = world, seed
        self.generations: set[tuple[str, Question]] = set()

    def begin(self, jobs: Sequence[Job], *, measure: bool = True) -> Begun:
        found: Measurements = {pair: {} for job in jobs for pair in job.pairs}
        for job in jobs:
            self.generations.update((label, q) for label in job.labels for q in job.questions)
            for pair in job.pairs:
                found[pair] |= {
                    question: self._measure(pair, question) for question in job.questions
                }
        (begun := Begun()).set_result(found)
        return begun

    def _measure(self, pair: Pair, q: Question) -> Measurement:
        rng = random.Random(seed_of(self._seed, pair, [q.topics, q.purpose, q.number]))
        value = self._world(pair, q.topics, rng)
        return Measurement(value, excess=value)
