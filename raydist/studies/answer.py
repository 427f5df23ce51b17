"""One model's answers as a file: a snapshot, which `saved:` reads."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from raydist.errors import DeadEndError, InputError
from raydist.evidence.stored import stored_evidence
from raydist.lab.lab import Lab
from raydist.models.spec import ModelLike
from raydist.plan import keys
from raydist.plan.inputs import read_inputs
from raydist.plan.plan import Plan, Workload
from raydist.plan.sources import LiveSource
from raydist.progress import Progress
from raydist.readers.layout import Layout, Reading
from raydist.readers.table import read_table, tidy_name
from raydist.report.export import FORMATS, costs_of, encoded, tables, write_beside
from raydist.report.notes import nothing_answered
from raydist.results.common import Result
from raydist.settings import Settings
from raydist.settings.gathering import gather
from raydist.store import RunFolder, open_folder
from raydist.studies.publishing import common_fields, with_ages
from raydist.studies.study import Study, planner_for

_SNAPSHOT = Layout({"model": (), "answer": ()}, required=(["model"], ["answer"]))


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


def method(lab: Lab) -> Snapshot:
    """Have the model answer every question."""
    lab.stage("Answering")
    lab.ask([lab.plan.job(lab.plan.questions)])
    if not lab.tally.with_text:
        raise DeadEndError(nothing_answered(lab.tally.total()))
    return Snapshot(**common_fields(lab), study="answer", summary="", questions=len(lab.plan.cases))


def _workload(plan: Plan) -> Workload:
    sentence = f"{len(plan.cases):,} questions: {{calls}} generations."
    return Workload([plan.job(plan.questions)], sentence)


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
    study = Study(Snapshot, method, _workload, settings, planner_for(settings, read_inputs), folder)
    if settings.dry_run:
        return study.run(progress)
    with study.opened(progress) as run:
        (source,), before = run.plan.live.values(), target.is_file() and target.read_bytes()
        if before and not settings.fresh:
            _check_same_model(target, source, folder)
        result = with_ages(run.result(progress), run.plan)
        content = encoded(_table(result, run.plan, folder), format)
        used = write_beside(place, target.name, content, folder)
        with folder.store() as store:
            store.put("round", {keys.snapshot(content): source.info.identity})
    kept = "" if used == target.name else f" {target.name} holds other work, and is left as it is."
    if before and not kept and before != content:
        kept = " They replace the snapshot that was there."
    file = f"{place.location}/{used}"
    summary = f"Wrote the answers to {result.questions:,} questions to {file}.{kept}"
    return result.model_copy(update={"summary": summary, "file": file, "out": folder.location})


def _check_same_model(target: Path, source: LiveSource, folder: RunFolder) -> None:
    """Raise if the file is a snapshot of another model, by its own label or by its run's store."""
    try:
        labels = read_table(target, _SNAPSHOT, Reading()).frame["model"].unique().to_list()
    except InputError:
        return  # It is no snapshot, and the answers go beside it.
    with folder.store() as store:
        identity = store.get("round", keys.snapshot(target.read_bytes()))
    if labels != [tidy_name(source.model.label)] or identity not in (None, source.info.identity):
        raise InputError(
            f"{target} is a snapshot of another model ({labels[0]}). Choose another --out, or add "
            "--fresh to replace it."
        )


def _table(result: Snapshot, plan: Plan, folder: RunFolder) -> pl.DataFrame:
    """The answers, with all that it takes to ask their questions again in the same way."""
    evidence = stored_evidence(result, folder)
    assert evidence
    days = [day for each in result.answered_on.values() for day in each]
    (source,) = plan.live.values()
    spec, sampling = source.model.spec, asdict(plan.sampling)
    own = spec.body | {"max_tokens": spec.limit}
    sampling |= {name: own[name] for name in sampling if isinstance(own.get(name), int | float)}
    answers = tables(evidence, None)["answers"]
    return answers.drop("gold").with_columns(
        *costs_of(evidence),
        topic=evidence.table["topic"],
        answered_on=pl.lit(min(days, default=plan.day), pl.String),
        **{name: pl.lit(value) for name, value in sampling.items()},
    )
