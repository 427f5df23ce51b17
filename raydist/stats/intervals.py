"""95% intervals for a mean over questions."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy import special

from raydist.results.common import Estimate, Floor

Span = tuple[float, float]
_FEW = 2
_SHARES = (0.6, 0.4)  # At the extreme on an end's own side, and at the other.


def span_of(values: Sequence[float], *, signed: bool = False) -> Span:
    """The range of `values`; where they are all alike, that of a distance.

    An excess is `signed`: a few positive ones don't show that there are no negative ones.
    """
    low, high = min(values), max(values)
    if low == high:
        low, high = min(low, 0.0), max(high, 1.0)
    return (min(low, -high), high) if signed else (low, high)


def estimate_mean(values: Iterable[float | None], *, signed: bool = False) -> Estimate | None:
    """The mean and interval of the values that are not None; or None if there are none."""
    known = [value for value in values if value is not None]
    return estimate(known, span_of(known, signed=signed)) if known else None


def estimate(
    values: Sequence[float], span: Span, alpha: float = 0.05, *, wary: bool = True
) -> Estimate:
    """The mean of `values`, which come from a population that lies within `span`.

    Distances are skewed and often mostly zero, where a t-interval covers too little or has no
    width. Each end here is a quantile of the Bayesian bootstrap with one more observation, taken
    from the Beta distribution of the same mean and variance.

    In a `wary` interval that observation is at the end of `span`, which on two values gives Clopper
    and Pearson's. It suits a span that is the range seen, and a gate. But in the wide span of all
    possible marks it covers far more than it claims. So otherwise, the more values depart from the
    commonest, the more of it is divided between the two extremes seen, much as in Jeffreys'.
    """
    data = np.asarray(values, dtype=float)
    floor, ceiling = min(span[0], data.min()), max(span[1], data.max())
    scaled = (data - floor) / (ceiling - floor)
    departing = len(data) - np.unique(scaled.round(9), return_counts=True)[1].max()
    unseen = 1 if wary else _FEW / (_FEW + departing)
    weights = np.append(np.ones(len(data)), [unseen, *((1 - unseen) * np.array(_SHARES))])

    def end(extra: Sequence[float], quantile: float) -> float:
        padded = np.append(scaled, extra)
        mean = np.average(padded, weights=weights)
        variance = np.average(np.square(padded - mean), weights=weights) / (len(data) + 2)
        if variance > 1e-24:
            size = mean * (1 - mean) / variance - 1
            mean = special.betaincinv(mean * size, (1 - mean) * size, quantile)
        return float(floor + mean * (ceiling - floor))

    mean, seen = float(data.mean()), [scaled.min(), scaled.max()]
    low, high = end([0, *seen], alpha / 2), end([1, *seen[::-1]], 1 - alpha / 2)
    return Estimate(mean=mean, low=min(mean, low), high=max(mean, high), n=len(data))


Groups = Mapping[str, Sequence[float]]


def floor_of(
    groups: Groups, span: Span, tests: int, rises: Groups | None = None, alpha: float = 0.05
) -> Floor | None:
    """The highest one-sided bound on a group's mean, with `alpha` shared out over `tests` of them.

    `rises` are gaps between two shares. They are among the `tests`, and count where above 0.
    """
    span = min(0.0, span[0]), span[1]  # Identical answers may be rare, and not yet seen.
    alpha = 2 * alpha / tests
    bounds = [(estimate(v, span, alpha).low, name) for name, v in groups.items() if len(v)]
    risen = ((estimate(v, (-1, 1), alpha).low, name) for name, v in (rises or {}).items())
    bounds += [(low, name) for low, name in risen if low > 0]
    return Floor(value=max(bounds)[0], of=max(bounds)[1]) if bounds else None
