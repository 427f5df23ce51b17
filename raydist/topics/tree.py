"""The topic tree and its earth-mover distance (EMD)."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from raydist.errors import InputError

Topics = tuple[str, ...]
"""A tuple of distinct leaf ids, sorted."""

ROOT = ""


class Node(NamedTuple):
    id: str
    name: str
    parent: str | None


class About(NamedTuple):
    """What a tree's source says of it, apart from its shape."""

    clinical: bool = False
    """Its leaves are ICD-10 codes."""
    told: Mapping[str, str] = {}
    """What the writer is told of a leaf, where that is more than its name."""
    notes: Sequence[str] = ()
    """On how its file was read."""


_PLAIN = About()


class TopicTree:
    """Topics under one unnamed root. Questions are written on leaves; any node can be a theme."""

    def __init__(
        self, nodes: Iterable[Node], groups: Iterable[Collection[str]] = (), about: About = _PLAIN
    ) -> None:
        """With `groups` of leaves, only topics that lie in one group fit in one question."""
        self.about = about
        self._names, self._children = dict[str, str](), defaultdict[str, list[str]](list)
        for node in nodes:
            if node.id not in self._names:
                self._children[node.parent or ROOT].append(node.id)
            self._names[node.id] = node.name
        self._paths: dict[str, tuple[str, ...]] = {}
        """In the order of a depth-first walk."""
        waiting: list[tuple[str, ...]] = [(id,) for id in reversed(self._children[ROOT])]
        while waiting:
            path = waiting.pop()
            self._paths[path[-1]] = path
            waiting += [(*path, child) for child in reversed(self._children[path[-1]])]
        self.leaves: list[str] = [id for id in self._paths if not self._children[id]]
        whole = frozenset(self.leaves)
        self.groups = [whole.intersection(group) for group in groups] or [whole]

    def __contains__(self, id: object) -> bool:
        return id in self._paths

    @property
    def nodes(self) -> list[Node]:
        """Every topic, each after its parent."""
        return [
            Node(id, self.name(id), path[-2] if len(path) > 1 else None)
            for id, path in self._paths.items()
        ]

    def name(self, id: str) -> str:
        return self._names[self.path(id)[-1]]

    def told(self, id: str) -> str:
        return self.about.told.get(id) or self.name(id)

    def find(self, term: str) -> list[str]:
        """The topics with this id, or else with this name or id in any case."""
        return [term] if term in self else self.named(term)

    def named(self, term: str) -> list[str]:
        return self._named.get(" ".join(term.casefold().split()), [])

    @cached_property
    def _named(self) -> dict[str, list[str]]:
        named = defaultdict(list)
        for id, name, _ in self.nodes:
            for spelling in {id.casefold(), name.casefold()}:
                named[spelling].append(id)
        return named

    def branch(self, leaf: str) -> tuple[str, ...]:
        """Its `path`, below any topics that hold every leaf."""
        return self.path(leaf)[self._trunk :]

    @cached_property
    def _trunk(self) -> int:
        return sum(
            len(self.leaves_under(id)) == len(self.leaves) for id in self.path(self.leaves[0])[:-1]
        )

    def path(self, id: str) -> tuple[str, ...]:
        """The ids from the top level down to `id` itself."""
        try:
            return self._paths[id]
        except KeyError:
            raise InputError(f"{id!r} is not a topic in this tree.") from None

    def ancestors(self, id: str) -> list[str]:
        """The ids above `id`, from its parent up to the top level."""
        return list(reversed(self.path(id)[:-1]))

    def children(self, id: str) -> list[str]:
        return self._children[id]

    def leaves_under(self, id: str) -> list[str]:
        return self._leaves_under[id]

    @cached_property
    def _leaves_under(self) -> dict[str, list[str]]:
        under: dict[str, list[str]] = {id: [] for id in self._paths}
        for leaf in self.leaves:
            for id in self._paths[leaf]:
                under[id].append(leaf)
        return under

    def fits(self, topics: Collection[str]) -> bool:
        return any(group.issuperset(topics) for group in self.groups)

    def level(self, id: str) -> int:
        """0 for a leaf, however deep it lies; otherwise the depth, from 1 at the top."""
        return len(self.path(id)) if self._children[id] else 0

    def sum_encoding(self, topics: Iterable[str]) -> Counter[str]:
        """How many of `topics` lie under each node (the paper's definition 2), zeros omitted."""
        return Counter(id for topic in topics for id in self.path(topic))

    def emd(self, first: Sequence[str], second: Sequence[str]) -> int:
        """The fewest steps along edges that move `first` onto `second`.

        It equals the L1 distance between their sum-encodings (the paper's proposition 1).
        """
        if len(first) != len(second):
            raise InputError(
                f"EMD needs two tuples of one size, not {len(first)} and {len(second)} topics."
            )
        counts = self.sum_encoding(first)
        counts.subtract(self.sum_encoding(second))
        return sum(map(abs, counts.values()))

    def restrict(self, leaves: Collection[str]) -> "TopicTree":
        """The tree of `leaves` and their ancestors."""
        kept = self.sum_encoding(leaves)
        return TopicTree((node for node in self.nodes if node.id in kept), self.groups, self.about)


def cell_for(tree: TopicTree, topics: Sequence[str]) -> str:
    """Enough to rebuild the tree from: an ICD-10 code with its name, or else a path."""

    def term(id: str) -> str:
        if (
            re.fullmatch(r"[A-Z]\d[\dA-Z](\.\w+)?", id)
            and tree.ancestors(id)
            and id != tree.name(id)
        ):
            return f"{id} {tree.name(id)}"
        return " > ".join(map(tree.name, tree.path(id)))

    return " | ".join(map(term, topics))
