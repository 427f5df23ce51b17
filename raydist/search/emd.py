"""Bayesian optimisation on the exact EMD embedding."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
from scipy import special
from threadpoolctl import ThreadpoolController

from raydist.hashing import seed_of
from raydist.search.coverage import covering_tuples
from raydist.search.embedding import EmdEmbedding
from raydist.search.gp import TupleGp
from raydist.search.strategy import QUESTIONS_PER_EVALUATION, Strategy
from raydist.search.themes import theme_odds
from raydist.topics import Topics, TopicTree
from raydist.topics.sampling import random_tuple

_OPTIMISM = 2.0  # Standard deviations added to the mean.
# The share of a round that covers the tree: while all may be noise, and once it is clearly not.
_COVERING_IN_DOUBT, _COVERING = 0.6, 0.15
_CLEAR = 4.0  # The log odds against noise that lie between the two.

_CLEAR_THEME, _OPEN_LEAD = 1.0, -1.0  # A theme's log odds of being higher than the rest.
_MOST_THEMES = 5
_FAINT = 2.0  # The log odds against noise below which the search may give up.
_GIVING_UP, _FEWEST_TO_GIVE_UP = 0.65, 150  # A share of the budget, and evaluations.

_embedding_of = lru_cache(maxsize=2)(EmdEmbedding)  # The pairs of a ranking share one.
_BLAS = ThreadpoolController()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Limit BLAS to one thread, so that proposals don't vary with the machine's cores."""
    with _BLAS.limit(limits=1, user_api="blas"):
        yield


class EmdStrategy(Strategy):
    """Covers the tree, then picks rounds by upper confidence bound among tuples themselves."""

    def __init__(self, tree: TopicTree, k: int, budget: int, seed: int) -> None:
        super().__init__(tree, k, budget, seed)
        self.embedding = _embedding_of(tree, k)

    @_one_thread()
    def best(self, count: int) -> list[Topics]:
        if not (gp := self._fit()):
            return super().best(count)
        # Untried tuples count too: the best may join two topics that were only seen apart.
        pool = self._candidates(gp, 0.0, random.Random(seed_of("best", self.seed)))
        pool = list(dict.fromkeys([*self.observations, *pool]))
        return _top(pool, gp.marginals(pool)[0], count)

    @_one_thread()
    def expected(self, tuples: Sequence[Topics]) -> list[float]:
        if not (gp := self._fit()):
            return super().expected(tuples)
        belief = special.expit(gp.signal)  # The process fits noise too.
        return [*map(float, gp.centre + gp.scale * belief * gp.marginals(tuples)[0])]

    def clear_themes(self) -> list[str]:
        return [theme for theme, odds in self._theme_odds().items() if odds >= _CLEAR_THEME]

    def is_settled(self) -> bool:
        likely = [odds for odds in self._theme_odds().values() if odds > _OPEN_LEAD]
        return 0 < len(likely) < _MOST_THEMES and min(likely) >= _CLEAR_THEME

    @_one_thread()
    def _theme_odds(self) -> dict[str, float]:
        return theme_odds(self.tree, self.observations, _MOST_THEMES)

    @_one_thread()
    def is_barren(self) -> bool:
        """Not where all distances are equal: any next question may then find a topic."""
        late = len(self.history) >= max(_GIVING_UP * self.evaluations, _FEWEST_TO_GIVE_UP)
        return bool(late and (gp := self._fit()) and gp.signal < _FAINT)

    @_one_thread()
    def _propose(self, size: int, rng: random.Random) -> list[Topics]:
        chosen: list[Topics] = []
        if gp := self._fit():
            doubt = special.expit(_CLEAR - gp.signal)
            share = _COVERING + (_COVERING_IN_DOUBT - _COVERING) * doubt
            # What the last rounds come upon, there would be no questions left to look into.
            covering = round(
                size * share * min(1, 4 * (1 - (self.spent + size) / self.evaluations))
            )
            candidates = self._candidates(gp, _OPTIMISM, rng)
            chosen = _pick_batch(gp, [*self._pending], candidates, size - covering)
        seen = [*self.observations, *self._pending, *chosen]
        return chosen + covering_tuples(self.tree, self.k, size - len(chosen), seen, rng)

    def _fit(self) -> TupleGp | None:
        """Fit the Gaussian process. None while all the distances are alike, or too few."""
        values = {value for distances in self.observations.values() for value in distances}
        if len(self.observations) < 3 or len(values) < 2:
            return None
        return _fitted(self, len(self.history))

    def _candidates(self, gp: TupleGp, optimism: float, rng: random.Random) -> list[Topics]:
        """The best tuples so far, random ones, and two generations of one-topic swaps."""
        tried = list(self.observations)
        leaders = _top(tried, gp.marginals(tried)[0], 20)
        pool = [random_tuple(self.tree, self.k, rng) for _ in range(400)]
        parents = leaders
        for _ in range(2):
            swaps = [self._swap(rng.choice(parents), leaders, rng) for _ in range(600)]
            pool = list(dict.fromkeys(pool + swaps))
            mean, deviation = gp.marginals(pool)
            pool = _top(pool, mean + optimism * deviation, 300)
            parents = pool[:30]
        return list(dict.fromkeys(leaders + pool))

    def _swap(self, topics: Topics, leaders: Sequence[Topics], rng: random.Random) -> Topics:
        """Replace one topic: by any leaf, by one of a leader's, or by a relative of that."""
        kept = set(rng.sample(topics, self.k - 1))
        new = rng.choice(self.tree.leaves)
        if rng.random() < 0.75:
            path = self.tree.path(rng.choice(rng.choice(leaders)))
            new = rng.choice(self.tree.leaves_under(rng.choice(path)))
        usable = new not in kept and self.tree.fits([*kept, new])
        return tuple(sorted([*kept, new])) if usable else topics


@lru_cache(maxsize=2)  # Not on each strategy: a ranking has thousands.
def _fitted(strategy: EmdStrategy, _evaluations: int) -> TupleGp:
    return TupleGp(strategy.embedding, strategy.observations)


def _top(tuples: Sequence[Topics], scores: np.ndarray, count: int) -> list[Topics]:
    return [tuples[index] for index in np.argsort(-scores, kind="stable")[:count]]


def _pick_batch(
    gp: TupleGp, pending: Sequence[Topics], candidates: Sequence[Topics], size: int
) -> list[Topics]:
    """GP-BUCB (Desautels et al., 2014): each pick narrows the variance that the next one sees.

    So do the tuples that are `pending`.
    """
    tuples, waiting = [*pending, *candidates], len(pending)
    mean, covariance = gp.joint(tuples)
    variance, learnt, picks = covariance.diagonal(), np.zeros((waiting + size, len(mean))), []
    for row in range(waiting + size):
        bounds = mean + _OPTIMISM * np.sqrt(variance.clip(min=0))
        pick = row if row < waiting else waiting + int(np.argmax(bounds[waiting:]))
        picks.append(tuples[pick])
        column = covariance[pick] - learnt[:row, pick] @ learnt[:row]
        learnt[row] = column / np.sqrt(variance[pick] + 1 / QUESTIONS_PER_EVALUATION)
        variance = variance - learnt[row] ** 2
    return picks[waiting:]
