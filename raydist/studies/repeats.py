"""Whether an API repeats itself at temperature 0. Some refuse that setting, and some ignore it."""

from raydist.lab.lab import Lab
from raydist.plan.plan import Job, Plan
from raydist.studies.baseline import baseline_of

_QUESTIONS = 20


def repeat_job(plan: Plan) -> Job | None:
    """The baseline's first questions, twice, for each model that is only trusted to be greedy."""
    labels = [label for label, source in plan.live.items() if not source.model.checkpoint]
    labels = [label for label in labels if label in plan.sources and plan.noise.greedy]
    return Job(labels, baseline_of(plan)[:_QUESTIONS], twice=True) if labels else None


def varying_models(lab: Lab, job: Job) -> list[str]:
    """Those of the job's models that gave two different answers to one of its questions."""
    lab.stage("Checking for sampling noise")
    lab.ask([job])
    cases = lab.evidence([question for question in job.questions if lab.written(question)]).episodes
    return [
        label
        for label in job.labels
        if any(len({each.answer.text for each in case[label]} - {""}) > 1 for case in cases)
    ]
