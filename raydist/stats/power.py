"""The smallest effects that the tests would find four times in five."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from raydist.results.comparison import Detectable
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


def detectable_change(length_gaps: Array, alpha: float, *, any_answer_shows: bool) -> Detectable:
    """The changes in length and in a new trait that one test at `alpha` would confirm.

    `length_gaps` has one for each case. Where `any_answer_shows`, equal models give equal answers,
    so one that differs is enough.
    """
    z = -special.ndtri(alpha / 2)
    needed, n = 1 if any_answer_shows else int(np.ceil(z**2)), len(length_gaps)
    if n < needed:
        return Detectable(length=None, share=None)
    # The statistic's own denominator grows with the change, which matters with few cases.
    spread = np.sqrt(np.square(length_gaps).mean())
    gap = spread * (z / np.sqrt(max(n - z**2, 1e-9)) + special.ndtri(_POWER) / np.sqrt(n))
    return Detectable(
        length=float(2 * gap / (1 - gap)) if 0 < gap < 0.9 else None,
        share=float(special.betaincinv(needed, n - needed + 1, _POWER)),
    )
