"""What a table should hold, and what the user said about how to read it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from raydist.errors import InputError


class NoHeaderError(InputError):
    """No row of the file names the columns that are needed."""


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


@dataclass(frozen=True)
class Reading:
    """Options that settle what a file leaves open."""

    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Our name for a column, to the file's."""
    frames: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The content of data frames, under the names that stand for them."""
    join: str | None = None
    """The column that pairs saved answers, whatever their texts."""


@lru_cache(maxsize=4096)
def squashed(name: str) -> str:
    """`Question ID`, `question-id` and `questionId` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Layout:
    columns: Mapping[str, Sequence[str]]
    """Our name for each column, to the other names that it goes by."""
    required: Sequence[Sequence[str]]
    """A table has at least one column of each of these groups."""
    free_text: Sequence[str] = ()
    """Columns whose cells are kept to the letter. The others are names, and are tidied."""
    nested: Sequence[str] = ()
    """Columns of JSON, in which numbers stay numbers. In the others they keep their spelling."""
    keeps_others: bool = False
    """The columns that it has no name for are wanted too."""

    def candidates(self, header: Sequence[str], reading: Reading) -> dict[str, list[int]]:
        """The places in `header` that could be each column. Our own name beats the others."""
        names = [squashed(cell) for cell in header]
        chosen = {squashed(name) for name in reading.columns.values()}
        found = {}
        for column, others in self.columns.items():
            tiers = [{squashed(column)} - chosen, {squashed(name) for name in others} - chosen]
            if column in reading.columns:
                tiers = [{squashed(reading.columns[column])}]
            for tier in tiers:
                if places := [place for place, name in enumerate(names) if name in tier]:
                    found[column] = places
                    break
        return found

    def nested_places(self, header: Sequence[str], reading: Reading) -> set[int]:
        found = self.candidates(header, reading)
        if self.keeps_others:
            flat = {at for name in found.keys() - set(self.nested) for at in found[name]}
            return set(range(len(header))) - flat
        return {place for name in self.nested for place in found.get(name, ())}

    def missing(self, found: Iterable[str]) -> list[Sequence[str]]:
        present = set(found)
        return [group for group in self.required if present.isdisjoint(group)]

    def find_header(self, rows: Sequence[Row], reading: Reading) -> tuple[int, int]:
        """The row most like the header, and how many required columns it lacks."""
        lacks = [len(self.missing(self.candidates(row.cells, reading))) for row in rows[:HEAD]]
        return (lacks.index(min(lacks)), min(lacks)) if lacks else (0, len(self.required))


HEAD = 100
"""The header is looked for in this many rows."""
