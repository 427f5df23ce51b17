"""A Gaussian process over tuples of topics.

Notation: u(x) is the unary EMD embedding of the tuple x, and c_l(x) its sum-encoding on level l.

    k(x, y) = 1  +  Σ_l w_l · c_l(x)·c_l(y) / k  +  w_e · exp(−|u(x) − u(y)|² / 2k)
                 +  w_p · pairs(x, y)  +  Σ_s v_s · s(x) · s(y)

The second term gives each node an effect of its own, which pools evidence over a chapter. The
third is the paper's: tuples at a small EMD have like distances. The fourth gives an effect to each
pair of top-level topics that meet in a tuple. The last is over the `spikes` s.

It is written out because the kernel is linear in its weights, so that a fit takes a few matrix
inversions, and the search need not import torch.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

from raydist.search.embedding import EmdEmbedding, Indices, dot, emd
from raydist.search.spikes import Spike, find_spikes, touches
from raydist.search.strategy import Observations
from raydist.topics import Topics

Array = NDArray[np.float64]
_FIT_POINTS = 400
_PRIOR_MEAN, _PRIOR_SD = -3.5, 1.5  # Of a weight's logarithm.


class TupleGp:
    """The posterior given `observations`, in standard deviations of one question's distance."""

    def __init__(self, embedding: EmdEmbedding, observations: Observations) -> None:
        self._embedding = embedding
        values = np.concatenate(list(observations.values()))
        counts = np.array([len(distances) for distances in observations.values()])
        means = np.array([sum(distances) for distances in observations.values()]) / counts
        self.centre, self.scale = means.mean(), np.sqrt(_noise(values, means, counts))
        self._x = x = embedding.coordinates(list(observations))
        y, noise = (means - self.centre) / self.scale, 1 / counts

        # The few weights need far fewer points than the posterior, and a fit costs n³ a step.
        some = slice(None, None, -(-len(x) // _FIT_POINTS))
        parts = np.array(list(self._parts(x[some], x[some])), dtype=float)
        self._weights = np.full(len(parts), np.exp(_PRIOR_MEAN))
        self.spikes: list[Spike] = []
        # Spikes come first, or the weights would grow to explain them, and find noise everywhere.
        self.spikes = find_spikes(embedding, x, y, _inverse(self._kernel(x, x) + np.diag(noise))[0])
        fixed = 1 + self._spiked(x[some], x[some]) + np.diag(noise[some])
        self._weights, fit = _fit_weights(parts, fixed, y[some])
        self.signal = fit - _log_likelihood(1 + np.diag(noise[some]), y[some])[0]
        """The log odds of the evidence under this model, against its being all noise."""

        factor = linalg.cholesky(self._kernel(x, x) + np.diag(noise), lower=True)
        self._whiten = linalg.lapack.dtrtri(factor, lower=1)[0]
        self._whitened = self._whiten @ y

    def marginals(self, tuples: Sequence[Topics]) -> tuple[Array, Array]:
        """Each tuple's posterior mean and standard deviation."""
        x, known = self._against_evidence(tuples)
        variance = self._kernel(x, x, diag=True) - np.einsum("ij,ij->i", known, known)
        return known @ self._whitened, np.sqrt(variance.clip(min=0))

    def joint(self, tuples: Sequence[Topics]) -> tuple[Array, Array]:
        """The posterior mean and covariance."""
        x, known = self._against_evidence(tuples)
        return known @ self._whitened, self._kernel(x, x) - known @ known.T

    def _against_evidence(self, tuples: Sequence[Topics]) -> tuple[Indices, Array]:
        """Their coordinates, and their whitened covariance with the tuples that were measured."""
        x = self._embedding.coordinates(tuples)
        return x, self._kernel(x, self._x) @ self._whiten.T

    def _kernel(self, a: Indices, b: Indices, *, diag: bool = False) -> Array:
        total = 1 + self._spiked(a, b, diag=diag)
        for weight, part in zip(self._weights, self._parts(a, b, diag=diag), strict=True):
            total += weight * part
        return total

    def _parts(self, a: Indices, b: Indices, *, diag: bool = False) -> Iterator[Array]:
        embedding, k = self._embedding, self._embedding.k
        for level in range(embedding.levels):
            yield dot(embedding.counts(a, level), embedding.counts(b, level), diag=diag) / k
        yield np.exp(-np.arange(2 * a.shape[1] + 1) / (2 * k))[emd(a, b, diag=diag)]
        shared = dot(embedding.unary(a, 0), embedding.unary(b, 0), diag=diag)
        yield shared * (shared - 1) / max(1, k * (k - 1))

    def _spiked(self, a: Indices, b: Indices, *, diag: bool = False) -> Array:
        left, right = (touches(self._embedding, x, self.spikes) for x in (a, b))
        left = left * [spike.variance for spike in self.spikes]
        return np.asarray((left * right).sum(axis=1) if diag else left @ right.T)


def _noise(values: Array, means: Array, counts: NDArray[np.int64]) -> float:
    """The pooled variance within tuples, drawn towards the total where repeats are few."""
    squares, total = np.square(values - np.repeat(means, counts)).sum(), values.var()
    return float(max((squares + 2 * total) / ((counts - 1).sum() + 2), 1e-3 * total))


def _inverse(matrix: Array) -> tuple[Array, float]:
    """A covariance's inverse, and the logarithm of its determinant."""
    factor = linalg.cholesky(matrix, lower=True, check_finite=False)
    half = linalg.lapack.dpotri(factor, lower=1)[0]
    return half + np.tril(half, -1).T, 2 * float(np.log(factor.diagonal()).sum())


def _log_likelihood(covariance: Array, y: Array) -> tuple[float, Array]:
    """The log likelihood of `y`, less a constant, and its gradient by the covariance."""
    inverse, log_determinant = _inverse(covariance)
    alpha = inverse @ y
    return -(float(y @ alpha) + log_determinant) / 2, (np.outer(alpha, alpha) - inverse) / 2


def _fit_weights(parts: Array, fixed: Array, y: Array) -> tuple[Array, float]:
    """The weights of greatest posterior density, and the log likelihood there."""
    flat = parts.reshape(len(parts), -1)

    def loss(logs: Array) -> tuple[float, Array]:
        weights, off = np.exp(logs), (logs - _PRIOR_MEAN) / _PRIOR_SD
        fit, slope = _log_likelihood(fixed + (weights @ flat).reshape(fixed.shape), y)
        return float(off @ off) / 2 - fit, off / _PRIOR_SD - weights * (flat @ slope.ravel())

    best = optimize.minimize(
        loss,
        np.full(len(parts), _PRIOR_MEAN),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-10, 8)] * len(parts),
        options={"maxiter": 10, "gtol": 0.1},
    )
    off = (best.x - _PRIOR_MEAN) / _PRIOR_SD
    return np.exp(best.x), float(off @ off) / 2 - float(best.fun)
