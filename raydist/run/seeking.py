"""Searches that go by traits, and not by distances: for one that is named, or for any."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from raydist.analysis.answered import Answered
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.ranking.pairs import Pair
from raydist.run.lab import Lab
from raydist.run.plan import Job, Plan
from raydist.run.rounds import PooledSearch, Supply
from raydist.run.workers import Measurements
from raydist.search.strategy import Strategy
from raydist.settings import Settings
from raydist.topics import Topics
from raydist.traits.base import Values

_LEAST_SPREAD = 0.25  # Of a trait's gaps, so that no one rare trait outweighs all else.
_A_LEAD = 1.5  # The z at which a topic's earlier questions point to one trait.


class TraitSearch(PooledSearch):
    """One pair's search for where B shows a trait more than A. It measures no distance."""

    measures = False

    def __init__(
        self,
        lab: Lab,
        strategies: Mapping[Pair, Strategy],
        key: str,
        supply: Supply,
        settings: Settings,
    ) -> None:
        super().__init__(lab, strategies, key, key, supply)
        self._settings = settings

    def measure(self, job: Job) -> Measurements:
        super().measure(job)
        trait = self._lab.plan.traits[str(self._settings.seek)]
        _, _, gaps, known = Answered(map(self._lab.exchange, job.questions))[trait]
        found = zip(job.questions, gaps.tolist(), known, strict=True)
        return {job.pairs[0]: {q: Measurement(gap if ok else None) for q, gap, ok in found}}

    def _job(self, questions: Sequence[Question]) -> Job:
        return search_job(self._lab.plan, questions, self._settings)


class ChangeSearch(PooledSearch):
    """One pair's search for any change, where each model gives one answer and shares no noise.

    A distance would then lead to the topics that allow many answers. So a topic's first questions
    score by how unusual their largest gap is, and later ones by whether that gap comes again, in
    the same direction. For equal models, that is 0 on average on any topic.
    """

    def __init__(
        self, lab: Lab, strategies: Mapping[Pair, Strategy], key: str, supply: Supply
    ) -> None:
        super().__init__(lab, strategies, key, key, supply)
        self._gaps: dict[Topics, list[Values]] = defaultdict(list)

    def measure(self, job: Job) -> Measurements:
        super().measure(job)
        answered = Answered(map(self._lab.exchange, job.questions))
        gaps = np.column_stack([answered[trait].gaps for trait in self._lab.plan.traits.values()])
        seen = np.vstack([gaps, *(gap for each in self._gaps.values() for gap in each)])
        spread = np.sqrt(np.square(seen).mean(axis=0)).clip(min=_LEAST_SPREAD)
        usual, found = abs(seen / spread).max(axis=1).mean(), {}
        for question, gap in zip(job.questions, gaps, strict=True):
            earlier, z = self._gaps[self._supply.topics_of(question)], gap / spread
            lead = sum(earlier, 0 * gap) / spread / np.sqrt(len(earlier) or 1)
            trait = abs(lead).argmax()
            follows = abs(lead[trait]) >= _A_LEAD
            score = z[trait] * np.sign(lead[trait]) if follows else abs(z).max() - usual
            found[question] = Measurement(round(float(score), 9))
            earlier.append(gap)
        return {job.pairs[0]: found}


def search_job(plan: Plan, questions: Sequence[Question], settings: Settings) -> Job:
    """A trait's gap is 0 on average for equal models, so to seek one takes no second sample."""
    job = plan.job(questions, plan.comparable_pairs())
    return replace(job, samples=min(job.samples, settings.samples or 1)) if settings.seek else job
