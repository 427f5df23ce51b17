"""Questions alone, to read and edit before any model answers them."""

from functools import partial
from pathlib import Path

from raydist.errors import DeadEndError, InputError
from raydist.lab.lab import Lab
from raydist.plan.plan import Job, Plan, Workload
from raydist.plan.topics import topics_to_write_on
from raydist.progress import Progress
from raydist.questions.drawing import baseline_questions
from raydist.report.export import FORMATS, encoded, frame_of, write_beside
from raydist.report.notes import nothing_measured
from raydist.results.common import Result
from raydist.settings import Settings
from raydist.store import RunFolder
from raydist.studies.publishing import common_fields, folder_for
from raydist.studies.study import Study, planner_for
from raydist.topics.tree import cell_for


class Written(Result):
    questions: list[dict[str, str]]
    file: str = ""


def method(lab: Lab, count: int) -> Written:
    """Write the first of the baseline's questions, which a comparison in that folder reuses."""
    lab.stage("Writing")
    lab.ask([job := _job(lab.plan, count)])
    questions = [
        {"id": f"q{number}", "topic": cell_for(lab.tree, q.topics), "question": q.text}
        for number, q in enumerate(map(lab.written, job.questions), 1)
        if q
    ]
    if not questions:
        raise DeadEndError(nothing_measured(lab.tally.total()))
    return Written(**common_fields(lab), study="write", summary="", questions=questions)


def _job(plan: Plan, count: int) -> Job:
    return plan.job(baseline_questions(plan.tree, plan.search.k, count, plan.seed))


def _workload(plan: Plan, count: int) -> Workload:
    return Workload([_job(plan, count)], "{calls} questions, of one to three generations each.")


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
    own, workload = partial(method, count=settings.n), partial(_workload, count=settings.n)
    study = Study(
        Written, own, workload, settings, planner_for(settings, topics_to_write_on), folder
    )
    if settings.dry_run:
        return study.run(progress)
    with study.opened(progress) as run:
        result, name = run.result(progress), target.name if to_file else "questions.csv"
        frame = frame_of("id topic question", (list(q.values()) for q in result.questions))
        used = write_beside(place, name, encoded(frame, FORMATS[Path(name).suffix.lower()]), folder)
    kept = "" if used == name else f" {name} holds other work, and is left as it is."
    summary = f"Wrote {len(result.questions):,} questions to {place.location}/{used}.{kept}"
    fields = {"summary": summary, "file": f"{place.location}/{used}", "out": folder.location}
    return result.model_copy(update=fields)
