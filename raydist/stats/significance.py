"""Is a group of questions above the baseline?"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

ALPHA = 0.05
PERMUTATIONS = 9999
_PLAINLY_NORMAL = 300
"""With so many values on each side beyond its commonest, permuting only draws the normal curve."""


def permutation_p(
    group: Sequence[float], rest: Sequence[float], seed: int, draws: int = PERMUTATIONS
) -> float:
    """The one-sided p-value for "`group` has a higher mean than `rest`".

    It is exact when the two are exchangeable, however many answers are identical. The statistic
    is Welch's t and not the bare difference, because the search favours topics whose distances
    vary most, and a bare difference would take that spread for an effect.
    """
    pooled = np.concatenate([group, rest]).astype(float)
    n, m = len(group), len(rest)
    if min(n, m) < 2 or np.ptp(pooled) == 0:
        return 1.0
    pooled = (pooled - pooled.mean()) / pooled.std()

    def welch(chosen: NDArray[np.float64]) -> NDArray[np.float64]:
        # The pool sums to 0 and its squares to n + m, which gives the other side's moments.
        total, squares = chosen.sum(axis=-1), (chosen**2).sum(axis=-1)
        inside = (squares - total**2 / n) / (n - 1)
        outside = (n + m - squares - total**2 / m) / (m - 1)
        return np.asarray((total / n + total / m) / np.sqrt(inside / n + outside / m + 1e-9))

    observed, rng = float(welch(pooled[:n])), np.random.default_rng(seed)
    if all(len(side) - max(Counter(side).values()) >= _PLAINLY_NORMAL for side in (group, rest)):
        return float(special.ndtr(-observed))
    as_extreme = done = 0
    while done < draws:
        size = min(500, draws - done)
        shuffled = rng.permuted(np.tile(pooled, (size, 1)), axis=1)
        as_extreme += int((welch(shuffled[:, :n]) >= observed - 1e-6).sum())
        done += size
        if as_extreme >= 100 and as_extreme > 2 * ALPHA * done:
            # Far from significant: more draws would only refine a large p-value.
            break
    return (as_extreme + 1) / (done + 1)


def holm(p_values: Sequence[float], weights: Sequence[float] = ()) -> list[float]:
    """Holm's adjusted p-values, in the order given. Any `weights` must be blind to the tests."""
    shares = list(weights) or [1.0] * len(p_values)
    adjusted, running, left = [1.0] * len(p_values), 0.0, sum(shares)
    for index in np.argsort(np.divide(p_values, shares), kind="stable"):
        running = max(running, min(1.0, p_values[index] * left / shares[index]))
        adjusted[index], left = running, left - shares[index]
    return adjusted


def detectable_effect(
    baseline: Sequence[float], n: int, tests: int, alpha: float = ALPHA
) -> float | None:
    """The rise over the baseline that `n` fresh questions would confirm four times in five.

    None where the baseline has no spread to go by, or no result at all could be significant.
    """
    m = len(baseline)
    if not tests or min(n, m) < 2 or np.ptp(baseline) == 0 or math.comb(n + m, n) < tests / alpha:
        return None
    freedom = (1 / n + 1 / m) ** 2 / (1 / (n**2 * (n - 1)) + 1 / (m**2 * (m - 1)))
    t = special.stdtrit(freedom, 1 - alpha / tests) + special.stdtrit(freedom, 0.8)
    return float(t * np.std(baseline, ddof=1) * math.sqrt(1 / n + 1 / m))
