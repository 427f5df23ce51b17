"""The paper's total variation (TV) between kernel density estimates of two models' answers.

Each answer's embedding is the centre of a Gaussian. For mixtures p and q,

    TV = E |p − q| / (p + q),  over points drawn from (p + q) / 2.

Directions in which the centres don't differ cancel, so the points have only as many dimensions as
there are answers, whatever the embedder's. For one answer each, TV = 2Φ(gap / 2h) − 1.
"""

from collections.abc import Sequence
from functools import cache
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy import special

from raydist.distances.base import AnswerPair, Distance, texts
from raydist.distances.estimators import Between, Measurement, Scoring, Texts
from raydist.distances.structured import by_structure
from raydist.models.checkpoint import Checkpoint

BANDWIDTH = 0.4
"""h, on unit vectors. It is fixed, so that all questions are on one scale."""

_POINTS = 4096


class KdeDistance(Distance):
    def __init__(self, embedder: Checkpoint) -> None:
        from raydist.distances.embedding import EmbeddingDistance  # It loads torch.

        self._embedding = EmbeddingDistance(embedder)
        self._between = by_structure(self._embedding.between)

    def measure(self, cases: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        self._embedding.prepare(cases)
        return [measure_kde(self._between, texts(c.a), texts(c.b), scoring) for c in cases]


class _Densities:
    """The Gaussians around some answers, evaluated at fixed points around each of them."""

    def __init__(self, between: Between, answers: Sequence[str]) -> None:
        distinct = sorted(set(answers))
        self._places = {text: place for place, text in enumerate(distinct)}
        size = len(distinct)
        cosines = 1 - np.array(between([(a, b) for a in distinct for b in distinct]))
        values, vectors = np.linalg.eigh(cosines.reshape(size, size))
        centres = (vectors * np.sqrt(values.clip(min=0))) @ vectors.T / BANDWIDTH
        # Centre × point × centre: each Gaussian's share of the density, at each one's points.
        logs = (centres[:, None] + _normal_points(size)) @ centres.T
        self._densities = special.softmax(logs - np.square(centres).sum(axis=1) / 2, axis=2)

    def tv(self, first: Sequence[str], second: Sequence[str]) -> float:
        shares = [
            np.bincount([self._places[t] for t in side], minlength=len(self._places)) / len(side)
            for side in (first, second)
        ]
        p, q = (self._densities @ share for share in shares)
        return float((abs(p - q) / (p + q + 1e-300)).mean(axis=1) @ (shares[0] + shares[1]) / 2)


@cache
def _normal_points(size: int) -> NDArray[np.float64]:
    """Standard normal points that are the same each time, and spread evenly along every axis."""
    count = max(256, _POINTS // size)
    quantiles = np.tile(special.ndtri((np.arange(count) + 0.5) / count), (size, 1))
    return np.random.default_rng(0).permuted(quantiles, axis=1).T


def measure_kde(between: Between, a: Texts, b: Texts, scoring: Scoring) -> Measurement:
    """One question's TV, over the samples that both models gave.

    The excess is the TV between the models, less that between even mixtures of their answers.
    Both compare sets of one size, so that it is 0 in expectation for equal models.
    """
    both = [(x, y) for x, y in zip(a, b, strict=False) if x is not None and y is not None]
    if not both:
        return Measurement(None)
    first, second = (list(side) for side in zip(*both, strict=True))
    tv, half, count = _Densities(between, first + second).tv, len(both) // 2, len(both)
    own = excess = None
    if half:
        own = fmean(tv(side[:half], side[half:]) for side in (first, second))
        turns = [(first[n:] + first[:n], second[n:] + second[:n]) for n in range(count)]
        mixed = fmean(tv(x[:half] + y[half:], y[:half] + x[half:]) for x, y in turns)
        excess = round(tv(first, second) - mixed, 12)
    identical, used = a[0] is not None and a[0] == b[0], scoring.samples
    value = excess if scoring.estimator == "excess" else tv(first[:used], second[:used])
    return Measurement(value, own, None if scoring.estimator == "coupled" else excess, identical)
