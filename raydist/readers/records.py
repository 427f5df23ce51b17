"""JSON and JSON Lines, as rows of text."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from raydist.dialogue import whole_text
from raydist.errors import InputError
from raydist.readers.layout import Layout, Reading, Row, squashed
from raydist.readers.limits import check_cells, too_deep

_STRING = r'"(?:[^"\\]|\\[\s\S]?)*+(?:"|\Z)'
_ASIDE = re.compile(
    rf"({_STRING})|//[^\n]*|#[^\n]*|/\*.*?(?:\*/|\Z)|^```\w*", re.DOTALL | re.MULTILINE
)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_BRACES = re.compile(rf"{_STRING}|[{{}}\n]")
_GAP = re.compile(r"[\s,]*")
_FIRST = 5


MakeObject = Callable[[list[tuple[str, Any]], int], Any]


class _Number(str):
    """A number as it was written, so that 1.10 stays 1.10."""


class _Located(dict[str, Any]):
    line = 0


def json_values(text: str, path: Path, make: MakeObject | None = None) -> list[tuple[int, Any]]:
    """Each top-level value, with its line. `make` builds an object from its pairs and its line."""
    return _parsed(text, path, make, _Number)


def first_values(text: str, path: Path) -> list[Any]:
    """The first few values, and of a list its first few items: enough to tell a format."""
    values = [value for _, value in _parsed(text, path, None, None, _FIRST)]
    return values + (values[0][:_FIRST] if values and isinstance(values[0], list) else [])


def located_values(text: str, path: Path) -> list[tuple[int, Any]]:
    """The values, with numbers as numbers. In a lone one, each object knows its `line`."""

    def make(pairs: list[tuple[str, Any]], line: int) -> _Located:
        (found := _Located(pairs)).line = line
        return found

    values = _parsed(text, path, None, None)
    return values if len(values) > 1 else _parsed(text, path, make, None)


def _parsed(
    text: str, path: Path, make: MakeObject | None, number: Any, most: int | None = None
) -> list[tuple[int, Any]]:
    try:
        try:
            return list(islice(_values(text, make, number), most))
        except json.JSONDecodeError:
            bare = _ASIDE.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
            return list(islice(_values(_TRAILING_COMMA.sub(r"\1", bare), make, number), most))
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(f"{path}, line {error.lineno}: {problem}. Correct the JSON.") from None
    except RecursionError:
        raise too_deep(path) from None


def json_rows(text: str, path: Path, layout: Layout, reading: Reading) -> tuple[list[Row], str]:
    """A header and the rows under it, and whether they are numbered by "line" or by "record"."""
    values = json_values(text, path)
    unit = "line"

    def fits(record: Mapping[str, Any]) -> bool:
        return not layout.missing(layout.candidates(list(record), reading))

    if len(values) == 1 and (records := _records(values[0][1], path, fits)) is not None:
        values, unit = list(enumerate(records, 1)), "record"
    for number, record in values:
        if not isinstance(record, dict):
            raise InputError(f"{path}, {unit} {number}: expected an object with a key a column.")
    column_of = _columns([record for _, record in values], layout, reading)
    names = list(dict.fromkeys(column_of.values()))
    check_cells(len(names) * len(values), path)
    rows, nested = [Row(0, names)], layout.nested_places(names, reading)
    for number, record in values:
        cells = {column_of[key]: value for key, value in record.items()}
        found = enumerate(map(cells.get, names))
        rows.append(
            Row(number, [as_text(with_numbers(v, path) if at in nested else v) for at, v in found])
        )
    return rows, unit


def _columns(records: list[Any], layout: Layout, reading: Reading) -> dict[str, str]:
    """The column of each key. Spellings of one name share a column, under the first.

    But two keys of the user's own in one record, such as `C` and `C++`, stay two columns.
    """
    columns, firsts = dict[str, str](), dict[str, str]()
    for keys in dict.fromkeys(map(tuple, records)):
        counts = Counter(map(squashed, keys))
        for key in keys:
            if counts[squashed(key)] > 1 and not layout.candidates([key], reading):
                columns[key] = key
            else:
                columns.setdefault(key, firsts.setdefault(squashed(key), key))
    return columns


def with_numbers(value: Any, path: Path) -> Any:
    """A list or an object of `json_values`, with the numbers inside it as numbers."""

    def inner(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: inner(each) for key, each in item.items()}
        if isinstance(item, list):
            return [*map(inner, item)]
        return json.loads(item) if isinstance(item, _Number) and len(item) < 1000 else item

    try:
        return inner(value) if isinstance(value, dict | list) else value
    except RecursionError:
        raise too_deep(path) from None


def _object_lines(text: str) -> Iterator[int]:
    """The line on which each object opens, in the order in which they close."""
    opened, line = [], 1
    for match in _BRACES.finditer(text):
        line += match[0].count("\n")
        if match[0] == "{":
            opened.append(line)
        elif match[0] == "}":
            yield opened.pop()


def _values(text: str, make: MakeObject | None, number: Any) -> Iterator[tuple[int, Any]]:
    lines = _object_lines(text)
    hook = (lambda pairs: make(pairs, next(lines))) if make else None
    whole = number or (lambda digits: int(digits) if len(digits) < 1000 else digits)
    decoder = json.JSONDecoder(
        strict=False, parse_int=whole, parse_float=number, object_pairs_hook=hook
    )
    at, line = 0, 1
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        line += gap[0].count("\n")
        try:
            value, at = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            # A record that was cut short is noticed only once the next line has been read into it.
            end = text.find("\n", gap.end())
            if gap.end() + 2 < end < error.pos and text.startswith(('{"', '[{"'), end + 1):
                raise json.JSONDecodeError("the record is not closed", text, end) from None
            raise
        yield line, value
        line += text.count("\n", gap.end(), at)


def _records(value: Any, path: Path, fits: Callable[[Any], bool]) -> list[Any] | None:
    """A list; an object around one list that `fits`; or columns, as pandas and polars save them."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not value:
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(value["columns"], row, strict=False)) for row in value["data"]]
    lists = {k: v for k, v in value.items() if isinstance(v, list) and v and isinstance(v[0], dict)}
    if any(v[0].keys() & {"role", "from"} for v in lists.values()):
        return None  # It is one record, with its conversation.
    if len(fitting := [key for key in lists if fits(lists[key][0])]) > 1:
        raise InputError(f"{path} has several lists that fit: {', '.join(fitting)}. Keep one.")
    if fitting or (len(lists) == 1 and not fits(value)):
        return lists[(fitting or [*lists])[0]]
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
    if isinstance(value, str) and value.isascii():
        return value
    if value is None or value != value:  # NaN is how pandas saves a blank.
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict) and _is_text_message(value):
        return as_text(value["content"])
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return whole_text(str(value))


def _is_text_message(value: dict[str, Any]) -> bool:
    return isinstance(value.get("content"), str) and not value.get("tool_calls")
