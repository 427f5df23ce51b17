"""One model's answers as a file: a snapshot, which `saved:` reads."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from raydist import keys
from raydist.analysis.notes import nothing_answered
from raydist.errors import DeadEndError, InputError
from raydist.launch.inputs import questions_to_ask
from raydist.launch.planning import plan_answers
from raydist.launch.publishing import with_ages
from raydist.launch.study import Study
from raydist.models.spec import ModelLike
from raydist.report.export import FORMATS, encoded, tables
from raydist.report.files import write_beside
from raydist.results import Result
from raydist.run.lab import Lab
from raydist.run.progress import Progress
from raydist.settings import Settings
from raydist.settings.gathering import gather
from raydist.store import RunFolder, open_folder
from raydist.store.results import transcript_of


class Snapshot(Result):
    questions: int
    file: str = ""


def answer(
    model: ModelLike | None = None, *, config: str | Path | None = None, **options: Any
) -> Snapshot:
    """Write `model`'s answers to `questions=` into the file `out=`, which `saved:` reads.

    The options are those of `raydist answer`, with underscores. Raises as `compare` does.
    """
    return run_answer(
        gather("answer", [] if model is None else [model], config, options), Progress()
    )


def method(lab: Lab, settings: Settings) -> Snapshot:
    lab.stage("Answering")
    found = lab.answer([lab.plan.job(lab.plan.questions)])
    if not any(a.text for by in found.values() for samples in by.values() for a in samples):
        raise DeadEndError(nothing_answered(lab.tally()))
    return Snapshot(**lab.result_fields(), study="answer", summary="", questions=len(found))


def run_answer(settings: Settings, progress: Progress) -> Snapshot:
    """Write the answers to the file `--out`. Each file has a run's folder, by which it resumes."""
    if len(settings.models) != 1 or settings.saved or not (settings.questions and settings.out):
        raise InputError("answer takes one live model, --questions FILE and --out FILE.")
    target = Path(settings.out)
    if (format := FORMATS.get(target.suffix.lower())) is None or "://" in settings.out:
        raise InputError("--out must be a local file that ends with .jsonl, .csv or .parquet.")
    if not (place := RunFolder(target.parent)).path.is_dir():
        raise InputError(f"There is no folder {target.parent}. Create it, or change --out.")
    name = re.sub(r"[^\w.]+", "-", target.stem)[:40]
    folder = open_folder(f"runs/answer-{name}-{keys.default_folder({'out': str(target)})}")
    plan = plan_answers(settings, questions_to_ask(settings))
    cost = f"{len(plan.questions):,} questions: {{calls}} generations."
    study = Study(Snapshot, method, settings, plan, folder, [plan.job(plan.questions)], cost)
    if settings.dry_run:
        return study.run(progress)
    with study.opened(progress) as opened:
        result = with_ages(opened.result(progress), opened.plan)
        used = write_beside(place, target.name, encoded(_table(result, opened), format), folder)
    kept = "" if used == target.name else f" {target.name} holds other work, and is left as it is."
    file = f"{place.location}/{used}"
    summary = f"Wrote the answers to {result.questions:,} questions to {file}.{kept}"
    return result.model_copy(update={"summary": summary, "file": file, "out": folder.location})


def _table(result: Snapshot, study: Study[Snapshot]) -> pl.DataFrame:
    """The answers, with all that it takes to ask their questions again in the same way."""
    transcript = transcript_of(result, study.folder)
    assert transcript
    answers = tables(transcript, None)["answers"]
    topics = {question.id: question.topic for question in study.plan.questions}
    days = [day for each in result.answered_on.values() for day in each]
    sampling = study.settings.model_dump(include={"temperature", "top_p", "max_tokens"})
    (spec,) = study.settings.models
    own = spec.body | {"max_tokens": spec.limit}
    sampling |= {name: own[name] for name in sampling if isinstance(own.get(name), int | float)}
    return answers.drop("gold").with_columns(
        topic=pl.Series([topics[id] for id in answers["question_id"]], dtype=pl.String),
        answered_on=pl.lit(min(days, default=study.plan.day), pl.String),
        **{name: pl.lit(value) for name, value in sampling.items()},
    )
