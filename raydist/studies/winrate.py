"""Whose answers does a judge prefer?"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from raydist.dialogue import Answer, Question
from raydist.errors import DeadEndError, InputError
from raydist.evidence.wins import (
    Judged,
    Judgements,
    add_wins,
    judge_pairs,
    judge_until_settled,
    win_table,
)
from raydist.grading.judging import judge_prompt
from raydist.lab.lab import Lab
from raydist.models.spec import ModelLike
from raydist.plan.inputs import Inputs, read_inputs
from raydist.plan.plan import Job, Plan, Workload
from raydist.plan.sources import SavedSource
from raydist.progress import Progress
from raydist.readers.table import lookalikes
from raydist.readers.verdicts import Verdict, read_verdicts
from raydist.report.evaluation import winrate_notes, winrate_summary
from raydist.report.notes import nothing_judged
from raydist.results.evaluation import WinRates
from raydist.settings import Settings, as_terms
from raydist.settings.gathering import gather
from raydist.studies.publishing import common_fields, folder_for
from raydist.studies.study import Study, planner_for


def winrate(*models: ModelLike, config: str | Path | None = None, **options: Any) -> WinRates:
    """Have `judge=MODEL` compare the answers of `models` to `questions=FILE`, pair by pair.

    The options are those of `raydist winrate`, with underscores. `answers=FILE` takes the place of
    the models, and `verdicts=FILE` that of the judge too. Raises as `compare` does.
    """
    return prepare(gather("winrate", models, config, options)).run(Progress())


def method(lab: Lab, *, stop_early: bool) -> WinRates:
    """Have every model answer, and the judge compare each pair, until the order is settled."""
    plan, judge = lab.plan, lab.plan.judge
    assert judge

    def ask_judge(prompts: Sequence[str]) -> list[Answer]:
        lab.stage("Judging")
        return lab.replies(judge, prompts)

    def judged(questions: Sequence[Question]) -> Judgements:
        lab.stage("Answering")
        lab.ask([plan.job(questions)])
        return judge_pairs(lab.evidence(questions), ask_judge)

    models = len(plan.sources)
    found = judge_until_settled(plan.questions, judged, models, plan.seed, stop_early=stop_early)
    if not found.verdicts:
        raise DeadEndError(nothing_judged(lab.tally.total()))
    evidence = lab.evidence([question for question in plan.questions if question in lab.asked])
    add_wins(evidence, found.verdicts)
    fields = {"judge": judge.info, "coupled": plan.noise.coupled}
    return _result(found, common_fields(lab, evidence) | fields)


def _result(found: Judged, fields: Mapping[str, Any]) -> WinRates:
    result = win_table(found, fields)
    notes = winrate_notes(result, found.available, found.alpha) + result.notes
    return result.model_copy(update={"summary": winrate_summary(result), "notes": notes})


def prepare(settings: Settings) -> Study[WinRates]:
    """Check the settings, and read the study's files."""
    if settings.verdicts:
        return _from_verdicts(settings)
    live = len(settings.models) > 1 and settings.questions and not settings.answers
    saved = settings.saved or (settings.answers and not settings.models)
    if not settings.judge or not (live or saved):
        raise InputError(
            "winrate takes --judge MODEL, with two or more models and --questions FILE or with "
            "--answers FILE alone. Or give --verdicts FILE."
        )
    planner = planner_for(settings, read_inputs)
    own = partial(method, stop_early=settings.stop_early)
    return Study(WinRates, own, _workload, settings, planner, folder_for(settings))


def _workload(plan: Plan) -> Workload:
    if not plan.judge:
        return Workload([], "")
    prompts = [
        Question(judge_prompt(q.in_full, "[one answer]", "[the other]")) for q in plan.questions
    ]
    comparisons = len(plan.sources) * (len(plan.sources) - 1) * plan.samples  # In both orders.
    jobs = [plan.job(plan.questions), Job([plan.judge.info.label], prompts, comparisons)]
    cost = f"{len(plan.questions):,} questions: up to {{calls}} generations, the judge's included."
    return Workload(jobs, cost)


def _from_verdicts(settings: Settings) -> Study[WinRates]:
    """The study of `--verdicts`, in which people have judged, and there is nothing to ask."""
    if settings.models or settings.judge or settings.answers:
        raise InputError("--verdicts takes the place of the models, --answers and --judge.")
    read = [read_verdicts(Path(file), settings.reading) for file in as_terms(settings.verdicts)]
    verdicts, notes = [v for each, _ in read for v in each], [n for _, each in read for n in each]
    by_question: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_question[verdict.question].append(verdict)
    labels = sorted({model for verdict in verdicts for model in (verdict.a, verdict.b)})
    notes += lookalikes(labels, "models")

    def given(ids: Sequence[str]) -> Judgements:
        return [verdict for id in ids for verdict in by_question[id]], Counter()

    def counted(lab: Lab) -> WinRates:
        ids, seed = sorted(by_question), settings.seed
        found = judge_until_settled(ids, given, len(labels), seed, stop_early=settings.stop_early)
        return _result(found, common_fields(lab) | {"judge": None, "coupled": None})

    sources = {label: SavedSource(label, {}) for label in labels}
    planner = planner_for(settings, lambda _: Inputs(notes=notes, saved=sources, labels=labels))
    return Study(WinRates, counted, _workload, settings, planner, folder_for(settings))
