"""The numbers in a record's own columns, and those of them that say what its answer cost."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from raydist.cases import Columns
from raydist.dialogue import Answer
from raydist.readers.layout import squashed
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
_DECIMAL_COMMA = re.compile(r"[-+]?(?:0,\d+|\d+,(?:\d\d?|\d{4,}))")


def number_in(cell: str) -> float | None:
    """The number that a cell spells, as 0.85, 0,85, 85%, $0.85 or true. None if it spells none.

    So it is for 1,250, which could be either of two.
    """
    if (text := cell.casefold()) in _TRUTHS:
        return _TRUTHS[text]
    digits = text.strip("$€£% ")
    try:
        number = float(digits.replace(",", ".") if _DECIMAL_COMMA.fullmatch(digits) else digits)
    except ValueError:
        return None
    return number / (100 if text.endswith("%") else 1) if math.isfinite(number) else None


def is_about_cost(column: str) -> bool:
    return squashed(column) in _READ


def with_costs(answer: Answer, columns: Columns) -> Answer:
    """The answer with the tokens, time, cost and version that its record's columns give."""
    cells = {squashed(name): cell for name, cell in columns.items() if is_about_cost(name)}
    if not cells or answer.unanswered in ("error", "missing"):
        return answer
    if isinstance(usage := loaded(cells.get(_USAGE)), dict):
        cells = {squashed(name): str(value) for name, value in usage.items()} | cells
    found: dict[str, Any] = {}
    for field, names in _NAMES.items():
        for name in filter(cells.__contains__, names):
            if (number := number_in(cells[name])) is not None and number >= 0:
                is_count = field in ("tokens", "retries")
                found.setdefault(field, round(number) if is_count else number * names[name])
    version = next(filter(None, map(cells.get, _VERSIONS)), answer.version)
    return replace(answer, version=version, **found)
