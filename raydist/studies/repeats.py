"""Whether an API repeats itself at temperature 0. Some refuse that setting, and some ignore it."""

from raydist.lab.lab import Lab
from raydist.plan.plan import Job
from raydist.studies.baseline import baseline_of

_QUESTIONS = 20


def varying_models(lab: Lab) -> list[str]:
    """Of the models that are only trusted to be greedy, those that answer one question in two ways.

    They are asked the baseline's first questions, so that the study has use for the answers.
    """
    plan = lab.plan
    labels = [m for m in plan.sources if m in plan.live and not plan.live[m].model.checkpoint]
    if not (labels and plan.noise.greedy):
        return []
    lab.stage("Checking for sampling noise")
    lab.ask([Job(labels, questions := baseline_of(plan)[:_QUESTIONS], twice=True)])
    cases = lab.evidence([*filter(lab.written, questions)]).episodes
    return [
        label
        for label in labels
        if any(len({each.answer.text for each in case[label]} - {""}) > 1 for case in cases)
    ]
