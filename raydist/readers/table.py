"""The one reader of users' tables: Parquet, JSON, JSON Lines, CSV, TSV and xlsx.

Every cell is text, so that `None`, `NA` and `007` stay what they are. A row is either in the
table or named in a note.
"""

import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from raydist.dialogue import whole_text
from raydist.errors import InputError, gist, suggest
from raydist.readers.delimited import delimited_rows
from raydist.readers.frames import without_nulls
from raydist.readers.gold import structured
from raydist.readers.layout import Layout, NoHeaderError, Reading, Row, squashed
from raydist.readers.limits import TABLE_BYTES, check_bytes, check_cells
from raydist.readers.records import as_text, json_rows
from raydist.readers.text import decode, read_bytes, read_up_to


def lookalikes(names: Iterable[str], what: str) -> list[str]:
    """Warnings on names that are probably one, spelt in two ways."""
    first: dict[str, str] = {}
    return [
        f"Warning: {first[plain]!r} and {name!r} count as two {what}."
        for name in sorted(names)
        if first.setdefault(plain := _plainly(name), name) != name
    ]


def _plainly(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


@dataclass
class Table:
    path: Path
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The layout's columns that the file has, and `line`."""
    unit: str = "line"
    notes: list[str] = field(default_factory=list)
    others: dict[str, list[str]] = field(default_factory=dict)
    """The file's other columns, if the layout keeps them."""
    headings: dict[str, str] = field(default_factory=dict)
    """The file's own name for each column of `frame`."""
    lone_cells: set[int] = field(default_factory=set)
    """The lines of a text file that have no separator."""

    def own_columns(self, place: int, without: Container[str] = ()) -> dict[str, str]:
        """A row's cells in the columns that the layout has no name for. `metadata` is opened."""
        own = {name: cells[place] for name, cells in self.others.items() if name not in without}
        inner = structured(own.get("metadata", ""))
        if isinstance(inner, dict) and own.keys().isdisjoint(inner):
            del own["metadata"]
            own |= {tidy_name(str(name)): as_text(value) for name, value in inner.items()}
        return own

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.unit} {line}: {problem}")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_lookalikes(self, names: Iterable[str]) -> None:
        self.notes += lookalikes(names, "models")

    def skipped(self, what: str, lines: Sequence[int]) -> None:
        if lines:
            more = f" and {len(lines) - 5} more" if len(lines) > 5 else ""
            where = (
                f"{self.unit}{'s' if len(lines) > 1 else ''} {', '.join(map(str, lines[:5]))}{more}"
            )
            self.notes.append(f"Skipped in {self.path.name}, as {what}: {where}.")


def read_table(path: Path, layout: Layout, reading: Reading, data: bytes | None = None) -> Table:
    """`data` is the file's content, if it has been read: a pipe can't be read again."""
    if unknown := reading.columns.keys() - layout.columns.keys():
        name = min(unknown)
        raise InputError(f"--column can't set {name!r}. {suggest(name, layout.columns)}")
    table = Table(path)
    rows = _rows(table, content(path, reading) if data is None else data, layout, reading)
    rows = [row for row in rows if any(map(str.strip, row.cells))]
    if not rows:
        raise InputError(f"{path} is empty.")
    at, _ = layout.find_header(rows, reading)
    header, body = rows[at], rows[at + 1 :]
    places = _places(path, header.cells, layout, reading)
    table.skipped("a title above the header", [row.line for row in rows[:at]])
    body = _data_rows(table, header, body, layout, reading)
    if not body:
        raise InputError(f"{path} has a header and no rows.")
    columns: dict[str, Sequence[object]] = {"line": [row.line for row in body]}
    for column, place in places.items():
        cells = (row.cells[place] if place < len(row.cells) else "" for row in body)
        columns[column] = [
            _text(c) if column in layout.free_text else whole_number(tidy_name(c)) for c in cells
        ]
        _note_text_elsewhere(table, header, body, place, layout.columns[column])
    table.frame = pl.DataFrame(columns)
    table.headings = {column: tidy_name(header.cells[place]) for column, place in places.items()}
    table.lone_cells = {row.line for row in body if len(row.cells) == 1}
    for place, name in enumerate(map(tidy_name, header.cells) if layout.keeps_others else ()):
        if name and place not in places.values():
            name = f"{name} ({place + 1})" if name in table.others else name
            table.others[name] = [_text("".join(row.cells[place : place + 1])) for row in body]
    return table


