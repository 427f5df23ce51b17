"""Is a mean change within a margin, or beyond it? Tests that hold where few cases changed, or none.

They rest on Gaffke's bound: the Bayesian bootstrap of the cases, with one more that is as bad as a
case can be. On values of 0 and 1, that is Clopper and Pearson's bound. An amount has no worst case,
so its extra one is what a lognormal with sigma 1 holds in the tail that n cases can miss.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

from raydist.stats.permutation import Array, z_of

_MISSED = 4  # That tail is the top 4 / n of all values. benchmarks/gates.py checks the choice.
_MOST_CASES = 1_000_000
_CLEAR = 2.0  # The z at which a forecast takes a change for real.
_POWER = 0.8
_UNSEEN_SHARE, _ERRORS = 0.5, 1.2  # Set so that forecasts reach that power in benchmarks/gates.py.


@dataclass(frozen=True)
class Shift:
    """Two models' values on the same cases, and the direction in which a change is unwanted."""

    a: Array
    b: Array
    sign: int
    """1 for a rise from `a` to `b`, and -1 for a drop."""
    is_bounded: bool
    """Whether all values lie from 0 to 1."""
    is_relative: bool = False
    """Whether a change is a share of the mean of `a`, and not in the values' own unit."""

    @property
    def change(self) -> float:
        """The mean change in the unwanted direction."""
        return float(self.sign * (self.b - self.a).mean() / (self._scale or math.nan))

    def p_within(self, margin: float) -> float:
        """The p-value for "the change is the margin or more". A small one shows that it is less."""
        high, low = self._sides(margin)
        return _chance_of_reaching_zero(high - low, self._worst_gap(high, low, 1 - margin))

    def p_beyond(self, margin: float) -> float:
        """The p-value for "the change is the margin or less"."""
        low, high = self._sides(margin)
        return _chance_of_reaching_zero(high - low, self._worst_gap(high, low, 1 + margin))

    def at_worst(self, level: float) -> float | None:
        """The least margin that the change is shown to be within, if there is any."""
        if math.isnan(start := self.change):
            return None
        if self.is_bounded and start >= 1:
            return start
        step = 0.01 if self.is_bounded or self.is_relative else self._typical / 100
        ends = (start + step * 2**doubled for doubled in range(20))
        if (end := next((end for end in ends if self.p_within(end) < level), None)) is None:
            return None
        if self.p_within(start) < level:
            return start
        return float(scipy.optimize.brentq(lambda m: self.p_within(m) - level, start, end))

    def exceeds(self, margin: float) -> bool:
        """Whether the mean change that was seen is beyond the margin, by chance or not."""
        return bool(len(self.a)) and bool(np.subtract(*self._sides(margin)).mean() > 0)

    def looks_beyond(self, margin: float) -> bool:
        """Whether it `exceeds` the margin, and equal models would hardly have given that."""
        return self._likely_gap > margin * self._scale

    def cases_to_settle(
        self, margin: float, level: float, *, counted: Self | None = None, both_ways: bool = False
    ) -> int | None:
        """The cases in all that would show the change within the margin, or beyond it, at `level`.

        They would do so four times in five. `counted` is what a pass must bound, if that has more
        cases, which count against the second model however many are added.
        """
        true, count, allowed = self._likely_gap, len(self.a), margin * self._scale
        bias = (counted.change - self.change) * self._scale if counted else 0
        is_beyond = self.looks_beyond(margin)
        if (room := true - allowed if is_beyond else allowed - true - bias) <= 0:
            return None
        high, low = self._sides(margin)
        # Few cases show too narrow a spread more often than too wide a one. So it is padded with a
        # case that they may have missed, and raised by about its own standard error.
        unseen = self._worst_gap(high, low, 1) * (_UNSEEN_SHARE if self.is_bounded else 1)
        squares = np.append(np.square(high - low - (high - low).mean()), unseen**2)
        error = squares[: count if self.is_bounded else None].std() / math.sqrt(count)
        variance = squares.sum() / count + _ERRORS * error
        sizes = np.unique(np.geomspace(count + 1, _MOST_CASES, 600).astype(int))
        worst = 1 if self.is_bounded else np.maximum(_tail(sizes) * abs(low).mean(), self._typical)
        z_level = -special.ndtri(level / 2 if is_beyond else level)
        z_power = special.ndtri((1 + _POWER) / 2 if both_ways and not true else _POWER)
        lift = -math.log(level) * worst / sizes  # The bound where no case has changed.
        reach = np.hypot(z_level * np.sqrt(variance / sizes), lift - worst / sizes) + worst / sizes
        enough = sizes[reach + z_power * np.sqrt(variance / sizes) <= room]
        return int(enough[0]) if len(enough) else None

    def cases_to_confirm(self, level: float) -> int | None:
        """The cases in all that would confirm the change at `level`, if it is clear so far."""
        if not self._likely_gap:
            return None
        wanted = special.ndtri(_POWER) - special.ndtri(level / 2)
        return math.ceil(len(self.a) * (wanted / z_of(self.b - self.a)) ** 2)

    @property
    def _likely_gap(self) -> float:
        """The mean gap for a forecast. Unless it is clear, the models are taken to be equal."""
        gaps = self.sign * (self.b - self.a)
        return float(gaps.mean()) if abs(z_of(gaps)) > _CLEAR else 0.0

    @property
    def _scale(self) -> float:
        return abs(float(self.a.mean())) if self.is_relative else 1.0

    @property
    def _typical(self) -> float:
        """The size of a value that is not 0. A count that was never seen could still be 1."""
        sizes = abs(np.concatenate([self.a, self.b]))
        return float(sizes[sizes > 0].mean()) if sizes.any() else 1.0

    def _sides(self, margin: float) -> tuple[Array, Array]:
        """Two arrays whose means are equal if the change is just the margin. It lifts the first."""
        allowed = margin * (self.a * np.sign(self.a.mean()) if self.is_relative else 1)
        if self.sign > 0:
            return self.b, self.a + allowed
        return (self.a - allowed, self.b) if self.is_relative else (self.a, self.b + allowed)

    def _worst_gap(self, high: Array, low: Array, if_bounded: float) -> float:
        """The most by which `high` may pass `low` on a case unseen, if their means are equal."""
        unseen = if_bounded
        if not self.is_bounded:
            unseen = max(float(_tail(np.array(len(low))) * abs(low).mean()), self._typical)
        return max(unseen, float((high - low).max()))


