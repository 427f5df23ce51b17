"""The mean total variation (TV) between two models' next-token distributions.

A token x that was drawn from p gives an unbiased estimate of TV(p, q): max(0, 1 − q(x) / p(x)).
So a model need only say how likely it finds each token of the other's answer.
"""

from collections.abc import Sequence
from statistics import fmean

from raydist.distances.base import AnswerPair, Distance
from raydist.distances.estimators import Measurement, Scoring

_ROUNDING = 1e-3  # The same weights give probabilities this close, in batches of another shape.


class TokenDistance(Distance):
    def measure(self, cases: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        return [_measure(case) for case in cases]


def total_variation(own: Sequence[float], other: Sequence[float]) -> float:
    """The mean TV along one answer, from each token's probability under its model and another.

    `other` is shorter if that model lacks one of the tokens, or the room for them.
    """
    gaps = [1 - q / p if p else 0.0 for p, q in zip(own, other, strict=False)]
    return fmean(gap if gap > _ROUNDING else 0.0 for gap in gaps)


def _measure(case: AnswerPair) -> Measurement:
    """Average along both models' answers, since a fine-tune may show along only one."""
    values = []
    for a, b, (along_a, along_b) in zip(case.a, case.b, case.crossed, strict=False):
        traces = (a.probabilities, along_a.probabilities), (b.probabilities, along_b.probabilities)
        if all(own and other for own, other in traces):
            values.append(fmean(total_variation(*trace) for trace in traces))
    if not values:
        return Measurement(None)
    first = case.a[0].text
    return Measurement(fmean(values), None, fmean(values), bool(first) and first == case.b[0].text)
