"""The smallest effects that the tests would find four times in five."""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy import special

from raydist.stats.permutation import ALPHA, Array

_POWER = 0.8


def detectable_effect(
    baseline: Sequence[float], n: int, tests: int, alpha: float = ALPHA
) -> float | None:
    """The rise over the baseline's mean that `n` fresh values would confirm, as one of `tests`.

    None where the baseline has no spread to go by, or no result at all could be significant.
    """
    m = len(baseline)
    if not tests or min(n, m) < 2 or np.ptp(baseline) == 0 or math.comb(n + m, n) < tests / alpha:
        return None
    freedom = (1 / n + 1 / m) ** 2 / (1 / (n**2 * (n - 1)) + 1 / (m**2 * (m - 1)))
    t = special.stdtrit(freedom, 1 - alpha / tests) + special.stdtrit(freedom, _POWER)
    return float(t * np.std(baseline, ddof=1) * math.sqrt(1 / n + 1 / m))


def detectable_length(gaps: Array, alpha: float) -> float | None:
    """The relative change in length that one test at `alpha` would confirm, given its gaps."""
    z, n = -special.ndtri(alpha / 2), len(gaps)
    if n <= z**2:
        return None
    # The statistic's own denominator grows with the change, which matters with few cases.
    spread = np.sqrt(np.square(gaps).mean())
    gap = spread * (z / np.sqrt(n - z**2) + special.ndtri(_POWER) / np.sqrt(n))
    return float(2 * gap / (1 - gap)) if 0 < gap < 0.9 else None


def fewest_one_way(alpha: float, rivals: Sequence[float]) -> int:
    """The cases that must differ in a trait, all one way, to pass a step-down at `alpha`.

    With k of them its z is √k. `rivals` are the numbers of cases on which the other traits vary,
    and only one that varies on k or more could reach that z by chance.
    """

    def chance(k: int) -> float:
        return float(2 ** (1 - k) + sum(n >= k for n in rivals) * 2 * special.ndtr(-math.sqrt(k)))

    return next(k for k in count(1) if chance(k) <= alpha)


def detectable_share(needed: int, cases: int) -> float | None:
    """The share of answers that a trait must have to show on the `needed` of so many cases."""
    if cases < needed:
        return None
    return float(special.betaincinv(needed, cases - needed + 1, _POWER))
