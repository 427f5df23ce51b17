"""A comparison's baseline, and the second answers that show how much of a distance is noise."""

from collections.abc import Sequence
from dataclasses import replace

from raydist.distances.estimators import known_distances
from raydist.evidence.difference import FEWEST_LEANS
from raydist.evidence.doubts import MOST_LACKING
from raydist.lab.lab import Lab
from raydist.lab.workers import ByQuestion
from raydist.plan.plan import Job, Plan
from raydist.stats.looks import looks, with_shares
from raydist.studies.baseline import baseline_of

MOST_ASKED_AGAIN = 30


def baseline_jobs(plan: Plan) -> list[Job]:
    """The baseline's two jobs. In the first, each model is also measured against itself.

    For coupled models, a few questions give that scale. Without coupling, equal models are apart
    too, and it takes the whole baseline to tell whether these differ by more.
    """
    questions, pairs = baseline_of(plan), plan.comparable_pairs()
    twice = len(questions)
    if plan.needs_probabilities or (plan.noise.single_answers and not plan.is_saved):
        twice = 0
    elif not plan.is_saved and plan.noise.coupled and plan.samples == 1:
        twice = min(40, max(10, len(questions) // 5))
    return [plan.job(questions[:twice], pairs, twice=True), plan.job(questions[twice:], pairs)]


def looks_at(plan: Plan) -> list[tuple[int, float]]:
    """After how many of the user's cases the gate is judged, and each look's share of the error."""
    total, saved = len(plan.cases), [s for m, s in plan.sources.items() if m not in plan.live]
    # Where a file lacks many answers, a sample of the cases must not be allowed to miss that.
    lacking = (sum(not source.can_answer(q) for q in plan.questions) for source in saved)
    stops = plan.stops_early and all(count <= MOST_LACKING * total / 2 for count in lacking)
    return with_shares(looks(total) if stops else [total])


def parts_of(jobs: Sequence[Job], start: int, end: int) -> list[Job]:
    """The jobs, cut down to the questions from `start` to `end` of them all."""
    parts = []
    for job in jobs:
        parts.append(replace(job, questions=job.questions[max(0, start) : max(0, end)]))
        start, end = start - len(job.questions), end - len(job.questions)
    return parts


def asks_again(plan: Plan) -> bool:
    """Whether a live model stands beside a log of single answers, and may be asked twice."""
    return plan.noise.single_answers and not (plan.is_saved or plan.noise.is_given)


def second_answers(lab: Lab, fresh: ByQuestion) -> ByQuestion:
    """Ask a live model again where its answer is furthest from a log's, and measure its lean.

    Two models can differ on every question and in no trait, as when each picks another address. If
    the live one then repeats itself, and not the log, that was no chance. Swapping the two first
    answers would not change which questions are asked again, so the test of the lean stays exact.
    """
    plan, pairs = lab.plan, lab.plan.comparable_pairs()
    if not asks_again(plan):
        return {}
    # In a replay, only a case's first part is asked again. The others depend on the logged one.
    cases = {lab.first_part(question): question for question in fresh}
    firsts = lab.measure([plan.job([*cases], pairs)])[pairs[0]] if plan.replay else fresh
    apart = {question: d for question, d in known_distances(firsts).items() if d > 0}
    if len(apart) < FEWEST_LEANS:
        return {}
    furthest = sorted(apart, key=apart.__getitem__, reverse=True)[:MOST_ASKED_AGAIN]
    lab.stage("Asking again")
    found = lab.measure([plan.job(furthest, pairs, twice=True)])[pairs[0]]
    return {cases[q]: fresh[cases[q]]._replace(lean=found[q].lean) for q in furthest}
