"""JSON and JSON Lines, as rows of text."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from raydist.errors import InputError
from raydist.readers.layout import Row, squashed
from raydist.readers.limits import check_cells, too_deep

_STRING = r'"(?:[^"\\]|\\[\s\S]?)*+(?:"|\Z)'
_ASIDE = re.compile(
    rf"({_STRING})|//[^\n]*|#[^\n]*|/\*.*?(?:\*/|\Z)|^```\w*", re.DOTALL | re.MULTILINE
)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_BRACES = re.compile(rf"{_STRING}|[{{}}\n]")
_GAP = re.compile(r"[\s,]*")


MakeObject = Callable[[list[tuple[str, Any]], int], Any]


def json_values(text: str, path: Path, make: MakeObject | None = None) -> list[tuple[int, Any]]:
    """Each top-level value, with its line. `make` builds an object from its pairs and its line."""
    try:
        try:
            return _values(text, make)
        except json.JSONDecodeError:
            bare = _ASIDE.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
            return _values(_TRAILING_COMMA.sub(r"\1", bare), make)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(f"{path}, line {error.lineno}: {problem}. Correct the JSON.") from None
    except RecursionError:
        raise too_deep(path) from None


def json_rows(text: str, path: Path) -> tuple[list[Row], str]:
    """A header and the rows under it, and whether they are numbered by "line" or by "record"."""
    values = json_values(text, path)
    unit = "line"
    if len(values) == 1 and (records := _records(values[0][1], path)) is not None:
        values, unit = list(enumerate(records, 1)), "record"
    names: dict[str, str] = {}
    for number, record in values:
        if not isinstance(record, dict):
            raise InputError(f"{path}, {unit} {number}: expected an object with a key a column.")
        for key in record:
            names.setdefault(squashed(key), key)
    check_cells(len(names) * len(values), path)
    rows = [Row(0, list(names.values()))]
    for number, record in values:
        cells = {squashed(key): as_text(value) for key, value in record.items()}
        rows.append(Row(number, [cells.get(name, "") for name in names]))
    return rows, unit


def _object_lines(text: str) -> Iterator[int]:
    """The line on which each object opens, in the order in which they close."""
    opened, line = [], 1
    for match in _BRACES.finditer(text):
        line += match[0].count("\n")
        if match[0] == "{":
            opened.append(line)
        elif match[0] == "}":
            yield opened.pop()


def _values(text: str, make: MakeObject | None) -> list[tuple[int, Any]]:
    """Numbers stay as they were written."""
    lines = _object_lines(text)
    hook = (lambda pairs: make(pairs, next(lines))) if make else None
    decoder = json.JSONDecoder(strict=False, parse_int=str, parse_float=str, object_pairs_hook=hook)
    values, at, line = [], 0, 1
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        line += gap[0].count("\n")
        value, at = decoder.raw_decode(text, gap.end())
        values.append((line, value))
        line += text.count("\n", gap.end(), at)
    return values


def _records(value: Any, path: Path) -> list[Any] | None:
    """A list; an object around one list; or columns, as pandas and polars save them."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not value:
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(value["columns"], row, strict=False)) for row in value["data"]]
    lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1:  # Unless that is one record's conversation.
        return None if lists[0][0].keys() & {"role", "from"} else lists[0]
    if all(isinstance(column, list | dict) for column in value.values()):
        columns = {k: c if isinstance(c, dict) else dict(enumerate(c)) for k, c in value.items()}
        if all(key.isdigit() for key in columns):
            return list(columns.values())
        index = dict.fromkeys(at for column in columns.values() for at in column)
        check_cells(len(index) * len(columns), path)
        return [{name: column.get(at) for name, column in columns.items()} for at in index]
    return None


def as_text(value: Any) -> str:
    """A typed cell as a CSV file would hold it."""
    if value is None or value != value:  # NaN is how pandas saves a blank.
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict) and isinstance(value.get("content"), str):
        return as_text(value["content"])  # A chat message.
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).encode(errors="replace").decode()
