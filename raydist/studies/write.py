"""Questions alone, to read and edit before any model answers them."""

from pathlib import Path

from raydist.analysis.notes import nothing_measured
from raydist.errors import DeadEndError, InputError
from raydist.launch.planning import plan_writing
from raydist.launch.publishing import folder_for
from raydist.launch.study import Study
from raydist.questions.drawing import baseline_questions
from raydist.report.export import FORMATS, encoded, frame_of
from raydist.report.files import write_beside
from raydist.results import Result
from raydist.run.lab import Lab
from raydist.run.plan import Job, Plan
from raydist.run.progress import Progress
from raydist.settings import Settings
from raydist.store import RunFolder
from raydist.topics.labels import cell_for


class Written(Result):
    questions: list[dict[str, str]]
    file: str = ""


def method(lab: Lab, settings: Settings) -> Written:
    """Write the first of the baseline's questions, which a comparison in that folder reuses."""
    lab.stage("Writing")
    lab.ask([job := _job(lab.plan, settings)])
    questions = [
        {"id": f"q{number}", "topic": cell_for(lab.plan.tree, q.topics), "question": q.text}
        for number, q in enumerate(map(lab.written, job.questions), 1)
        if q
    ]
    if not questions:
        raise DeadEndError(nothing_measured(lab.tally()))
    return Written(**lab.result_fields(), study="write", summary="", questions=questions)


def _job(plan: Plan, settings: Settings) -> Job:
    return plan.job(baseline_questions(plan.tree, settings.k, settings.n, settings.seed))


def run_write(settings: Settings, progress: Progress) -> Written:
    """Write the questions to the file `--out`, or to questions.csv in a run's folder."""
    if not (settings.writer or settings.models):
        raise InputError("write needs a model to write with. Give --writer MODEL.")
    target = Path(settings.out or "")
    to_file = target.suffix.lower() in FORMATS and "://" not in str(settings.out)
    if target.suffix.lower() in (".txt", ".json", ".tsv", ".xlsx"):
        raise InputError(
            f"--out can't be a {target.suffix} file. End it with .csv, .jsonl or .parquet."
        )
    # The default folder is the same for any -n, so that a larger one only adds questions.
    folder = folder_for(
        settings.model_copy(update={"n": 1, "out": None if to_file else settings.out})
    )
    place = RunFolder(target.parent) if to_file else folder
    if to_file and not place.path.is_dir():
        raise InputError(f"There is no folder {target.parent}. Create it, or change --out.")
    plan = plan_writing(settings)
    cost = "{calls} questions, of one to three generations each."
    study = Study(Written, method, settings, plan, folder, [_job(plan, settings)], cost)
    if settings.dry_run:
        return study.run(progress)
    with folder.claim():
        result, name = study.result(progress), target.name if to_file else "questions.csv"
        frame = frame_of("id topic question", (list(q.values()) for q in result.questions))
        used = write_beside(place, name, encoded(frame, FORMATS[Path(name).suffix.lower()]), folder)
    kept = "" if used == name else f" {name} holds other work, and is left as it is."
    summary = f"Wrote {len(result.questions):,} questions to {place.location}/{used}.{kept}"
    fields = {"summary": summary, "file": f"{place.location}/{used}", "out": folder.location}
    return result.model_copy(update=fields)