def _tail(cases: NDArray[np.integer]) -> Array:
    """How far a lognormal's values that so many cases can miss are above its mean, in means."""
    share = np.minimum(_MISSED / cases, 0.1)
    return np.asarray(special.ndtr(1 + special.ndtri(share)) / share - 1)


def _chance_of_reaching_zero(gaps: Array, worst: float) -> float:
    """The chance that the gaps and the `worst` one, under random weights, have a mean of 0 or more.

    The weights are exponential. The chance is Barndorff-Nielsen's saddlepoint approximation, which
    is accurate far into the tail, where a simulation would take millions of draws.
    """
    values, counts = np.unique(np.append(gaps, worst).round(12), return_counts=True)
    if values[0] >= 0 or values[-1] <= 0:
        return float(values[0] >= 0)

    def slope(tilt: float) -> float:
        return float(counts @ (values / (1 - tilt * values)))

    values = values / abs(values).max()
    edge = 1 - 1e-12
    if slope(edge / values[0]) >= 0 or slope(edge / values[-1]) <= 0:
        return float(slope(0) >= 0)
    tilt = scipy.optimize.brentq(slope, edge / values[0], edge / values[-1], maxiter=500)
    root = np.sign(tilt) * math.sqrt(max(0, 2 * counts @ np.log1p(-tilt * values)))
    if abs(root) < 1e-3:
        return 0.5
    curve = tilt * math.sqrt(counts @ np.square(values / (1 - tilt * values)))
    return float(special.ndtr(-root - math.log(curve / root) / root))
