"""Filling in the cells of a distance matrix that were not measured.

    d(i, j) = m + a_i + a_j + |x_i − x_j|²

The offset a_i is how far a model is from everyone, and the point x_i says whom it resembles. Both
are shrunk towards 0, the points by as much as cross-validation asks for.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Matrix = NDArray[np.float64]
"""Models × models, symmetric, with NaN where nothing was measured."""

_DIMENSIONS = 8
_PENALTIES = (2.0, 1.0, 0.5, 0.25, 0.12, 0.06)
_OFFSET_PENALTY = 0.05
_FOLDS = 8


@dataclass(frozen=True)
class Completion:
    """A matrix with its gaps filled, and how well that went."""

    matrix: Matrix
    error: float | None
    """The cross-validated root mean squared error of a filled cell."""
    offsets_error: float | None
    """The same, with offsets alone."""
    explained: float | None
    """The share of the variance of held-out cells that it explains."""


def complete_matrix(measured: Matrix, seed: int = 0) -> Completion:
    rows, columns = np.nonzero(np.triu(~np.isnan(measured), 1))
    if not np.isnan(measured).any() or len(rows) < 3:
        return Completion(fill(measured, np.inf), None, None, None)
    values = measured[rows, columns]
    folds = np.random.default_rng(abs(seed)).permutation(len(rows)) % _FOLDS

    def error(penalty: float) -> float:
        squares = 0.0
        for fold in np.unique(folds):
            held, rest = folds == fold, measured.copy()
            rest[rows[held], columns[held]] = rest[columns[held], rows[held]] = np.nan
            squares += np.square(
                fill(rest, penalty)[rows[held], columns[held]] - values[held]
            ).sum()
        return float(np.sqrt(squares / len(values)))

    errors = {penalty: error(penalty) for penalty in (np.inf, *_PENALTIES)}
    best = min(errors, key=errors.__getitem__)
    explained = float(1 - errors[best] ** 2 / values.var()) if np.ptp(values) else None
    return Completion(fill(measured, best), errors[best], errors[np.inf], explained)


def fill(measured: Matrix, penalty: float) -> Matrix:
    """`measured` with its gaps filled. An infinite `penalty` leaves the offsets alone."""
    size = len(measured)
    known = ~np.isnan(measured) & ~np.eye(size, dtype=bool)
    if not np.isnan(measured).any():
        return measured
    centre, scale = measured[known].mean(), measured[known].std() or 1.0
    target = np.where(known, (measured - centre) / scale, 0.0)
    solver = np.linalg.inv(np.diag(known.sum(axis=1) + _OFFSET_PENALTY) + known)

    def predict(points: Matrix) -> Matrix:
        # |x_i − x_j|² is −2 x_i·x_j plus terms that the offsets absorb.
        likeness = points @ points.T
        offsets = solver @ (known * (target + likeness)).sum(axis=1)
        return np.asarray(offsets[:, None] + offsets - likeness)

    def loss(flat: Matrix) -> tuple[float, Matrix]:
        points = flat.reshape(size, -1)
        residual = known * (predict(points) - target)
        # The second factor is the offsets' own penalty, at their optimum.
        fit = -(residual * (target + points @ points.T)).sum() / 4
        return fit + penalty * flat @ flat / 2, (penalty * points - residual @ points).ravel()

    points = np.zeros((size, _DIMENSIONS))
    if np.isfinite(penalty):
        start = 0.1 * np.random.default_rng(0).standard_normal(points.size)
        found = minimize(
            loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 1e-6}
        )
        points = found.x.reshape(size, -1)
    filled = np.where(
        known, measured, (centre + scale * predict(points)).clip(min(0, measured[known].min()))
    )
    np.fill_diagonal(filled, 0)
    return np.asarray((filled + filled.T) / 2)
