"""A table of topics: its separator, its header if it has one, and its columns."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from raydist.errors import InputError, suggest
from raydist.readers.delimited import delimited_rows
from raydist.readers.layout import HEAD, Reading, Row, squashed
from raydist.readers.limits import check_cells
from raydist.readers.table import binary_rows, tidy_name
from raydist.readers.trees.columns import (
    LAYOUT,
    Column,
    is_heading,
)
from raydist.readers.trees.listing import Listing
from raydist.readers.trees.shapes import ColumnReader


def is_delimited(text: str, path: Path, reading: Reading) -> bool:
    if (
        reading.separator
        or reading.columns
        or {".csv", ".tsv"} & set(map(str.lower, path.suffixes))
    ):
        return True
    lines = [line for line in text.split("\n", HEAD)[:HEAD] if line.strip()]
    headed = any(sum(map(is_heading, re.split("[,;|\t]", line))) > 1 for line in lines[:5])
    # Excel saves its tab-separated tables as .txt.
    return headed or sum("\t" in line.strip() for line in lines) > len(lines) / 2


def from_delimited(listing: Listing, text: str, reading: Reading) -> None:
    if not reading.separator and not re.match(r'"?sep=', text, re.IGNORECASE):
        reading = replace(reading, separator=_separator(text))
    rows, comments = delimited_rows(text, listing.file.path, LAYOUT, reading)
    kept = [row for row in rows if not re.match(r"\s*(#|//)\s", "".join(row.cells[:1]))]
    listing.file.skipped(
        "comments", sorted({*comments, *(r.line for r in rows)} - {r.line for r in kept})
    )
    from_rows(listing, kept, reading)


def _separator(text: str) -> str:
    """The one that splits most lines. A list of names with a comma here and there has none."""
    lines = [line[:10_000] for line in text.split("\n", HEAD)[:HEAD] if line.strip()]

    def split(separator: str) -> int:
        return sum(len(next(csv.reader([line], delimiter=separator))) > 1 for line in lines)

    best = max("\t;|,", key=split)
    return best if split(best) > len(lines) / 2 or '"' in text else "\t"


def from_binary(listing: Listing, data: bytes, reading: Reading) -> None:
    rows = binary_rows(listing.file, data, LAYOUT, reading)
    from_rows(listing, rows, reading, headed=data.startswith(b"PAR1"))


def from_rows(
    listing: Listing, rows: Sequence[Row], reading: Reading, headed: bool = False
) -> None:
    if unknown := reading.columns.keys() - LAYOUT.columns.keys():
        raise InputError(
            f"--column can't set {min(unknown)!r}. {suggest(min(unknown), LAYOUT.columns)}"
        )
    rows = [Row(line, [*map(tidy_name, cells)]) for line, cells in rows]
    rows = [row for row in rows if not re.fullmatch(r"[-=:_*]*", "".join(row.cells))]
    if not rows:
        return
    header, body = (rows[0].cells, rows[1:]) if headed else _split(listing, rows, reading)
    width = max(len(header), *(len(row.cells) for row in body), 0)
    check_cells(width * len(body), listing.file.path)
    columns = [
        Column("".join(header[at : at + 1]), ["".join(row.cells[at : at + 1]) for row in body])
        for at in range(width)
    ]
    if filled := [column for column in columns if any(column.cells)]:
        ColumnReader(listing, filled, [row.line for row in body], reading).read()


def _split(
    listing: Listing, rows: Sequence[Row], reading: Reading
) -> tuple[Sequence[str], list[Row]]:
    """The header, if there is one, and the rows of topics."""
    chosen = {squashed(name) for value in reading.columns.values() for name in value.split(">")}
    head = rows[:10]
    scores = [sum(is_heading(c) or squashed(c) in chosen for c in row.cells if c) for row in head]
    filled = [sum(map(bool, row.cells)) for row in rows[:HEAD]]
    usual = Counter(filled).most_common(1)[0][0]
    at = scores.index(max(scores))
    if not max(scores) or (at and max(scores) == 1 and min(filled[:at]) >= usual):
        at = next(n for n, count in enumerate(filled) if count >= min(2, usual))
        if not _heads(rows[at], rows[at + 1 :]):
            return [], list(rows)
        listing.file.skipped("the header", [rows[at].line])
    if usual == 1 and max(scores):  # It might have been a topic.
        listing.file.skipped("the header", [rows[at].line])
    listing.file.skipped("a title above the header", [row.line for row in rows[:at]])
    return rows[at].cells, [row for row in rows[at + 1 :] if row.cells != rows[at].cells]


def _heads(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row of unknown names is a header: it stands apart from codes or from repeats."""
    columns = [
        Column(name, ["".join(other.cells[at : at + 1]) for other in below[:HEAD]])
        for at, name in enumerate(row.cells)
    ]
    if coded := [column for column in columns if column.codes > 0.5]:
        return not Column("", [coded[0].heading]).codes
    grouped = any(len({*filter(None, c.cells)}) < sum(map(bool, c.cells)) for c in columns)
    return (
        len(columns) > 1
        and grouped
        and all(c.heading and c.heading not in c.cells for c in columns)
    )
