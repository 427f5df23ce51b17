"""Searches that go by traits, and not by distances: for one that is named, or for any."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.evidence.pairing import Pairing
from raydist.lab.workers import Measurements
from raydist.plan.jobs import Job
from raydist.plan.plan import Plan
from raydist.studies.rounds import SearchRounds
from raydist.topics import Topics
from raydist.traits.base import Values

_LEAST_SPREAD = 0.25  # Of a trait's gaps, so that no one rare trait outweighs all else.
_A_LEAD = 1.5  # The z at which a topic's earlier questions point to one trait.


class TraitSearch(SearchRounds):
    """One pair's search for where B shows a trait more than A. It measures no distance."""

    measures = False

    def measure(self, job: Job) -> Measurements:
        super().measure(job)
        trait = self._lab.plan.traits[str(self._lab.plan.search.seek)]
        _, _, gaps, known = Pairing(self._lab.evidence(job.questions))[trait]
        found = zip(job.questions, gaps.tolist(), known, strict=True)
        return {job.pairs[0]: {q: Measurement(gap if ok else None) for q, gap, ok in found}}

    def _job(self, questions: Sequence[Question]) -> Job:
        return search_job(self._lab.plan, questions)


class ChangeSearch(SearchRounds):
    """One pair's search for any change, where each model gives one answer and shares no noise.

    A distance would then lead to the topics that allow many answers. So a topic's first questions
    score by how unusual their largest gap is, and later ones by whether that gap comes again, in
    the same direction. For equal models, that is 0 on average on any topic.
    """

    @cached_property
    def _gaps(self) -> dict[Topics, list[Values]]:
        """For each topic, the gap in every trait on each of its questions so far."""
        return defaultdict(list)

    def measure(self, job: Job) -> Measurements:
        super().measure(job)
        pairing = Pairing(self._lab.evidence(job.questions))
        gaps = np.column_stack([pairing[trait].gaps for trait in self._lab.plan.traits.values()])
        seen = np.vstack([gaps, *(gap for each in self._gaps.values() for gap in each)])
        spread = np.sqrt(np.square(seen).mean(axis=0)).clip(min=_LEAST_SPREAD)
        usual, found = abs(seen / spread).max(axis=1).mean(), {}
        for question, gap in zip(job.questions, gaps, strict=True):
            earlier, z = self._gaps[self._questions.topics_of(question)], gap / spread
            lead = sum(earlier, 0 * gap) / spread / np.sqrt(len(earlier) or 1)
            trait = abs(lead).argmax()
            follows = abs(lead[trait]) >= _A_LEAD
            score = z[trait] * np.sign(lead[trait]) if follows else abs(z).max() - usual
            found[question] = Measurement(round(float(score), 9))
            earlier.append(gap)
        return {job.pairs[0]: found}


def search_job(plan: Plan, questions: Sequence[Question]) -> Job:
    """The job for a search's questions.

    A trait's gap is 0 on average for equal models, so `--seek` takes no second sample by default.
    """
    job = plan.job(questions, plan.comparable_pairs())
    return replace(job, samples=1) if plan.search.seek and not plan.noise.is_given else job
