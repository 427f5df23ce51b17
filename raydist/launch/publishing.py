"""A study's folder, and the result and the report in it."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from raydist import keys
from raydist.analysis.notes import age_notes
from raydist.errors import InputError
from raydist.report.html import page_of
from raydist.results import Comparison, DistanceResult, Gate, Result
from raydist.run.baseline import baseline_size
from raydist.run.plan import Plan
from raydist.settings import Settings, as_terms
from raydist.settings.commands import READING_OPTIONS
from raydist.store import RunFolder, open_folder
from raydist.store.results import stored_result

R = TypeVar("R", bound=Result)


def folder_for(settings: Settings) -> RunFolder:
    """`--out`, or else a folder that the same options find again, named after a file or a model."""
    given: Any = [
        settings.verdicts,
        settings.questions if settings.judge else None,
        settings.answers,
    ]
    given += [*settings.sources, None if settings.takes("distance") else settings.questions]
    files = [as_terms(file)[0] for file in given if file]
    specs = [settings.writer if settings.study == "write" else None, *settings.models]
    names = [Path(file).stem for file in files] + [Path(s.name).name for s in specs if s]
    name = re.sub(r"[^\w.]+", "-", names[0])[:40]
    given = settings.described(defaults=False)
    reading = [*READING_OPTIONS, *["gold_as"] * (settings.study == "compare")]
    key = keys.default_folder({name: given[name] for name in given if name not in reading})
    return open_folder(settings.out or f"runs/{settings.study}-{name}-{key}")


def with_ages(result: R, plan: Plan) -> R:
    """The result with notes on reused answers, which depend on the day and not on the study."""
    notes = age_notes(result, date.today())
    functions = [model.label for model in plan.models.values() if model.spec.function]
    if functions and result.calls.reused:
        notes.append(
            f"The run's folder had {result.calls.reused:,} of the answers. If "
            f"{' or '.join(functions)} has changed in something other than its code, give "
            "fresh=True."
        )
    return result.model_copy(update={"notes": [*notes, *result.notes]})


def described(settings: Settings, plan: Plan) -> dict[str, Any]:
    """The options as a result gives them, with the values that the plan chose."""
    size = {"baseline": baseline_size(plan, settings)} if settings.takes("baseline") else {}
    return settings.described() | dict(plan.sampling) | size


def publish(result: R, folder: RunFolder, settings: Settings, plan: Plan | None = None) -> R:
    """Apply the gate, and write result.json and report.html. The folder must be claimed."""
    result = with_ages(result, plan) if plan else result
    fields: dict[str, object] = {
        "out": folder.location,
        "settings": described(settings, plan) if plan else settings.described(),
        "command": settings.command(),
    }
    if isinstance(result, DistanceResult):
        fields["gate"] = _gate(result, settings)
    result = result.model_copy(update=fields)
    with suppress(InputError):
        if (earlier := stored_result(folder).study) != result.study:
            folder.write(f"result-{earlier}.json", folder.read("result.json"))
            folder.write(f"report-{earlier}.html", folder.read("report.html"))
            moved = f"This folder's earlier report is now report-{earlier}.html."
            result = result.model_copy(update={"notes": [*result.notes, moved]})
    folder.write("result.json", result.model_dump_json(indent=2) + "\n")
    folder.write("report.html", page_of(result, folder))
    return result


def _gate(result: DistanceResult, settings: Settings) -> Gate | None:
    limit, floor = settings.fail_above, result.floor
    above = limit is not None and floor is not None and floor.value > limit
    changed = isinstance(result, Comparison) and bool(result.tripped(settings.fail_on))
    return (
        Gate(limit=limit, crossed=above or changed)
        if limit is not None or settings.fail_on
        else None
    )
