"""A lab whose distances come from a function, so that whole studies run in a second or two."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from raydist.cases import Case, Pair
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.evidence.difference import difference_p
from raydist.evidence.error_rate import ErrorRate
from raydist.evidence.fresh import FreshCases
from raydist.evidence.roles import Roles
from raydist.evidence.table import Evidence
from raydist.evidence.themes import tested_nominees
from raydist.hashing import seed_of
from raydist.lab.lab import Begun, Lab
from raydist.lab.workers import Measurements, Workers
from raydist.plan.plan import Job, Plan
from raydist.plan.topics import inputs_with_topics
from raydist.results.comparison import Distinguisher, Theme
from raydist.settings.gathering import gather
from raydist.store.records import Store
from raydist.studies.study import planner_for
from raydist.topics import Topics
from raydist.traits import built_in

World = Callable[[Pair, Topics, random.Random], float]
"""One question's distance."""


@cache
def _plan(labels: str) -> Plan:
    """On ICD-10, with models that are never called."""
    models = [f"openai:{label},base_url=http://127.0.0.1:9/v1" for label in labels]
    settings = gather(
        "compare" if len(labels) == 2 else "rank", models, None, {"distance": "lexical"}
    )
    return planner_for(settings, inputs_with_topics).preview()


class SimulatedLab(Lab):
    """`options` are those of the search, such as `budget`. It has no answers, and so no traits."""

    def __init__(self, world: World, seed: int, labels: str = "ab", **options: Any) -> None:
        plan = _plan(labels)
        plan = replace(plan, seed=seed, search=replace(plan.search, **options), traits={})
        super().__init__(plan, Store(Path(":memory:")), Workers(plan))
        self._world = world
        self.generations: set[tuple[str, Question]] = set()
        self.tally.with_text.update(labels)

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

    def _case(self, question: Question) -> Case:
        return Case(question)

    def _measure(self, pair: Pair, q: Question) -> Measurement:
        rng = random.Random(seed_of(self.plan.seed, pair, [q.topics, q.purpose, q.number]))
        value = self._world(pair, q.topics, rng)
        return Measurement(value, excess=value)


def findings(evidence: Evidence, roles: Roles, seed: int) -> list[Theme | Distinguisher]:
    """A comparison's findings from its distances alone, the themes first."""
    fresh = FreshCases(evidence, roles)
    rate = ErrorRate(difference_p(fresh, [built_in("length")], seed), 2)
    themes, tuples = tested_nominees(fresh, [], rate, seed)
    return [*themes, *tuples]
