"""Testing each of many models against the rest, on the same questions.

If the models are equal, a model's value on a question is a random one of all the models' values on
it. Chernoff's bound on the sum of such draws holds for any values, however rare or skewed. It needs
no permutations, of which thousands of tests would take millions.

That shows that a model is unlike the rest, as one that is merely noisier is. So its mean gap must
also stand out against the spread of its own gaps.
"""

import numpy as np
from scipy import special

from raydist.stats.flips import Array
from raydist.stats.paired import question_means

_TILTS = np.geomspace(0.003, 30, 60)  # Over the standard deviation of the values.
_CONFIRMING = 15  # Against a model with fewer answers, next to nothing can be confirmed.


def against_the_rest(values: Array) -> tuple[Array, Array]:
    """Each model's sum of gaps from the questions' means, and a bound on its two-sided p-value.

    `values` are questions × models, with NaN where there is none. Each row has at least one.
    """
    known = ~np.isnan(values)
    gaps = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    if not (spread := np.sqrt(np.square(gaps).sum() / known.sum())) > 1e-12:
        return np.zeros(values.shape[1]), np.ones(values.shape[1])
    weights, sums = known / known.sum(axis=1, keepdims=True), gaps.sum(axis=0)
    bounds = [
        special.logsumexp(tilt * gaps, axis=1, b=weights) @ known - tilt * sums
        for tilt in np.concatenate([_TILTS, -_TILTS]) / spread
    ]
    chernoff = 2 * np.exp(np.min(bounds, axis=0))
    return sums, np.maximum(chernoff, _above_zero(gaps * np.sign(sums))).clip(max=1)


def above_most(own: Array, others: Array) -> tuple[int, float]:
    """The column of `others` that is their median, and a p-value for `own` being above that.

    One odd model draws the mean away from all the rest, but not the median. The test is against
    the mean of those from the median to the upper quartile, which is steadier and no lower.
    """
    gaps = own[:, None] - others
    counts = (~np.isnan(gaps)).sum(axis=0)
    least = max(counts.mean() / 2, min(counts.max() / 2, _CONFIRMING))
    (voters,) = np.nonzero(counts >= least)  # A few answers give a wild mean.
    rising = voters[np.argsort(-np.nanmean(gaps[:, voters], axis=0), kind="stable")]
    upper = rising[len(rising) // 2 :][: max(1, len(rising) // 4)]
    means = np.nan_to_num(question_means(gaps[:, upper]))
    return int(upper[0]), float(_above_zero(means))


def _above_zero(gaps: Array) -> Array:
    """A z-test of each column, doubled since the side was chosen with the gaps in view."""
    z = gaps.sum(axis=0) / np.sqrt(np.square(gaps).sum(axis=0)).clip(min=1e-12)
    return np.asarray(2 * special.ndtr(-z))
