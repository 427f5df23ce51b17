"""Which model gets more right, and by how much?"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from raydist.analysis.notes import nothing_answered
from raydist.analysis.scores import mark_until_settled, scores
from raydist.dialogue import Question
from raydist.errors import DeadEndError, InputError
from raydist.grading.prompts import prompt_for
from raydist.launch.planning import plan_answers
from raydist.launch.publishing import folder_for
from raydist.launch.saved import read_inputs
from raydist.launch.study import Study
from raydist.models.spec import ModelLike
from raydist.results import Scores
from raydist.run.lab import Lab
from raydist.run.plan import Job, Plan
from raydist.run.progress import Progress
from raydist.settings import Settings
from raydist.settings.gathering import gather
from raydist.stats.looks import shuffled


def score(*models: ModelLike, config: str | Path | None = None, **options: Any) -> Scores:
    """Score `models` on `questions=FILE`, against its gold answers, with coupled sampling.

    The options are those of `raydist score`, with underscores. With `answers=FILE` it scores saved
    answers, and loads no model. Raises `InputError` or `RunError`, as `compare` does.
    """
    return prepare(gather("score", models, config, options)).run(Progress())


def method(lab: Lab, settings: Settings) -> Scores:
    """Have every model answer, and mark the answers, until the order is settled or all are done."""
    plan = lab.plan
    lab.stage("Scoring")
    sheet, alpha = mark_until_settled(
        plan.questions,
        lambda some: lab.answer(_jobs(plan, some, settings)),
        list(plan.sources),
        plan.samples,
        settings,
    )
    if plan.live and not sheet.answered:
        raise DeadEndError(nothing_answered(lab.tally()))
    return scores(sheet, alpha, plan.coupled, lab.result_fields(blanks_are_wrong=True))


def _jobs(plan: Plan, questions: Sequence[Question], settings: Settings) -> list[Job]:
    """What coupling saves shows only between two samples of a question, so some get a second."""
    twice = set()
    if plan.coupled and len(plan.sources) > 1 and settings.temperature:
        order = shuffled(plan.questions, settings.seed)
        twice = set(order[:50] + order[50::5])
    return [
        plan.job([question for question in questions if question in twice], twice=True),
        plan.job([question for question in questions if question not in twice]),
    ]


def prepare(settings: Settings) -> Study[Scores]:
    """Check the settings, and plan the study."""
    if settings.answers and settings.models:
        raise InputError("--answers scores the models in its file. Leave out the other models.")
    if not (settings.has_saved or (settings.models and settings.questions)):
        raise InputError("score takes models and --questions FILE, or --answers FILE.")
    if settings.gold_as and not settings.questions:
        raise InputError("--gold-as is for the choices in --questions FILE. Give that too.")
    plan = plan_answers(settings, read_inputs(settings, prompt_for))
    jobs = _jobs(plan, plan.questions, settings)
    cost = f"{len(plan.questions):,} questions: up to {{calls}} generations."
    return Study(Scores, method, settings, plan, folder_for(settings), jobs, cost)
