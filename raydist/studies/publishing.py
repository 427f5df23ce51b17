"""A finished study's files in its folder, and reading them back."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from pydantic import ValidationError

from raydist.errors import InputError
from raydist.keys import digest
from raydist.report.html import render_html
from raydist.results import Comparison, DistanceResult, Gate, Ranking, Result, Scores, WinRates
from raydist.store import RunFolder, open_folder
from raydist.store.records import check_format
from raydist.store.transcript import Entry, Transcript, keep_transcript, load_transcript
from raydist.studies.options import Options
from raydist.topics.tree import Node

R = TypeVar("R", bound=Result)
_KINDS: dict[str, type[Result]] = {
    "compare": Comparison,
    "rank": Ranking,
    "score": Scores,
    "winrate": WinRates,
}


def folder_for(study: str, settings: Options, subject: str) -> RunFolder:
    name = re.sub(r"[^\w.]+", "-", subject)[:40]
    key = digest(settings.described(defaults=False))  # An option added later leaves it as it is.
    return open_folder(settings.out or f"runs/{study}-{name}-{key[:8]}")


def publish(result: R, folder: RunFolder, settings: Options) -> R:
    """The folder must be claimed."""
    fields: dict[str, object] = {
        "out": folder.location,
        "settings": settings.described(),
        "command": settings.command(result.study),
    }
    limit = getattr(settings, "fail_above", None)
    if isinstance(result, DistanceResult) and limit is not None:
        fields["gate"] = Gate(
            limit=limit, crossed=bool(result.floor and result.floor.value > limit)
        )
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


def with_transcript(
    result: R, folder: RunFolder, entries: Sequence[Entry], topics: Sequence[Node] = ()
) -> R:
    """Keep answers that came from a file, so that the run stands without it."""
    key = digest(topics, [digest(entry) for entry in entries])
    with folder.store() as store:
        keep_transcript(store, key, topics, entries)
    folder.save()
    return result.model_copy(update={"transcript": key})


def page_of(result: Result, folder: RunFolder) -> str:
    return render_html(result, transcript_of(result, folder) if result.study == "compare" else None)


def transcript_of(result: Result, folder: RunFolder) -> Transcript | None:
    if not result.transcript:
        return None
    with folder.store() as store:
        return load_transcript(store, result.transcript)


def stored_result(folder: RunFolder) -> Result:
    where = f"{folder.location}/result.json"
    data = folder.read("result.json")
    try:
        fields = json.loads(data)
        check_format(fields["format"], where)
        result = _KINDS[fields["study"]].model_validate(fields)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, ValidationError):
        raise InputError(f"{where} is no result of raydist's. Run the study again.") from None
    return result.model_copy(update={"out": folder.location})
