"""The baseline: the questions that no search chose, against which findings are tested."""

from dataclasses import replace

from raydist.dialogue import Question
from raydist.questions.drawing import baseline_questions, in_random_order
from raydist.questions.pool import shuffled
from raydist.run.plan import Job, Plan
from raydist.settings import COMPARISON_BASELINE, Settings


def baseline_size(plan: Plan, settings: Settings) -> int:
    """Of written questions."""
    is_ours = settings.study == "compare" and "baseline" not in settings.model_fields_set
    return COMPARISON_BASELINE if is_ours and plan.sparing and plan.writer else settings.baseline


def baseline_of(plan: Plan, settings: Settings) -> list[Question]:
    """Questions on random tuples; or else the user's own, or a random sample of those."""
    if plan.writer:
        return baseline_questions(
            plan.tree, settings.k, baseline_size(plan, settings), settings.seed
        )
    if plan.picks:
        sample = shuffled(plan.questions, settings.seed)[: plan.picks.baseline]
        return [replace(question, purpose="baseline") for question in sample]
    return in_random_order(plan.questions)


def baseline_jobs(plan: Plan, settings: Settings) -> list[Job]:
    """A comparison's baseline. In the first job, each model is also measured against itself.

    For coupled models, a few questions give that scale. Without coupling, equal models are apart
    too, and it takes the whole baseline to tell whether these differ by more.
    """
    questions, pairs = baseline_of(plan, settings), plan.comparable_pairs()
    twice = len(questions)
    if plan.needs_probabilities or (plan.single_answers and not plan.is_saved):
        twice = 0
    elif not plan.is_saved and plan.coupled and plan.samples == 1:
        twice = min(40, max(10, len(questions) // 5))
    return [plan.job(questions[:twice], pairs, twice=True), plan.job(questions[twice:], pairs)]
