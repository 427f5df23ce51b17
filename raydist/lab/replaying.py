"""Turning jobs on a log's cases into jobs on their steps, and the steps' distances back."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean

from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.lab.workers import Measurements
from raydist.plan.plan import Job

Parts = Mapping[Question, Sequence[Sequence[Question]]]
"""For a case's question: the questions that ask each of its logged episodes again."""


def stepwise(job: Job, parts: Parts) -> Job:
    return replace(job, questions=[step for q in job.questions for step in _steps(q, parts)])


async def by_case(
    steps: Awaitable[Measurements], jobs: Sequence[Job], parts: Parts
) -> Measurements:
    """The measurements of the `jobs`' own questions, once those of their `steps` are in."""
    return {
        pair: {
            question: _mean([found[step] for step in _steps(question, parts)])
            for job in jobs
            for question in job.questions
        }
        for pair, found in (await steps).items()
    }


def _steps(question: Question, parts: Parts) -> list[Question]:
    return [*chain(*parts[question])] if question in parts else [question]


def _mean(steps: Sequence[Measurement]) -> Measurement:
    """The steps' mean distance, with any conflict in the step that is furthest apart."""
    if not (known := [step for step in steps if step.distance is not None]):
        return Measurement(None)
    furthest = max(known, key=lambda step: step.distance or 0)
    distance = fmean(step.distance or 0 for step in known)
    return furthest._replace(distance=distance, identical=all(step.identical for step in steps))
