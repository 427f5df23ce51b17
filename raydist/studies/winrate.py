"""Whose answers does a judge prefer?"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from raydist.analysis.notes import nothing_judged
from raydist.analysis.wins import Judgements, judge_pairs, judge_until_settled, win_table
from raydist.dialogue import Answer, Question
from raydist.errors import DeadEndError, InputError
from raydist.grading.judging import judge_prompt
from raydist.launch.planning import plan_answers
from raydist.launch.publishing import folder_for
from raydist.launch.saved import read_inputs
from raydist.launch.study import Study
from raydist.models.spec import ModelLike
from raydist.readers.table import lookalikes
from raydist.readers.verdicts import Verdict, read_verdicts
from raydist.results import WinRates
from raydist.run.lab import Lab
from raydist.run.plan import Job, Plan
from raydist.run.progress import Progress
from raydist.run.sources import SavedSource
from raydist.settings import Settings, as_terms
from raydist.settings.gathering import gather


def winrate(*models: ModelLike, config: str | Path | None = None, **options: Any) -> WinRates:
    """Have `judge=MODEL` compare the answers of `models` to `questions=FILE`, pair by pair.

    The options are those of `raydist winrate`, with underscores. `answers=FILE` takes the place of
    the models, and `verdicts=FILE` that of the judge too. Raises as `compare` does.
    """
    return prepare(gather("winrate", models, config, options)).run(Progress())


def method(lab: Lab, settings: Settings) -> WinRates:
    """Have every model answer, and the judge compare each pair, until the order is settled."""
    plan = lab.plan
    assert plan.judge
    judge = plan.judge.info

    def ask_judge(prompts: Sequence[Question]) -> list[Answer]:
        lab.stage("Judging")
        replies = lab.answer([Job([judge.label], prompts)])
        return [replies[prompt][judge.label][0] for prompt in prompts]

    def judged(questions: Sequence[Question]) -> Judgements:
        lab.stage("Answering")
        return judge_pairs(lab.answer([plan.job(questions)]), plan.samples, ask_judge)

    found = judge_until_settled(plan.questions, judged, len(plan.sources), settings)
    if not found.verdicts:
        raise DeadEndError(nothing_judged(lab.tally()))
    return win_table(found, lab.result_fields() | {"judge": judge, "coupled": plan.coupled})


def prepare(settings: Settings) -> Study[WinRates]:
    """Check the settings, and plan the study."""
    if settings.verdicts:
        return _from_verdicts(settings)
    live = len(settings.models) > 1 and settings.questions and not settings.answers
    saved = settings.saved or (settings.answers and not settings.models)
    if not settings.judge or not (live or saved):
        raise InputError(
            "winrate takes --judge MODEL, with two or more models and --questions FILE or with "
            "--answers FILE alone. Or give --verdicts FILE."
        )
    plan = plan_answers(settings, read_inputs(settings))
    assert plan.judge
    prompts = [
        Question(judge_prompt(q.in_full, "[one answer]", "[the other]")) for q in plan.questions
    ]
    comparisons = len(plan.sources) * (len(plan.sources) - 1) * plan.samples  # In both orders.
    jobs = [plan.job(plan.questions), Job([plan.judge.info.label], prompts, comparisons)]
    cost = f"{len(plan.questions):,} questions: up to {{calls}} generations, the judge's included."
    return Study(WinRates, method, settings, plan, folder_for(settings), jobs, cost)


def _from_verdicts(settings: Settings) -> Study[WinRates]:
    """People have already judged, so there is nothing to ask."""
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

    def count(lab: Lab, settings: Settings) -> WinRates:
        found = judge_until_settled(sorted(by_question), given, len(labels), settings)
        return win_table(found, lab.result_fields() | {"judge": None, "coupled": None})

    plan = Plan({label: SavedSource(label, {}) for label in labels}, notes=notes)
    return Study(WinRates, count, settings, plan, folder_for(settings), [], "")