def content(path: Path, reading: Reading) -> bytes:
    """The bytes of a file, or of the data frame that `path` stands for."""
    return reading.frames[str(path)] if str(path) in reading.frames else unpacked(path)


def unpacked(path: Path, most: int = TABLE_BYTES) -> bytes:
    """The file's bytes, gunzipped if need be."""
    data = read_bytes(path, most)
    try:
        if data.startswith(b"\x1f\x8b"):
            data = read_up_to(gzip.GzipFile(fileobj=io.BytesIO(data)), most, path)
        if data.startswith(b"PK\x03\x04"):
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
            check_bytes(sum(part.file_size for part in parts), TABLE_BYTES, path)
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged(path, error) from None
    except (zipfile.BadZipFile, NotImplementedError):
        pass  # The workbook's reader says what is wrong.
    return data


def is_binary(data: bytes) -> bool:
    """The format is told by the content, since extensions are often wrong."""
    return data.startswith((b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def is_json(text: str, path: Path) -> bool:
    start = re.sub(r"\A(?:\s+|(?:#|//|```)[^\n]*|/\*.*?\*/)*+", "", text[:10_000], flags=re.DOTALL)
    suffix = path.suffix.lower()
    return bool(re.match(r'\{\s*["}/#]|\[\s*[{\]/#]', start)) or suffix in (".json", ".jsonl")


def binary_rows(table: Table, data: bytes, layout: Layout, reading: Reading) -> list[Row]:
    table.unit = "row"
    try:
        if not data.startswith(b"PAR1"):
            return _sheet_rows(table, data, layout, reading)
        lazy = pl.scan_parquet(io.BytesIO(data))
        check_cells(lazy.select(pl.len()).collect().item() * len(lazy.collect_schema()), table.path)
        frame = lazy.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise _damaged(table.path, error) from None
    return [Row(0, frame.columns), *_frame_rows(frame)]


def _damaged(path: Path, error: BaseException) -> InputError:
    return InputError(f"{path} is damaged ({gist(error, 100)}). Save it again.")


def _rows(table: Table, data: bytes, layout: Layout, reading: Reading) -> list[Row]:
    if is_binary(data):
        return binary_rows(table, data, layout, reading)
    if is_json(text := decode(data, table.path, reading.encoding), table.path):
        rows, table.unit = json_rows(text, table.path, layout, reading)
        return rows
    rows, comments = delimited_rows(text, table.path, layout, reading)
    table.skipped("comments", comments)
    return rows


def _frame_rows(frame: pl.DataFrame) -> list[Row]:
    rows = enumerate(frame.iter_rows(), 1)
    return [Row(n, [as_text(without_nulls(cell)) for cell in row]) for n, row in rows]


def _sheet_rows(table: Table, data: bytes, layout: Layout, reading: Reading) -> list[Row]:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        if reading.sheet and reading.sheet not in book.sheet_names:
            hint = suggest(reading.sheet, book.sheet_names)
            raise InputError(f"{table.path} has no sheet {reading.sheet!r}. {hint}")
        sheets = {
            name: _frame_rows(
                book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            )
            for name in ([reading.sheet] if reading.sheet else book.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{table.path} is no workbook that can be read ({gist(error, 100)}). Save it as xlsx."
        ) from None
    lacks = {name: layout.find_header(rows, reading)[1] for name, rows in sheets.items()}
    if len(fitting := [name for name in sheets if not lacks[name]]) > 1:
        raise InputError(
            f"{table.path} has several sheets that fit: {', '.join(fitting)}. Give --sheet."
        )
    chosen = min(sheets, key=lacks.__getitem__)
    if len(sheets) > 1:
        table.notes.append(f"Of the sheets in {table.path.name}, only {chosen!r} was read.")
    return sheets[chosen]


def _places(path: Path, header: Sequence[str], layout: Layout, reading: Reading) -> dict[str, int]:
    found = layout.candidates(header, reading)
    absent = layout.missing(found) + [[column] for column in reading.columns if column not in found]
    if absent:
        wanted = " or ".join(reading.columns.get(column, column) for column in absent[0][:2])
        fix = "give --separator" if len(header) == 1 else f"name it: --column {absent[0][0]}=NAME"
        raise NoHeaderError(
            f"{path} has no column {wanted}; its header reads {gist(', '.join(header), 150)}. "
            f"Add that column, or {fix}."
        )
    for column, places in found.items():
        if len(places) > 1:
            names = [header[place].strip() for place in places]
            same = len(set(map(squashed, names))) == 1
            raise InputError(
                f"{path} has several columns that could be {column}: {', '.join(names)}. "
                + ("Rename all but one." if same else f"Pick one: --column {column}={names[0]}.")
            )
    return {column: places[0] for column, places in found.items()}


def _note_text_elsewhere(
    table: Table, header: Row, body: Sequence[Row], place: int, aliases: Sequence[str]
) -> None:
    """Joined files may call one column by two names."""
    for other, name in enumerate(header.cells):
        if other != place and squashed(name) in map(squashed, aliases):
            full = (row for row in body if len(row.cells) > max(place, other))
            lines = [row.line for row in full if row.cells[other] and not row.cells[place]]
            table.skipped(f"text under {name!r} where {header.cells[place]!r} is blank", lines)


def _data_rows(
    table: Table, header: Row, body: list[Row], layout: Layout, reading: Reading
) -> list[Row]:
    names = [squashed(cell) for cell in header.cells]
    places = layout.candidates(header.cells, reading)
    needed = max(min(places[c][0] for c in group if c in places) for group in layout.required)
    known = {squashed(n) for column, others in layout.columns.items() for n in (column, *others)}
    kept, repeats, rules = [], [], []
    for row in body:
        if any(map(str.strip, row.cells[len(names) :])):
            raise table.error(
                row.line,
                f"{len(row.cells)} cells under a header of {len(names)}. Put text that holds the "
                "separator in double quotes, or give --separator.",
            )
        if all(squashed(cell[:80]) == name for cell, name in zip(row.cells, names, strict=False)):
            repeats.append(row.line)
        elif all(re.fullmatch(r"\s*(:?[-=_*]{2,}:?)?\s*", cell) for cell in row.cells):
            rules.append(row.line)
        elif len(names) > 1 and all(squashed(cell[:80]) in known for cell in row.cells):
            raise table.error(row.line, "a second header, unlike the first. Make the two alike.")
        elif 1 < len(row.cells) <= needed:
            raise table.error(
                row.line,
                f"{len(row.cells)} cells under a header of {len(names)}. Put text that holds a "
                "line break in double quotes, and end a blank with the separator.",
            )
        else:
            kept.append(row)
    table.skipped("the header again", repeats)
    table.skipped("ruled lines", rules)
    return kept


def _text(cell: str) -> str:
    if not cell.isascii():  # JSON can carry half of a surrogate pair.
        cell = unicodedata.normalize("NFC", whole_text(cell))
    return cell.replace("\r\n", "\n").strip()


def tidy_name(cell: str) -> str:
    return " ".join(_text(cell).replace("\u200b", "").replace("\ufeff", "").split())


def whole_number(name: str) -> str:
    """Spreadsheets write the id 7 as 7.0."""
    return name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else name
