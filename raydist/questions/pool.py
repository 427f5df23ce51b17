"""The user's own questions as a pool, from which a search picks those to ask."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from raydist.dialogue import Question, wording
from raydist.hashing import seed_of
from raydist.topics import TopicTree

_FOR_THE_SEARCH = 3  # One in so many of a topic's questions. The others are kept to confirm.
_ENOUGH_TO_NOMINATE, _FEWEST_TO_CONFIRM = 8, 8


class Picks(NamedTuple):
    """How `--max-questions` is spent."""

    baseline: int
    search: int
    themes: int
    confirm: int
    """For each theme."""
    pool: int
    """All of the user's questions."""


def shuffled(questions: Sequence[Question], seed: int) -> list[Question]:
    """Any first few are a random sample. A file that grows keeps the order of what it had."""
    return sorted(questions, key=lambda q: seed_of("pool", seed, wording(q) or q.id))


class Pool:
    """The questions after the baseline, handed out in an order that no answer can change."""

    def __init__(
        self, questions: Sequence[Question], tree: TopicTree, picks: Picks, seed: int
    ) -> None:
        self._unasked = dict.fromkeys(shuffled(questions, seed)[picks.baseline :])
        on_leaf: dict[str, list[Question]] = defaultdict(list)
        for question in self._unasked:
            if leaves := [id for id in question.topics if not tree.level(id)]:
                on_leaf[leaves[question.number % len(leaves)]].append(question)
        self._sizes = {leaf: len(own) for leaf, own in on_leaf.items()}
        most = max(_ENOUGH_TO_NOMINATE, 3 * picks.search // max(1, len(on_leaf)))
        self._searchable = {
            leaf: own[: min(most, -(-len(own) // _FOR_THE_SEARCH))][::-1]
            for leaf, own in on_leaf.items()
        }
        self._looks = Counter[str]()
        self._whole, self.tree = tree, tree.restrict(on_leaf)
        self.leaf_of: dict[Question, str] = {}
        """The leaf for which each of the search's questions was picked."""

    @property
    def searchable(self) -> int:
        return sum(map(len, self._searchable.values()))

    def to_search(self, leaf: str) -> Question:
        """A question on the leaf. Once that has given its share, on the one that is least known."""
        if not self._searchable[leaf]:
            others = filter(self._searchable.get, self._searchable)
            leaf = min(others, key=lambda id: (self._looks[id] + 1) / self._sizes[id] ** 0.5)
        self._looks[leaf] += 1
        del self._unasked[question := self._searchable[leaf].pop()]
        self.leaf_of[question := replace(question, purpose="search")] = leaf
        return question

    def confirmable(self) -> set[str]:
        """The topics that have enough unasked questions for a test."""
        sizes = Counter(id for q in self._unasked for id in self._whole.sum_encoding(q.topics))
        return {id for id, size in sizes.items() if size >= _FEWEST_TO_CONFIRM}

    def to_confirm(self, theme: str, count: int) -> list[Question]:
        """Unasked questions in the theme. Themes that overlap share them."""
        inside = (q for q in self._unasked if any(theme in self._whole.path(id) for id in q.topics))
        return [replace(question, purpose="confirmation") for question in islice(inside, count)]
