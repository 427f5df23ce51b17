"""The registry of other tools' logs, and the one reader of saved answers in any form.

To add a format, write a module with `fits(record)` and `read(log, records)`, and list it in
`FORMATS`. A file that none of them knows is a table.
"""

from collections.abc import Container, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from raydist.dialogue import FAILED
from raydist.errors import InputError
from raydist.readers.answers import read_answers
from raydist.readers.layout import Reading
from raydist.readers.log import Log
from raydist.readers.logs import inspect_ai, lm_eval, openai_batch, openai_chat, promptfoo
from raydist.readers.logs.rows import rows_in
from raydist.readers.logs.runs import is_run, read_run
from raydist.readers.logs.traces import exports as traces
from raydist.readers.logs.traces.calls import add_calls
from raydist.readers.logs.traces.spans import Span
from raydist.readers.records import first_values, located_values
from raydist.readers.table import content, is_binary, is_json
from raydist.readers.text import at_home, decode

FORMATS: tuple[ModuleType, ...] = (
    inspect_ai,
    promptfoo,
    lm_eval,
    openai_batch,
    openai_chat,
    traces,
)
_SUFFIXES = (".json", ".jsonl", ".eval", ".json.gz", ".jsonl.gz")
_MOST_FILES = 10_000


def read_log(
    location: str, reading: Reading, names: Sequence[str] = (), *, is_traffic: bool = False
) -> Log:
    """The answers in a file or a folder. `names` and `is_traffic` are as for `read_answers`."""
    if log := read_folder(location, reading):
        return log
    data = content(path := Path(location), reading)
    return read_known(path, data, reading) or read_answers(path, reading, names, is_traffic, data)


def read_known(path: Path, data: bytes, reading: Reading) -> Log | None:
    """The log, if the file has one of `FORMATS`."""
    return _read(Log(path), data, reading)


def _read(log: Log, data: bytes, reading: Reading, pool: list[Span] | None = None) -> Log | None:
    """As `read_known`. With a `pool`, a trace's spans go there, and give no entries yet."""
    if inspect_ai.is_archive(data):
        inspect_ai.read_archive(log, data)
        return log
    if reading.columns:  # The user has said which field is which.
        return None
    path, kind = log.path, traces
    text = "" if is_binary(data) else decode(data, path, reading.encoding)
    if text and is_json(text, path):
        first = [value for value in first_values(text, path) if isinstance(value, dict | list)]
        if not (found := [kind for kind in FORMATS if any(map(kind.fits, first))]):
            return None
        records = _records(located_values(text, path), kind := found[0])
    elif not (records := rows_in(log, data, text, traces.fits)):
        return None
    if kind is traces and pool is not None:
        pool += traces.spans_in(log, records)
    else:
        kind.read(log, records)
    return log


def _records(values: list[tuple[int, Any]], kind: ModuleType) -> list[tuple[int, Any]]:
    """A file of lines may have been saved as one list."""
    line, first = values[0]
    if len(values) > 1 or not isinstance(first, list) or kind.fits(first):
        return values
    return [(getattr(record, "line", line), record) for record in first]


def read_folder(location: str, reading: Reading) -> Log | None:
    """A run of raydist's, or all of the logs in a folder. None if `location` is no folder."""
    if is_run(location):
        return read_run(location)
    if not (folder := at_home(location)).is_dir():
        return None
    whole, others, stems, spans = Log(folder.resolve()), [], set(), list[Span]()
    files = sorted(path for path in folder.rglob("*") if path.name.endswith(_SUFFIXES))
    if len(files) > _MOST_FILES:
        raise InputError(f"{folder} has more than the limit of {_MOST_FILES:,} logs. Name fewer.")
    for path in files:
        if not (log := _read(Log(path), content(path, reading), reading, spans)):
            others += [] if path.name.startswith("results") else [path.name]
            continue
        whole.entries += [entry._replace(sample=None) for entry in log.entries]
        for model, reasons in log.left_out.items():
            whole.left_out[model] += reasons
        stems.add(log.name)
        whole.notes += log.notes
        whole.unsent |= log.unsent
        whole.unaskable = whole.unaskable or log.unaskable
        whole.scores |= log.scores
        whole.knows_ends |= log.knows_ends
        whole.knows_calls |= log.knows_calls
        for model, days in log.days.items():
            whole.days[model] |= days
        for model, settings in log.settings.items():
            whole.settings[model] += settings
    if spans:
        add_calls(whole, spans)
    if not whole.entries:
        raise InputError(
            f"{folder} holds no finished run, and no log of a tool that raydist knows. Name "
            "each file, as in --answers a.jsonl --answers b.jsonl."
        )
    _adopt_failures(whole, stems)
    if others:
        whole.note(f"Skipped in {whole.path.name}, as no known log: {', '.join(others[:5])}.")
    return whole


def _adopt_failures(log: Log, file_names: Container[str]) -> None:
    """A Batch job's file of errors names no model, so its calls go to the folder's only one."""
    answering = {entry.model for entry in log.entries if entry.answer not in (None, FAILED)}
    if len(answering) == 1:
        (model,) = answering
        log.entries = [e._replace(model=model) if e.model in file_names else e for e in log.entries]
