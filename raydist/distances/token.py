"""The mean total variation (TV) between two models' next-token distributions.

A token x that was drawn from p gives an unbiased estimate of TV(p, q): max(0, 1 − q(x) / p(x)).
So a model need only say how likely it finds each token of the other's answer.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from raydist.distances.estimators import Measurement

_ROUNDING = 1e-3  # The same weights give chances this close, in batches of another shape.


class Trace(NamedTuple):
    """The chance of each token of one answer."""

    own: Sequence[float]
    other: Sequence[float]
    """Shorter, if the other model lacks one of the tokens, or the room for them."""

    @property
    def variation(self) -> float:
        gaps = [1 - q / p if p else 0.0 for p, q in zip(self.own, self.other, strict=False)]
        return fmean(gap if gap > _ROUNDING else 0.0 for gap in gaps)


def measure_tokens(samples: Sequence[Sequence[Trace]], identical: bool) -> Measurement:
    """Each sample has a trace along each model's answer: a fine-tune may show along only one."""
    values = [
        fmean(trace.variation for trace in traces)
        for traces in samples
        if traces and all(trace.own and trace.other for trace in traces)
    ]
    if not values:
        return Measurement(None)
    return Measurement(fmean(values), None, fmean(values), identical)
