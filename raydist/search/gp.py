"""A Gaussian process over tuples of topics.

Notation: u(x) is the unary EMD embedding of the tuple x, and c_l(x) its sum-encoding on level l.

    k(x, y) = Σ_l w_l · c_l(x)·c_l(y) / k  +  w_e · exp(−|u(x) − u(y)|² / 2k)  +  w_p · pairs(x, y)

The first term gives each node an effect of its own, which pools evidence over a chapter. The
second is the paper's: tuples at a small EMD have like distances. The third gives an effect to each
pair of top-level topics that meet in a tuple.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gpytorch
import numpy as np
import torch
from botorch.models import SingleTaskGP
from botorch.optim.fit import fit_gpytorch_mll_scipy
from numpy.typing import NDArray
from torch import Tensor

from raydist.search.embedding import EmdEmbedding, dot, emd
from raydist.search.strategy import Evidence
from raydist.topics import Topics

Array = NDArray[np.float64]
_FIT_POINTS = 300


class TreeKernel(gpytorch.kernels.Kernel):  # type: ignore[misc]
    """Its inputs are rows of `EmdEmbedding.coordinates`."""

    def __init__(self, embedding: EmdEmbedding) -> None:
        super().__init__()
        self._embedding = embedding
        self._last: tuple[Tensor, Tensor, Tensor] | None = None
        self.log_weights = torch.nn.Parameter(torch.full((embedding.levels + 2,), -3.0))
        prior = gpytorch.priors.NormalPrior(-3.0, 1.5)
        self.register_prior("weights_prior", prior, "log_weights")

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        if diag:
            return torch.matmul(self.log_weights.exp(), self._parts(x1, x2, diag=True))
        # Fitting asks for the same matrix at every step, and only the weights change.
        if not (self._last and self._last[0].equal(x1) and self._last[1].equal(x2)):
            self._last = (x1, x2, self._parts(x1, x2, diag=False))
        covariance: Tensor = torch.tensordot(self.log_weights.exp(), self._last[2], dims=1)
        return covariance

    def _parts(self, x1: Tensor, x2: Tensor, *, diag: bool) -> Tensor:
        embedding, k = self._embedding, self._embedding.k
        a, b = x1.long().numpy(), x2.long().numpy()
        parts = np.empty((len(self.log_weights), len(a), *([] if diag else [len(b)])))
        for level in range(embedding.levels):
            parts[level] = (
                dot(embedding.counts(a, level), embedding.counts(b, level), diag=diag) / k
            )
        decay = np.exp(-np.arange(2 * a.shape[1] + 1) / (2 * k))
        parts[-2] = decay[emd(a, b, diag=diag)]
        shared = dot(embedding.unary(a, 0), embedding.unary(b, 0), diag=diag)
        parts[-1] = shared * (shared - 1) / max(1, k * (k - 1))
        return torch.from_numpy(parts)


class TupleGp:
    """The posterior given `evidence`, in standard deviations of one question's distance."""

    def __init__(self, embedding: EmdEmbedding, evidence: Evidence) -> None:
        self._embedding = embedding
        values = np.concatenate(list(evidence.values()))
        counts = np.array([len(distances) for distances in evidence.values()])
        means = np.array([np.mean(distances) for distances in evidence.values()])
        self.noise = _noise(evidence) / values.var()
        """The variance of one question about its tuple's mean."""
        x = self._inputs(list(evidence))
        y = torch.from_numpy((means - values.mean()) / values.std())[:, None]
        variance = torch.from_numpy(self.noise / counts)[:, None]
        kernel = TreeKernel(embedding)

        def model(rows: Any) -> Any:
            return SingleTaskGP(
                x[rows], y[rows], variance[rows], covar_module=kernel, outcome_transform=None
            )

        with _quietly():
            # The few weights need far fewer points than the posterior, and a fit costs n³ a step.
            fitted = model(slice(None, None, -(-len(x) // _FIT_POINTS)))
            likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(fitted.likelihood, fitted)
            fit_gpytorch_mll_scipy(likelihood, options={"maxiter": 15, "ftol": 1e-5})
            self._model = model(slice(None))
            self._model.mean_module.load_state_dict(fitted.mean_module.state_dict())

    def marginals(self, tuples: Sequence[Topics]) -> tuple[Array, Array]:
        """Each tuple's posterior mean and standard deviation."""
        means, variances = [], []
        with _quietly(), torch.no_grad():
            for chunk in self._inputs(tuples).split(300):
                posterior = self._model.posterior(chunk)
                means.append(posterior.mean[:, 0].numpy())
                variances.append(posterior.variance[:, 0].numpy())
        return np.concatenate(means), np.sqrt(np.concatenate(variances))

    def joint(self, tuples: Sequence[Topics]) -> tuple[Array, Array]:
        """The posterior mean and covariance."""
        with _quietly(), torch.no_grad():
            normal = self._model.posterior(self._inputs(tuples)).distribution
            return normal.mean.numpy(), normal.covariance_matrix.numpy()

    def _inputs(self, tuples: Sequence[Topics]) -> Tensor:
        return torch.from_numpy(self._embedding.coordinates(tuples)).double()


def _noise(evidence: Evidence) -> float:
    """The pooled variance within tuples, drawn towards the total where repeats are few."""
    total = float(np.concatenate(list(evidence.values())).var())
    squares = sum(float(np.var(values)) * len(values) for values in evidence.values())
    freedom = sum(len(values) - 1 for values in evidence.values())
    return max((squares + 2 * total) / (freedom + 2), 1e-3 * total)


@contextmanager
def _quietly() -> Iterator[None]:
    """One thread, so that results don't vary with the machine's cores, and no fit warnings."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        torch.set_num_threads(threads)
