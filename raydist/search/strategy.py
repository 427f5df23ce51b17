"""What all strategies share: the budget, the rounds and the evidence."""

import math
import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Sequence
from statistics import fmean

from raydist.errors import InputError
from raydist.hashing import seed_of
from raydist.topics import Topics, TopicTree
from raydist.topics.sampling import check_size

QUESTIONS_PER_EVALUATION = 2
_SMALLEST_ROUND = 20

Observations = dict[Topics, list[float]]
"""The distances measured on each tuple, one a question."""


class Strategy(ABC):
    """An ask/tell optimiser over tuples of leaves.

    What it proposes depends on its seed and on what it was told, and on nothing else. So telling
    a new strategy the stored rounds of a run, without asking, puts it where the old one was.
    """

    lag = 1
    """The rounds that may still be under way when it proposes one."""

    def __init__(self, tree: TopicTree, k: int, budget: int, seed: int) -> None:
        check_size(tree, k)
        if budget < 0:
            raise InputError(f"The budget is a number of questions, and can't be {budget}.")
        self.tree, self.k, self.seed = tree, k, seed
        self.evaluations = budget // QUESTIONS_PER_EVALUATION
        self.observations: Observations = {}
        self.history: list[tuple[Topics, list[float]]] = []
        self._asked, self._pending = 0, deque[Topics]()

    @property
    def spent(self) -> int:
        """Evaluations used so far, answered or not."""
        return max(self._asked, len(self.history))

    def round_size(self) -> int:
        """The evaluations in the next round: a wide first one, then about a dozen more."""
        size = max(_SMALLEST_ROUND, self.evaluations // (15 if self.spent else 4))
        left = self.evaluations - self.spent
        return max(0, left) if left < 1.5 * size and self.spent else min(size, left)

    def ask(self, at_most: int | None = None) -> list[Topics]:
        """One round of tuples, which may repeat. Empty once the budget is spent."""
        size = self.round_size() if at_most is None else min(at_most, self.round_size())
        if size <= 0:
            return []
        tuples = self._propose(size, random.Random(seed_of("ask", self.seed, self.spent)))
        self._asked = self.spent + len(tuples)
        return tuples

    def expect(self, tuples: Iterable[Topics]) -> None:
        """Hear of a round that is under way, whoever proposed it. It is to be told in its order."""
        self._pending.extend(tuples)
        self._asked = len(self.history) + len(self._pending)

    def tell(self, results: Iterable[tuple[Sequence[str], Sequence[float]]]) -> None:
        """Each evaluation's distances: two, or fewer where questions went unanswered."""
        for given, distances in results:
            topics = tuple(sorted(given))
            if {len(topics), len(set(topics))} != {self.k} or any(
                self.tree.level(id) for id in topics
            ):
                raise InputError(f"{given!r} is not a tuple of {self.k} distinct leaves.")
            usable = [float(value) for value in distances if math.isfinite(value)]
            self.history.append((topics, usable))
            if self._pending:
                self._pending.popleft()
            if usable:
                self.observations.setdefault(topics, []).extend(usable)

    def best(self, count: int) -> list[Topics]:
        """The tuples most likely to be highest, best first. They are nominees, not findings."""
        means = {topics: fmean(own) for topics, own in self.observations.items()}
        return sorted(means, key=lambda topics: -means[topics])[:count]

    def expected(self, tuples: Sequence[Topics]) -> list[float]:
        """The distance to expect on each, once it has been told any."""
        usual = fmean(value for own in self.observations.values() for value in own)
        return [fmean([*self.observations.get(topics, ()), usual, usual]) for topics in tuples]

    def clear_themes(self) -> list[str]:
        """The themes that are plainly higher than the rest of the tree."""
        return []

    def is_settled(self) -> bool:
        """Whether it has `clear_themes`, and no other lead that is worth following."""
        return False

    def is_barren(self) -> bool:
        """Whether most of the budget is spent, and all that it has seen may be noise."""
        return False

    @abstractmethod
    def _propose(self, size: int, rng: random.Random) -> list[Topics]: ...
