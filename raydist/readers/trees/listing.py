"""Topics as a file lists them, on their way to being a tree."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from raydist.readers.limits import LEVELS, TOPICS, too_deep
from raydist.readers.table import Table, lookalikes, tidy_name, whole_number

# `eGFR >30` and `age > 65` are names, so an unspaced step must lie between letters, and a spaced
# one must not come before a bare number.
_STEP = re.compile(r"\s+(?:>+|->|›|»|→)\s+(?![\d.]+(?:$|\s|%))|(?<=[^\W\d])[>›»→](?=[^\W\d])")
_MOST_WARNINGS = 10
_NO_PARENT = ("", "0", "-1", "-", "none", "null", "nan", "na", "n/a", "root")


def steps(text: str, among: re.Pattern[str] = _STEP) -> list[str]:
    """The names in `A > B > C`."""
    return [name for part in among.split(" ".join(text.split())) if (name := tidy_name(part))]


def step_in(texts: Sequence[str]) -> re.Pattern[str]:
    """Where most lines are paths, a > that is written as in those is always a step."""
    for sure in (" > ", "(?<! )>(?! )"):
        if sum(bool(re.search(rf"\D{sure}\D", text)) for text in texts) > len(texts) / 2:
            return re.compile(f"{sure}|{_STEP.pattern}")
    return _STEP


class Topic(NamedTuple):
    id: str
    name: str
    parent: str | None
    line: int


@dataclass
class Entry:
    name: str
    id: str
    """As the file gives it, if it does."""
    line: int
    parents: list[int]


class Listing:
    def __init__(self, path: Path) -> None:
        self.file = Table(path)
        self.entries: list[Entry] = []
        self.of_codes = False
        """Its header says that its ids are ICD codes."""
        self.described = True
        """Whether the names beside ICD codes are known to describe them, and are no one's own."""
        self._places: dict[Hashable, int] = {}
        self._links: list[tuple[int, str, int, bool]] = []

    def add(self, name: str, parent: int | None, line: int, id: str = "", apart: str = "") -> int:
        """The topic's place. It is one that came before if its parent and `apart` are the same."""
        name, id = tidy_name(name), tidy_name(id)
        place = self._places.setdefault((parent, name, id, apart), len(self.entries))
        if place == len(self.entries):
            if place == TOPICS:
                raise self.file.error(
                    line, f"more than the limit of {TOPICS:,} topics. Keep fewer."
                )
            self.entries.append(Entry(name or id, id, line, [] if parent is None else [parent]))
        return place

    def add_path(self, names: Sequence[str], parent: int | None, line: int) -> int | None:
        for name in names:
            parent = self.add(name, parent, line)
        return parent

    def link(self, place: int, other: str, line: int, *, is_parent: bool) -> None:
        """`other` is the id or the name of a topic that may come later."""
        self._links.append((place, tidy_name(other), line, is_parent))

    def topics(self) -> list[Topic]:
        """Each after its parent. One without an id of its own goes by its name, or its path."""
        self._resolve_links()
        children: dict[int | None, list[int]] = defaultdict(list)
        for place, entry in enumerate(self.entries):
            children[entry.parents[0] if entry.parents else None].append(place)
        self._check_for_cycles()
        alike = (
            lookalikes({self.entries[p].name for p in own}, "topics") for own in children.values()
        )
        self.file.notes += islice(dict.fromkeys(chain.from_iterable(alike)), _MOST_WARNINGS)
        if shared := sum(len(set(entry.parents)) > 1 for entry in self.entries):
            self.file.note(
                f"Topics with several parents in {self.file.path.name} stand under the first: "
                f"{shared}."
            )
        uses = Counter(entry.id or entry.name for entry in self.entries)
        owned = Counter(entry.id for entry in self.entries)
        topics: dict[str, Topic] = {}
        pending: list[tuple[int, str | None, int]] = [(p, None, 1) for p in children[None][::-1]]
        while pending:
            place, parent, depth = pending.pop()
            entry = self.entries[place]
            if depth > LEVELS:
                raise too_deep(f"{self.file.path}, {self.file.unit} {entry.line}")
            id = entry.id or entry.name
            if uses[id] > 1 and parent and not (entry.id and owned[id] == 1):
                id = f"{parent} > {id}"
            while id in topics or (id != entry.id and owned[id]):
                id = f"{id} ({entry.line})"
            topics[id] = Topic(id, entry.name, parent, entry.line)
            pending += [(child, id, depth + 1) for child in reversed(children[place])]
        return list(topics.values())

    def _resolve_links(self) -> None:
        ids: dict[str, list[int]] = defaultdict(list)
        names: dict[str, list[int]] = defaultdict(list)
        for place, entry in enumerate(self.entries):
            ids[entry.id].append(place)
            names[entry.name.casefold()].append(place)
        for id, places in ids.items():
            if id and len(places) > 1 and self._links:
                first, second = (self.entries[place].line for place in places[:2])
                raise self.file.error(
                    second, f"the id {id!r} is taken by {self.file.unit} {first}. Make ids unique."
                )
        ids.pop("", None)
        for place, other, line, is_parent in self._links:
            other = other if other in ids else whole_number(other)
            found = ids.get(other) or names.get(other.casefold(), [])
            if len(found) > 1 and is_parent:  # "Music" under "Music" is no cycle.
                found = [candidate for candidate in found if candidate != place]
            if not found and other.casefold() in _NO_PARENT:
                continue
            if len(found) != 1:
                kin = f"{'parent' if is_parent else 'child'} {other[:60]!r}"
                fault = "is the name of several topics. Use ids" if found else "is missing. Add it"
                raise self.file.error(line, f"the {kin} {fault}, or correct the reference.")
            child, parent = (place, found[0]) if is_parent else (found[0], place)
            self.entries[child].parents.append(parent)
        self._links = []

    def _check_for_cycles(self) -> None:
        try:
            TopologicalSorter({n: entry.parents for n, entry in enumerate(self.entries)}).prepare()
        except CycleError as error:
            cycle = [self.entries[place] for place in error.args[1]]
            names = " > ".join(entry.name[:40] for entry in cycle[:8])
            raise self.file.error(
                max(entry.line for entry in cycle),
                f"a cycle ({names}). Give one of these another parent, or none.",
            ) from None
