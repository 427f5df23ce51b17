"""Topics in a table: id and parent columns, a column of paths or codes, or one column a level."""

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
    CHILDREN,
    IDS,
    LAYOUT,
    NAMES,
    PARENTS,
    PATHS,
    PROSE,
    Column,
    Level,
    is_heading,
    levels_of,
    names_codes,
)
from raydist.readers.trees.listing import Listing, step_in, steps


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
        _Reader(listing, filled, [row.line for row in body], reading).read()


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


class _Reader:
    def __init__(
        self, listing: Listing, columns: list[Column], lines: list[int], reading: Reading
    ) -> None:
        self._listing, self._columns, self._lines = listing, columns, lines
        self._chosen, self._blank = reading.columns, Column("", [""] * len(lines))

    def read(self) -> None:
        parents, children = self._find("parent", PARENTS), self._find("children", CHILDREN)
        paths = self._find("path", PATHS) or next(filter(_holds_paths, self._columns), None)
        depths = self._find("depth", ("level", "depth"))
        self._listing.of_codes = any(
            names_codes(c.heading) and c.codes > 0.5 for c in self._columns
        )
        if "levels" in self._chosen:
            self._by_level([Level(None, self._named(n)) for n in self._chosen["levels"].split(">")])
        elif parents or children:
            self._by_links(parents or self._blank, children or self._blank)
        elif paths:
            self._by_path(paths)
        elif depths and all(cell.isdigit() for cell in depths.cells):
            self._by_depth(depths)
        elif codes := self._codes():
            self._by_codes(codes)
        elif self._chosen:
            ids = self._find("id", ())
            self._by_level([Level(ids, self._names(ids))])
        else:
            impersonal = [column for column in self._columns if not column.of_people]
            self._by_level(levels_of(impersonal) or [Level(None, self._columns[0])])

    def _codes(self) -> list[Column]:
        """Those that hold ICD-10 codes, by the strongest sign that any has."""
        chosen = self._find("id", ())
        coded = [
            c for c in ([chosen] if chosen else self._columns) if c.codes > 0.5 and not c.of_people
        ]
        signs = (
            [c for c in coded if names_codes(c.heading)],
            [c for c in coded if c.key in ("code", "codes")],
            [c for c in coded if not c.is_level],
        )
        return next(filter(None, signs), [])

    def _by_codes(self, codes: list[Column]) -> None:
        """A hospital's table may name people, so no column is used that isn't known to be safe."""
        if [column.key for column in codes] in (
            ["from", "to"],
            ["start", "end"],
            ["first", "last"],
        ):
            ranges = zip(codes[0].cells, codes[1].cells, strict=True)
            codes = [Column("from-to", ["-".join(filter(None, ends)) for ends in ranges])]
        rest = [
            c for c in self._columns if all(c is not code for code in codes) and not c.of_people
        ]
        names = self._find("name", ()) or next(
            (c for c in rest if c.describes and not c.is_level), None
        )
        self._listing.described = bool(names)
        names = names or self._find("name", NAMES) or next((c for c in rest if not c.heading), None)
        above = levels_of([c for c in rest if c.is_level and c is not names])
        above.sort(key=lambda level: len(set(level.main.cells)))
        for column in codes:
            self._by_level([*above, Level(column, names if column is codes[0] else None)])

    def _by_depth(self, depths: Column) -> None:
        ids = self._find("id", IDS)
        rows = zip(
            self._lines,
            depths.cells,
            (ids or self._blank).cells,
            (self._names(ids, depths) or self._blank).cells,
            strict=True,
        )
        above: list[tuple[int, int]] = []
        for line, depth, id, name in rows:
            while above and above[-1][0] >= int(depth):
                above.pop()
            if name or id:
                place = self._listing.add(name, above[-1][1] if above else None, line, id)
                above.append((int(depth), place))

    def _named(self, heading: str) -> Column:
        for column in self._columns:
            if column.key == squashed(heading):
                return column
        hint = suggest(heading, [column.heading for column in self._columns])
        raise InputError(f"{self._listing.file.path} has nothing under {heading!r}. {hint}")

    def _find(self, ours: str, keys: Sequence[str]) -> Column | None:
        if ours in self._chosen:
            return self._named(self._chosen[ours])
        return next((c for key in keys for c in self._columns if c.key == key), None)

    def _names(self, *taken: Column | None) -> Column | None:
        others = (c for c in self._columns if all(c is not t for t in taken) and not c.is_numeric)
        found = self._find("name", (*NAMES, *PROSE))
        return found if found and all(found is not t for t in taken) else next(others, None)

    def _by_links(self, parents: Column, children: Column) -> None:
        listing, ids = self._listing, self._find("id", IDS)
        ids = ids or next(
            (c for c in self._columns if c is not parents and c.key.endswith(("id", "code"))), None
        )
        names = self._names(ids, parents, children)
        rows = zip(
            self._lines,
            *((c or self._blank).cells for c in (ids, names, parents, children)),
            strict=True,
        )
        if not ids and names and names.key == "child":  # A list of edges has no rows for its roots.
            named = {"", *names.cells}
            for root in (cell for cell in parents.cells if cell not in named):
                listing.add(root, None, self._lines[0])
        # Without ids, a name under two parents is two topics.
        for line, id, name, parent, below in rows:
            if not (id or name):
                raise listing.file.error(
                    line, "a topic with no name. Fill it in, or delete the row."
                )
            place = listing.add(name, None, line, id, apart="" if id else parent)
            for above in parent.split("|"):
                listing.link(place, above, line, is_parent=True)
            for child in filter(None, re.split(r"\s*[|;,]\s*", re.sub(r"[\[\]\"']", "", below))):
                listing.link(place, child, line, is_parent=False)

    def _by_path(self, paths: Column) -> None:
        step = step_in(paths.cells)
        slashed = not any(len(steps(cell)) > 1 for cell in paths.cells)
        for line, cell in zip(self._lines, paths.cells, strict=True):
            names = (
                [name for name in cell.split("/") if name.strip()] if slashed else steps(cell, step)
            )
            self._listing.add_path(names, None, line)

    def _by_level(self, levels: Sequence[Level]) -> None:
        """A blank before a name repeats the row above, as a merged cell does."""
        file, headings = (
            self._listing.file,
            [" with ".join(c.heading for c in level if c) for level in levels],
        )
        if len(self._columns) > 1 and all(headings):
            file.note(f"The topics in {file.path.name} were read as: {' > '.join(headings)}.")
        previous: list[tuple[str, str]] = []
        for at, line in enumerate(self._lines):
            row = [_topic(level, at) for level in levels]
            if (first := next((n for n, topic in enumerate(row) if any(topic)), None)) is None:
                continue
            previous, parent = (previous + [("", "")] * first)[:first] + row[first:], None
            for id, name in filter(any, previous):
                parent = self._listing.add(name, parent, line, id)


def _holds_paths(column: Column) -> bool:
    return sum(len(steps(cell)) > 1 for cell in column.cells) > len(column.cells) / 3


def _topic(level: Level, row: int) -> tuple[str, str]:
    """Its id and its name. Under the heading `chapter`, 9 is "chapter 9"."""
    id, name = (column.cells[row] if column else "" for column in level)
    return id, f"{level.main.heading} {name}".strip() if name.isdigit() and not id else name
