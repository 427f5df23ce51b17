"""Searches that raydist does not offer, behind its ask/tell interface."""

import random
from statistics import fmean

import optuna

from raydist.search.strategy import Strategy
from raydist.topics import Topics, TopicTree
from raydist.topics.sampling import filled, random_tuple


class Halving(Strategy):
    """Random tuples for half of the budget; then the better half again, until ten are left."""

    lag = 0

    def round_size(self) -> int:
        left = self.evaluations - self.spent
        return min(left, max(10, left // 2))

    def _propose(self, size: int, rng: random.Random) -> list[Topics]:
        if not self.spent:
            return [random_tuple(self.tree, self.k, rng) for _ in range(size)]
        self._alive = self.best(size)
        return self._alive

    def best(self, count: int) -> list[Topics]:
        alive = getattr(self, "_alive", self.observations)
        return sorted(alive, key=lambda topics: -fmean(self.observations[topics]))[:count]


class Tpe(Strategy):
    """Optuna's TPE at its defaults, one trial at a time.

    Each topic is a number: its place among the leaves, where relatives are neighbours.
    """

    lag = 0

    def __init__(self, tree: TopicTree, k: int, budget: int, seed: int) -> None:
        super().__init__(tree, k, budget, seed)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=seed)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)

    def round_size(self) -> int:
        return min(1, self.evaluations - self.spent)

    def _propose(self, size: int, rng: random.Random) -> list[Topics]:
        if self.history:
            self._study.tell(self._trial, fmean(self.history[-1][1]))
        self._trial, leaves = self._study.ask(), self.tree.leaves
        places = [self._trial.suggest_float(str(n), 0, len(leaves) - 1e-6) for n in range(self.k)]
        return [filled(self.tree, [leaves[int(place)] for place in places], self.k, rng)]
