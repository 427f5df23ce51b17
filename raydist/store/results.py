"""A finished run in its folder: reading it back, and knowing whether it is the latest."""

import json

from pydantic import ValidationError

from raydist.errors import InputError
from raydist.results.common import Result
from raydist.results.comparison import Comparison
from raydist.results.evaluation import Scores, WinRates
from raydist.results.ranking import Ranking
from raydist.store.folder import RunFolder
from raydist.store.records import check_format
from raydist.store.transcript import Transcript, load_transcript

_KINDS: dict[str, type[Result]] = {
    "compare": Comparison,
    "rank": Ranking,
    "score": Scores,
    "winrate": WinRates,
}
REPORTED = tuple(_KINDS)
"""The studies whose folder has a result and a report."""
_UNFINISHED = ".unfinished"
"""A file that has text in it from the start of a run until its result is written."""


def begin_run(folder: RunFolder) -> None:
    """Note that any result in the folder is no longer the latest. Raises if it is not ours."""
    result, page = folder.read_if_there("result.json"), folder.read_if_there("report.html")
    for name, is_foreign in (
        ("result.json", result and not _is_a_result(folder, result)),
        ("report.html", page and b"<title>raydist " not in page),
    ):
        if is_foreign:
            raise InputError(
                f"{folder.location}/{name} is not raydist's, and would be replaced. Move it, or "
                "choose another --out."
            )
    if result:
        folder.write(_UNFINISHED, "A run began after the one in result.json, and did not finish.\n")


def _is_a_result(folder: RunFolder, content: bytes) -> bool:
    """Whether a file is ours. One that is no JSON, beside a store, was ours and is damaged."""
    try:
        fields = json.loads(content)
    except ValueError:
        return folder.has_store
    return isinstance(fields, dict) and {"format", "study"} <= fields.keys()


def end_run(folder: RunFolder) -> None:
    if is_unfinished(folder):
        folder.write(_UNFINISHED, "")


def is_unfinished(folder: RunFolder) -> bool:
    return bool(folder.read_if_there(_UNFINISHED))


def stored_result(folder: RunFolder) -> Result:
    where = f"{folder.location}/result.json"
    data = folder.read("result.json")
    try:
        fields = json.loads(data)
        check_format(fields["format"], where, Result.model_fields["format"].default)
        result = _KINDS[fields["study"]].model_validate(fields)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, ValidationError):
        raise InputError(f"{where} is no result of raydist's. Run the study again.") from None
    return result.model_copy(update={"out": folder.location})


def transcript_of(result: Result, folder: RunFolder) -> Transcript | None:
    if not result.transcript:
        return None
    with folder.store() as store:
        return load_transcript(store, result.transcript)
