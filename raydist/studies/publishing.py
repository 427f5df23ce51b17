"""A study's folder, and the result and the report in it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import date
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from raydist.errors import InputError
from raydist.evidence.table import Evidence
from raydist.lab.lab import Lab
from raydist.plan import keys
from raydist.plan.accounting import accounted
from raydist.plan.plan import Plan
from raydist.report.gate import doubted, on_repaired, on_stale
from raydist.report.html import page_of, render_html
from raydist.report.notes import (
    NO_CLINICAL_ASSESSMENT,
    age_notes,
    runaways,
    tally_notes,
    without_missing,
)
from raydist.results.common import DistanceResult, Result
from raydist.settings import Settings, as_terms
from raydist.settings.commands import READING_OPTIONS
from raydist.store import RunFolder, migrate, open_folder
from raydist.store.results import end_run, stored_result

R = TypeVar("R", bound=Result)


def folder_for(settings: Settings) -> RunFolder:
    """`--out`, or else a folder that the same options find again, named after a file or a model."""
    if settings.out:
        return open_folder(settings.out)
    judged = settings.questions if settings.study == "winrate" and settings.judge else None
    tables = [settings.verdicts, judged, settings.answers]
    tables += [*settings.sources, None if settings.takes("distance") else settings.questions]
    specs = [settings.writer if settings.study == "write" else None, *settings.models]
    names = [Path(as_terms(table)[0]).stem for table in tables if table]
    names += [Path(spec.name).name for spec in specs if spec]
    stem = re.sub(r"[^\w.]+", "-", names[0])[:40]

    def named(options: Mapping[str, Any]) -> Path:
        return Path("runs", f"{settings.study}-{stem}-{keys.default_folder(options)}")

    reading = (
        [*READING_OPTIONS, "gold_as", "stop_early", "judge"]
        if settings.study == "compare"
        else READING_OPTIONS
    )
    given = settings.described(defaults=False, secrets=True)
    options = {name: value for name, value in given.items() if name not in reading}
    return RunFolder(migrate.default_folder(options, named))


def common_fields(
    lab: Lab, evidence: Evidence | None = None, *, blanks_are_wrong: bool = False
) -> dict[str, Any]:
    """The fields that every result has: its models, calls, blanks, and the notes on those.

    It stores the study's transcript too, with the traits that were measured in `evidence`.
    """
    plan, tally, measure = lab.plan, lab.tally.total(), lab.plan.measure
    names = {id: lab.tree.name(id) for ids in tally.unanswered_by_topic.values() for id in ids}
    notes = tally_notes(
        without_missing(tally) if plan.joined else tally,
        names,
        plan.noise.uncoupled,
        [m for m in plan.sources if m in plan.live and not plan.live[m].model.spec.limit],
        blanks_are_wrong=blanks_are_wrong,
    )
    if plan.distance and plan.tree.about.clinical:
        notes.append(NO_CLINICAL_ASSESSMENT)
    if measure and lab.languages:
        measure = lab.languages.measure(measure)
        notes += lab.languages.notes + runaways(lab.tally.runaways)
    return dict(tally) | {
        "models": [source.info for source in plan.sources.values()],
        "writer": plan.writer.model.info if plan.writer else None,
        "measure": measure,
        "topic_names": names,
        "joined": plan.joined,
        "accounted": accounted(plan, {question.id for question in lab.asked}),
        "notes": [*notes, *plan.notes],
        "transcript": lab.save_transcript(evidence),
    }


def with_ages(result: R, plan: Plan) -> R:
    """The result with what follows from reused answers, which depends on the day.

    Yesterday's answers of an API say nothing of today's model, so no gate passes on them.
    """
    notes = age_notes(result, date.today())
    functions = [model.label for model in plan.models.values() if model.spec.function]
    if functions and result.calls.reused:
        notes.append(
            f"The run's folder had {result.calls.reused:,} of the answers. If "
            f"{' or '.join(functions)} has changed in something other than its code, give "
            "fresh=True."
        )
    fields: dict[str, object] = {"notes": [*notes, *result.notes]}
    if isinstance(result, DistanceResult) and result.gate:
        judged, day = [*plan.sources][result.study == "compare" :], plan.finished_on
        firsts = {label: min(days) for label, days in result.answered_on.items() if days}
        stale = [label for label in judged if day and label in firsts and firsts[label] <= day]
        doubts = [on_stale(stale, day)] if day and stale else []
        doubts += [on_repaired(label) for label in judged if label in plan.repaired]
        fields["gate"] = reduce(doubted, doubts, result.gate)
    return result.model_copy(update=fields)


def described(settings: Settings, plan: Plan) -> dict[str, Any]:
    """The options as a result gives them, with the values that the plan chose."""
    chosen = asdict(plan.sampling) | ({"baseline": plan.search.baseline} if plan.writer else {})
    return {name: chosen.get(name, value) for name, value in settings.described().items()}


def publish(
    result: R,
    folder: RunFolder,
    settings: Settings,
    plan: Plan | None = None,
    shown: Evidence | None = None,
) -> R:
    """Write result.json and report.html. The folder must be claimed."""
    result = with_ages(result, plan) if plan else result
    fields: dict[str, object] = {
        "out": folder.location,
        "settings": described(settings, plan) if plan else settings.described(),
        "command": settings.command(),
    }
    result = result.model_copy(update=fields)
    with suppress(InputError):
        if (earlier := stored_result(folder).study) != result.study:
            folder.write(f"result-{earlier}.json", folder.read("result.json"))
            folder.write(f"report-{earlier}.html", folder.read("report.html"))
            moved = f"This folder's earlier report is now report-{earlier}.html."
            result = result.model_copy(update={"notes": [*result.notes, moved]})
    folder.write("result.json", result.model_dump_json(indent=2) + "\n")
    folder.write("report.html", render_html(result, shown) if shown else page_of(result, folder))
    end_run(folder)
    return result
