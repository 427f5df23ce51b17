"""Which model gets more right, and by how much?"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from raydist.cases import Episodes
from raydist.dialogue import Question
from raydist.errors import DeadEndError, InputError
from raydist.evidence.scores import (
    Marks,
    add_marks,
    is_settled,
    model_scores,
    score_differences,
    topic_scores,
    unparsed_answers,
)
from raydist.grading.marking import Marker
from raydist.grading.prompts import prompt_for
from raydist.lab.lab import Lab
from raydist.models.spec import ModelLike
from raydist.plan.inputs import read_inputs
from raydist.plan.plan import Job, Plan, Workload
from raydist.progress import Progress
from raydist.questions.pool import shuffled
from raydist.report.evaluation import score_notes, score_summary
from raydist.report.notes import nothing_answered
from raydist.results.evaluation import Scores
from raydist.settings import Settings
from raydist.settings.gathering import gather
from raydist.stats.looks import in_parts
from raydist.studies.publishing import common_fields, folder_for
from raydist.studies.study import Study, planner_for


def score(*models: ModelLike, config: str | Path | None = None, **options: Any) -> Scores:
    """Score `models` on `questions=FILE`, against its gold answers, with coupled sampling.

    The options are those of `raydist score`, with underscores. With `answers=FILE` it scores saved
    answers, and loads no model. Raises `InputError` or `RunError`, as `compare` does.
    """
    return prepare(gather("score", models, config, options)).run(Progress())


def method(lab: Lab, *, stop_early: bool) -> Scores:
    """Have every model answer, and mark the answers, until the order is settled or all are done."""
    plan, marks = lab.plan, dict[Question, Marks]()
    lab.stage("Scoring")
    # The cases' order decides the bootstrap's draws, so it must not be that of a file.
    order = shuffled(sorted(plan.questions, key=lambda question: question.number), plan.seed)
    parts, alpha = in_parts(plan.questions, plan.seed, stop_early)
    for part in parts:
        lab.ask(_jobs(plan, part))
        asked = {*marks, *part}
        evidence = lab.evidence(questions := [question for question in order if question in asked])
        for question, episodes in zip(questions, evidence.episodes, strict=True):
            marks[question] = marks.get(question) or _marks(question, episodes)
        add_marks(evidence, [marks[question] for question in questions])
        if is_settled(evidence, alpha):
            break
    if plan.live and evidence.table["reason"].is_not_null().all():
        raise DeadEndError(nothing_answered(lab.tally.total()))

    fields, coupled = common_fields(lab, evidence, blanks_are_wrong=True), plan.noise.coupled
    result = Scores(
        **fields | {"models": model_scores(evidence, fields["models"], alpha)},
        summary="",
        pairs=score_differences(evidence, alpha, may_be_coupled=coupled is not False),
        topics=topic_scores(evidence, alpha),
        unparsed_answers=unparsed_answers(evidence),
        coupled=coupled,
        questions=len(marks),
        stopped_early=len(marks) < len(order),
    )
    notes = score_notes(result, len(order), alpha) + result.notes
    return result.model_copy(update={"summary": score_summary(result), "notes": notes})


def _marks(question: Question, episodes: Episodes) -> Marks:
    """Each answer's mark. A blank one is wrong, unless its log's mark counts and says otherwise."""
    mark = Marker()
    return {
        model: [
            (each.steps[-1].mark or not each.answer.unanswered) and mark(question, each.steps[-1])
            for each in samples
        ]
        for model, samples in episodes.items()
    }


def _jobs(plan: Plan, questions: Sequence[Question]) -> list[Job]:
    """The jobs for some questions. A few get a second sample, which shows what coupling saves."""
    twice = set()
    if plan.noise.coupled and len(plan.sources) > 1 and plan.sampling.temperature:
        order = shuffled(plan.questions, plan.seed)
        twice = set(order[:50] + order[50::5])
    return [
        plan.job([question for question in questions if question in twice], twice=True),
        plan.job([question for question in questions if question not in twice]),
    ]


def prepare(settings: Settings) -> Study[Scores]:
    """Check the settings, and read the study's files."""
    if settings.answers and settings.models:
        raise InputError("--answers scores the models in its file. Leave out the other models.")
    if not (settings.has_saved or (settings.models and settings.questions)):
        raise InputError("score takes models and --questions FILE, or --answers FILE.")
    if settings.gold_as and not settings.questions:
        raise InputError("--gold-as is for the choices in --questions FILE. Give that too.")
    planner = planner_for(settings, partial(read_inputs, prompt=prompt_for))
    own = partial(method, stop_early=settings.stop_early)
    return Study(Scores, own, _workload, settings, planner, folder_for(settings))


def _workload(plan: Plan) -> Workload:
    sentence = f"{len(plan.cases):,} questions: up to {{calls}} generations."
    return Workload(_jobs(plan, plan.questions), sentence)
