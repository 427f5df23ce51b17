"""Scores of models on the same questions, and what coupling saves.

Marks are arrays of questions × samples, with 1 for right, 0 for wrong and NaN for not asked.
"""

import numpy as np
from numpy.typing import NDArray

from raydist.results.common import Estimate
from raydist.stats.intervals import estimate

Marks = NDArray[np.float64]
_RESAMPLES = 1000


def question_means(marks: Marks) -> NDArray[np.float64]:
    """Each question's mean mark. Its samples are not independent, so it counts once."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(marks, axis=1) / (~np.isnan(marks)).sum(axis=1))


def score(marks: Marks, alpha: float) -> Estimate:
    means = question_means(marks)
    return estimate(means[~np.isnan(means)].tolist(), (0, 1), alpha, wary=False)


def difference(a: Marks, b: Marks, alpha: float) -> tuple[Estimate, float] | None:
    """The mean of `a` less `b` over the questions that both were asked, and its standard error."""
    gaps = question_means(a) - question_means(b)
    if not (known := gaps[~np.isnan(gaps)].tolist()):
        return None
    error = float(np.std(known, ddof=1) / np.sqrt(len(known))) if len(known) > 1 else 0.0
    return estimate(known, (-1, 1), alpha, wary=False), error


def samples_saved(a: Marks, b: Marks, alpha: float = 0.05) -> Estimate | None:
    """1 − Var(coupled difference) / Var(independent difference), for one sample a question.

    By Corvelo Benz et al.'s proposition, the second variance is the first plus twice the
    covariance that shared noise adds. Unlike samples of a question shared none, so the questions
    with two or more give that covariance. None if too few have.
    """
    asked = ~np.isnan(a - b)
    a, b, asked = (x[asked.any(axis=1)] for x in (a, b, asked))
    a, b, counts = np.where(asked, a, 0), np.where(asked, b, 0), asked.sum(axis=1)
    if (repeated := counts > 1).sum() < 2:
        return None
    means, squares = (a - b).sum(axis=1) / counts, np.square(a - b).sum(axis=1) / counts
    products = (a * b).sum(axis=1) - a.sum(axis=1) * b.sum(axis=1) / counts
    covariances = products / np.maximum(counts - 1, 1)

    def saved(weights: NDArray[np.float64]) -> float:
        coupled = np.average(squares, weights=weights) - np.average(means, weights=weights) ** 2
        shared = 2 * np.average(covariances, weights=weights * repeated)
        return float(shared / (coupled + shared)) if coupled + shared > 1e-12 else np.nan

    if np.isnan(mean := saved(np.ones(len(a)))):
        return None
    rng = np.random.default_rng(0)
    # The bootstrap sees no outcome that never came up, so the ends are moved out by about 1/n.
    drawn = [saved(rng.exponential(size=len(a))) for _ in range(_RESAMPLES)]
    low, high = (
        np.nanquantile(drawn, [alpha / 2, 1 - alpha / 2]) + np.array([-3, 3]) / repeated.sum() / 2
    )
    return Estimate(
        mean=mean, low=min(low, mean), high=min(1, max(high, mean)), n=int(repeated.sum())
    )


def means_by(
    groups: NDArray[np.integer], values: NDArray[np.float64], count: int
) -> NDArray[np.float64]:
    """The mean of the values that are not NaN in each of `count` groups, or NaN for none."""
    known = ~np.isnan(values)
    sums = np.bincount(groups[known], values[known], count)
    with np.errstate(invalid="ignore"):
        return sums / np.bincount(groups[known], minlength=count)
