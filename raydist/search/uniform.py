"""The paper's baseline: tuples drawn uniformly."""

import random

from raydist.search.strategy import Strategy
from raydist.topics import Topics
from raydist.topics.sampling import random_tuple


class RandomStrategy(Strategy):
    def _propose(self, size: int, rng: random.Random) -> list[Topics]:
        return [random_tuple(self.tree, self.k, rng) for _ in range(size)]
