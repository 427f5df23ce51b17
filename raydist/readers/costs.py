"""The numbers in a record's own columns, and those of them that say what its answer cost."""

import math
import re
import unicodedata
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from typing import Any

from raydist.cases import Columns
from raydist.dialogue import FAILED, MISSING, Answer
from raydist.readers.layout import squashed
from raydist.readers.log import Log
from raydist.readers.replies import loaded

_TIMES = ("latency", "duration", "elapsed", "elapsedtime", "responsetime")
_UNITS = {"": 1, "s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "milliseconds": 1e-3}
_NAMES: Mapping[str, Mapping[str, float]] = {
    "tokens": dict.fromkeys(["tokens", "completiontokens", "outputtokens"], 1),
    "latency": {time + unit: size for time in _TIMES for unit, size in _UNITS.items()},
    "cost": dict.fromkeys(["cost", "costusd", "totalcost", "totalcostusd", "responsecost"], 1),
    "retries": dict.fromkeys(["retries", "retrycount", "numretries"], 1),
}
"""For each field of an answer: its columns, the best first, each with the size of its unit."""
_VERSIONS = ("version", "modelversion", "servedmodel", "responsemodel")
_USAGE = "usage"
_READ = {_USAGE, *_VERSIONS, *(name for names in _NAMES.values() for name in names)}

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
"""What stands for no value, in a column of numbers."""
_TRUTHS = {"true": 1.0, "false": 0.0}
_DECIMAL_COMMA = re.compile(
    r"[-+]?(?:0,\d+|\d+,(?:\d\d?|\d{4,})|\d{4,},\d+|\d{1,3}(?:\.\d{3})+,\d+)"
)
_GROUPS = re.compile(r"[-+]?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})")
_WITH_A_UNIT = re.compile(r"(.*\d)\s*([a-z]+)")


def number_in(cell: str) -> float | None:
    """The number that a cell spells, as 0.85, 0,85, 85%, $0.85 or true. None if it spells none.

    So it is for 1,250, which could be either of two.
    """
    if (text := unicodedata.normalize("NFKC", cell).casefold()) in _TRUTHS:
        return _TRUTHS[text]
    digits = re.sub(r"(?<=\d) (?=\d{3}\b)", "", text.strip("$€£% "))
    if _DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    try:
        number = float(digits.replace(",", "") if _GROUPS.fullmatch(digits) else digits)
    except ValueError:
        return None
    return number / (100 if text.endswith("%") else 1) if math.isfinite(number) else None


def is_about_cost(column: str) -> bool:
    return squashed(column) in _READ


def unread_costs(log: Log) -> dict[str, str]:
    """The kinds of cost of which some cell is no number, each with the first such cell.

    A mean of the other cells could hide the very calls that were slow.
    """
    unread: dict[str, str] = {}
    for entry in log.entries:
        for field, column, cell, amount in _amounts(entry.columns):
            if amount is None and field not in unread:
                unread[field] = (
                    f"{log.path.name} has {cell[:40]!r} as its {column} in {log.unit} "
                    f"{entry.line}, which is not clearly a number. Correct that cell"
                )
    return unread


def with_costs(answer: Answer, columns: Columns, unread: Container[str] = ()) -> Answer:
    """The answer with the tokens, time, cost and version that its record's columns give."""
    cells = {squashed(name): cell for name, cell in columns.items() if is_about_cost(name)}
    if not cells or answer in (FAILED, MISSING):
        return answer
    found: dict[str, Any] = {
        field: round(amount) if field in ("tokens", "retries") else amount
        for field, _, _, amount in _amounts(columns)
        if amount is not None and field not in unread
    }
    version = next(filter(None, map(cells.get, _VERSIONS)), answer.version)
    return replace(answer, version=version, **found)


def _amounts(columns: Columns) -> Iterator[tuple[str, str, str, float | None]]:
    """For each field that a record gives: its best column, the cell, and any amount in that."""
    cells = {squashed(name): (name, cell) for name, cell in columns.items() if is_about_cost(name)}
    if _USAGE in cells and isinstance(usage := loaded(cells[_USAGE][1]), dict):
        cells = {squashed(name): (name, str(value)) for name, value in usage.items()} | cells
    for field, names in _NAMES.items() if cells else ():
        given = (n for n in names if n in cells and cells[n][1].casefold() not in BLANKS)
        if name := next(given, None):
            (column, cell), size = cells[name], names[name]
            timed = _WITH_A_UNIT.fullmatch(cell.casefold()) if field == "latency" else None
            digits, size = (
                (timed[1], _UNITS[timed[2]]) if timed and timed[2] in _UNITS else (cell, size)
            )
            number = number_in(digits)
            yield field, column, cell, None if number is None or number < 0 else number * size
