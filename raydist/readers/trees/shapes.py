"""Topics in columns: ids and parents, paths, depths, codes, or one column a level."""

import re
from collections.abc import Sequence

from raydist.errors import InputError, suggest
from raydist.readers.layout import Reading, squashed
from raydist.readers.trees.columns import (
    CHILDREN,
    IDS,
    NAMES,
    PARENTS,
    PATHS,
    PROSE,
    Column,
    Level,
    levels_of,
    names_codes,
)
from raydist.readers.trees.listing import Listing, step_in, steps


class ColumnReader:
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
        file = self._listing.file
        headings = [" with ".join(c.heading for c in level if c) for level in levels]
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
