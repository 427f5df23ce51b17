"""The ranks that each model might have on a leaderboard, which an order only guesses at.

    quality = r · score + √(1 − r²) · noise

The reliability r is small among few models, and among models that stand close. Its constants were
set on Arena-Hard, by its close lists: see docs/benchmarks.md.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from raydist.ranking.completion import Matrix
from raydist.ranking.orders import standard

Ranks = NDArray[np.int64]

_BEST = {"consensus": 0.76, "known": 0.65, "length": 0.45, "paper": 0.25}
_ENOUGH_MODELS = 16
_ENOUGH_SPREAD = 0.28  # The number of models, times the square of their spread.
_CLOSE = 0.078  # The spread of a close list, which stands in where there are no answers.
_MASS, _DRAWS = 0.92, 4000


def reliability(order: str, models: int, spread: float = _CLOSE, questions: float = 60) -> float:
    """The correlation to expect of an order with a leaderboard, on the careful side.

    Few questions lower it, since their luck passes for spread, and resampling shows too little.
    """
    enough = min(1, models / _ENOUGH_MODELS, models * spread**2 / _ENOUGH_SPREAD)
    return _BEST[order] * enough * questions / (questions + 1)


def rank_ranges(
    score: Matrix, samples: Sequence[Matrix], reliability: float, rng: np.random.Generator
) -> tuple[Ranks, Ranks, Ranks]:
    """Each model's rank, and the ends of the shortest range about it that is likely enough.

    `samples` are the scores on resampled questions. Equal scores span each other's ranks.
    """
    size, score = len(score), score.round(9)
    best, worst = 1 + (score > score[:, None]).sum(axis=1), (score >= score[:, None]).sum(axis=1)
    seen = np.array([*map(standard, samples)])[np.arange(_DRAWS) % len(samples)]
    quality = reliability * seen + np.sqrt(1 - reliability**2) * rng.standard_normal(seen.shape)
    drawn = (-quality).argsort(axis=1).argsort(axis=1)
    low, high = 1 + np.indices((size, size))
    ends = []
    for model in range(size):
        below = np.cumsum([0, *np.bincount(drawn[:, model], minlength=size)]) / _DRAWS
        mass = below[high] - below[low - 1]
        will_do = (mass >= _MASS) & (low <= best[model]) & (high >= worst[model])
        ends.append(np.where(will_do, high - low - mass, np.inf).argmin())
    return best, low.ravel()[ends], high.ravel()[ends]
