"""What the columns of a table of topics hold, told from their names and their cells."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from raydist.readers.layout import Layout, squashed

IDS = ("id", "uniqueid", "topicid", "nodeid", "categoryid", "code", "uid", "key", "slug")
NAMES = ("name", "title", "label", "topic", "topicname", "categoryname", "term", "child")
PROSE = ("desc", "description", "longdescription", "shortdescription", "text")
PARENTS = ("parent", "parentid", "parentcode", "parentname", "parenttopic", "broader")
CHILDREN = ("childids", "childrenids", "children", "subtopics", "subcategories")
PATHS = ("path", "fullpath", "breadcrumb")
_ASIDES = (
    *PROSE,
    "note",
    "notes",
    "comment",
    "comments",
    "example",
    "examples",
    "definition",
    "url",
)
_LEVEL = re.compile(
    r"(?:sub)*(?:level|lvl|tier|l|category|topic|chapter|section|block|group|domain|area|subject)\d*"
)
_ROLE = re.compile(r"(.*?)(?:(id|code)|(name|title|label|description|desc))?")
_ICD_HEADER = re.compile(r"icd|diagnos[ie]|^dx")
_PEOPLE = re.compile(r"owner|patient|physician|doctor|clinician|author|assignee|email|contact|mrn")
_DESCRIBES = re.compile(r"desc|diagnos|condition|disease|title|label")
_GROUPS = ("department", "team", "specialty", "speciality", "theme", "subtheme", "type", "kind")
ICD_CODE = re.compile(r"[A-Z]\d[\dA-Z](?:[.,]?[\dA-Z]{1,4})?", re.IGNORECASE)

LAYOUT = Layout(
    columns={
        "id": IDS,
        "name": NAMES,
        "parent": PARENTS,
        "children": CHILDREN,
        "path": PATHS,
        "levels": ("level1", "tier1", "category", "chapter", "icd10", "icd10code", "icdcode"),
    },
    required=(["id", "name", "parent", "path", "levels"],),
)


def is_heading(cell: str) -> bool:
    name = squashed(cell[:80])
    stem = _ROLE.fullmatch(name)
    known = name in (*IDS, *NAMES, *PARENTS, *CHILDREN, *PATHS, *_ASIDES, *_GROUPS, "topics")
    return known or bool(stem and _LEVEL.fullmatch(stem[1])) or names_codes(cell)


def names_codes(heading: str) -> bool:
    return len(heading) < 30 and bool(_ICD_HEADER.search(squashed(heading)))


class Column(NamedTuple):
    heading: str
    cells: Sequence[str]

    @property
    def key(self) -> str:
        return squashed(self.heading)

    @property
    def is_level(self) -> bool:
        stem = _ROLE.fullmatch(self.key)
        return bool(stem and _LEVEL.fullmatch(stem[1]))

    @property
    def codes(self) -> float:
        """The share of its cells that start like an ICD-10 code."""
        filled = [cell for cell in self.cells if cell]
        found = sum(
            bool(ICD_CODE.fullmatch(re.split(r"[-–\s;:*†]|, |,(?=[A-Za-z])", c)[0])) for c in filled
        )
        return found / max(1, len(filled))

    @property
    def describes(self) -> bool:
        return bool(_DESCRIBES.search(self.key)) and self.codes < 0.5

    @property
    def of_people(self) -> bool:
        return bool(_PEOPLE.search(self.key))

    @property
    def is_numeric(self) -> bool:
        return all(re.fullmatch(r"[-+\d.,:/%\s]*", cell) for cell in self.cells)


class Level(NamedTuple):
    ids: Column | None
    names: Column | None

    @property
    def main(self) -> Column:
        column = self.ids or self.names
        assert column
        return column


def levels_of(columns: Sequence[Column]) -> list[Level]:
    """From the top down. `chapter_code` and `chapter_name` are one level."""
    found: dict[str, Level] = {}
    for place, column in enumerate(columns):
        role = _ROLE.fullmatch(column.key or f"#{place}")
        assert role
        stem, is_id = role[1], bool(role[2]) or (names_codes(column.heading) and column.codes > 0.5)
        lone = [s for s, level in found.items() if not level.names]
        if not is_id and lone and (not stem or column.key in PROSE):
            stem = lone[-1]
        elif column.key in _ASIDES or (column.is_numeric and not is_id and not column.is_level):
            continue
        ids, names = found.get(stem, (None, None))
        found[stem] = Level(ids or column, names) if is_id else Level(ids, names or column)
    # An id that belongs to no level only numbers the rows.
    levels = [lv for lv in found.values() if lv.names or lv.main.is_level or not lv.main.is_numeric]
    # Nor is a last column a level, if those before it are known ones that tell all rows apart.
    known = [level.main.cells for level in levels[:-1] if level.main.is_level]
    if len(known) == len(levels) - 1 > 1 and not (levels[-1].main.is_level or levels[-1].ids):
        unnamed = levels[-1].main.key not in NAMES
        if unnamed and len(set(zip(*known, strict=True))) == len(known[0]):
            levels.pop()
    numbers = [re.findall(r"\d+", level.main.key) for level in levels if level.main.is_level]
    if len(numbers) > 1 and all(numbers):
        numbered = zip(numbers, (level for level in levels if level.main.is_level), strict=True)
        return [level for _, level in sorted(numbered, key=lambda item: int(item[0][-1]))]
    if len(levels) > 1 and all(all(level.main.cells) for level in levels):
        finest = max(levels, key=lambda level: len(set(level.main.cells)))
        if finest is levels[0] and len(set(finest.main.cells)) > len(set(levels[-1].main.cells)):
            above = levels[1:]  # The leaf comes first, and the others go either way.
            rising = len(set(above[0].main.cells)) > len(set(above[-1].main.cells))
            return [*(above[::-1] if rising else above), finest]
    return levels
