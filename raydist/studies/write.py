"""Questions alone, to read and edit before any model answers them."""

from pathlib import Path

from raydist.cluster.plan import Plan
from raydist.cluster.progress import Progress
from raydist.errors import DeadEndError, InputError
from raydist.models.engine import Sampling
from raydist.report import wording
from raydist.report.export import encoded, frame_of
from raydist.results import Result
from raydist.store import RunFolder
from raydist.studies.confirmation import baseline_slots
from raydist.studies.export import write_beside
from raydist.studies.forecast import Cost, dry_run
from raydist.studies.lab import Lab
from raydist.studies.publishing import folder_for
from raydist.studies.run import conduct
from raydist.studies.settings import WriteSettings
from raydist.studies.setup import writing
from raydist.topics.labels import cell_for

_FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".parquet": "parquet"}


class Written(Result):
    questions: list[dict[str, str]]
    file: str = ""


def run_write(settings: WriteSettings, progress: Progress) -> Written:
    """They are the first of the baseline's, so a comparison in the same folder reuses them."""
    if not (spec := settings.writer or next(iter(settings.models), None)):
        raise InputError("write needs a model to write with. Give --writer MODEL.")
    target = Path(settings.out or "")
    to_file = target.suffix.lower() in _FORMATS and "://" not in str(settings.out)
    if target.suffix.lower() in (".txt", ".json", ".tsv", ".xlsx"):
        raise InputError(
            f"--out can't be a {target.suffix} file. End it with .csv, .jsonl or .parquet."
        )
    # With a file for --out, the run's folder is the same for any -n.
    home = (
        settings.model_copy(update={"out": None, "n": 1})
        if to_file or not settings.out
        else settings
    )
    folder = folder_for("write", home, Path(spec.name).name)
    place = RunFolder(target.parent) if to_file else folder
    if to_file and not place.path.is_dir():
        raise InputError(f"There is no folder {target.parent}. Create it, or change --out.")
    tree, writer, _ = writing(
        settings, [] if settings.writer else [(spec, spec.label or spec.name)]
    )
    slots = baseline_slots(tree, settings.k, settings.n, settings.seed)
    plan = Plan(
        folder.location, {}, {}, Sampling(), settings.seed, writer=writer, topics=tree.nodes
    )

    def method(lab: Lab) -> Written:
        lab.stage("Writing", len(slots))
        questions = [
            {"id": f"q{number}", "topic": cell_for(tree, slot.topics), "question": text}
            for number, (slot, text) in enumerate(zip(slots, lab.write(slots), strict=True), 1)
            if text
        ]
        tally = lab.tally()
        if not questions:
            raise DeadEndError(wording.nothing_measured(tally))
        notes = [*tree.about.notes, *wording.tally_notes(tally, {}, None)]
        about = {"study": "write", "summary": "", "models": [], "writer": writer.model.info}
        return Written(**dict(tally), **about, notes=notes, questions=questions)

    cost = f"{len(slots):,} questions, of one to three generations each."
    if settings.dry_run:
        return dry_run(Written, settings, plan, Cost(cost, {}, len(slots), slots=slots[:2]))
    with folder.claim():
        result = conduct(Written, method, settings, plan, progress, cost, folder)
        name = target.name if to_file else "questions.csv"
        frame = frame_of("id topic question", (list(q.values()) for q in result.questions))
        content = encoded(frame, _FORMATS[Path(name).suffix.lower()])
        used = write_beside(place, name, content, folder)
    kept = f" {name} holds other work, and is left as it is." * (used != name)
    summary = f"Wrote {len(result.questions):,} questions to {place.location}/{used}.{kept}"
    fields = {"summary": summary, "file": f"{place.location}/{used}", "out": folder.location}
    return result.model_copy(update=fields)
