"""JSON and JSON Lines, as rows of text."""

import json
import re
from pathlib import Path
from typing import Any

from raydist.errors import InputError
from raydist.readers.layout import Row, squashed

_STRING = r'"(?:[^"\\]|\\.)*+"'
_ASIDE = re.compile(rf"({_STRING})|//[^\n]*|#[^\n]*|/\*.*?\*/|^```\w*", re.DOTALL | re.MULTILINE)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,]*")


def json_rows(text: str, path: Path) -> tuple[list[Row], str]:
    """A header and the rows under it, and whether they are numbered by "line" or by "record"."""
    try:
        try:
            values = _values(text)
        except json.JSONDecodeError:
            bare = _ASIDE.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
            values = _values(_TRAILING_COMMA.sub(r"\1", bare))
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(f"{path}, line {error.lineno}: {problem}. Correct the JSON.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Save it as a list of records.") from None
    unit = "line"
    if len(values) == 1 and (records := _records(values[0][1])) is not None:
        values, unit = list(enumerate(records, 1)), "record"
    names: dict[str, str] = {}
    for number, record in values:
        if not isinstance(record, dict):
            raise InputError(f"{path}, {unit} {number}: expected an object with a key a column.")
        for key in record:
            names.setdefault(squashed(key), key)
    rows = [Row(0, list(names.values()))]
    for number, record in values:
        cells = {squashed(key): as_text(value) for key, value in record.items()}
        rows.append(Row(number, [cells.get(name, "") for name in names]))
    return rows, unit


def _values(text: str) -> list[tuple[int, Any]]:
    """Each top-level value, with its line. Numbers stay as they were written."""
    decoder = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)
    values, at, line = [], 0, 1
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        line += gap[0].count("\n")
        value, at = decoder.raw_decode(text, gap.end())
        values.append((line, value))
        line += text.count("\n", gap.end(), at)
    return values


def _records(value: Any) -> list[Any] | None:
    """A list; an object around one list; or columns, as pandas and polars save them."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not value:
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(value["columns"], row, strict=False)) for row in value["data"]]
    lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if all(isinstance(column, list | dict) for column in value.values()):
        columns = {k: c if isinstance(c, dict) else dict(enumerate(c)) for k, c in value.items()}
        if all(key.isdigit() for key in columns):
            return list(columns.values())
        index = dict.fromkeys(at for column in columns.values() for at in column)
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
