"""Scores that order models without labels. Higher is placed first."""

import warnings
from collections.abc import Sequence

import numpy as np

from raydist.ranking.completion import Matrix

_NEIGHBOURS = 5


def paper_map(distances: Matrix) -> Matrix:
    """The first two principal components of the models' rows of distances."""
    left, singular, _ = np.linalg.svd(distances - distances.mean(axis=0), full_matrices=False)
    points = left[:, :2] * singular[:2]
    # A component's sign is arbitrary, and would differ between machines.
    return np.asarray(points * np.where((points**3).sum(axis=0) < 0, -1, 1))


def paper_order(distances: Matrix) -> Matrix:
    """The paper's figure 5: the map in polar coordinates, projected on their regression line.

    The paper calls its transformations ad hoc and does not give them. Here the angle starts in the
    widest gap between models, both coordinates are standardised, and, as its spiral runs inwards,
    the end of the line nearer to the origin comes first.
    """
    x, y = paper_map(distances).T
    angle = np.arctan2(y, x)
    around = np.sort(angle)
    start = around[(np.diff(around, append=around[0] + 2 * np.pi).argmax() + 1) % len(around)]
    angle, inwards = _standard((angle - start) % (2 * np.pi)), -_standard(np.hypot(x, y))
    slope = float(np.mean(angle * inwards))
    return np.asarray((angle + slope * inwards) / np.hypot(1, slope) * (-1 if slope < 0 else 1))


def nearer_to(similarity: Matrix, strong: Sequence[int], weak: Sequence[int]) -> Matrix:
    """Mean similarity to the strong, less that to the weak. With none on a side, all stand in."""
    others = _off_diagonal(similarity)

    def side(members: Sequence[int]) -> Matrix:
        if len(members) == 1:  # It has no other to be near, and nothing is nearer than itself.
            return similarity[:, members[0]]
        return _row_means(others[:, list(members)] if len(members) else others)

    return np.nan_to_num(side(strong) - side(weak))


def consensus_order(
    similarity: Matrix, coverage: Matrix, strong: Sequence[int] = (), weak: Sequence[int] = ()
) -> Matrix:
    """Strong models say most of what the others say, and have close neighbours; weak ones don't.

    Those two signs pick a top and a bottom quarter, and a model scores by being nearer to the top.
    Known models give a second opinion of the same kind, which counts double.
    """
    others = _off_diagonal(similarity)
    nearest = _row_means(-np.sort(-others, axis=1)[:, :_NEIGHBOURS])
    first = _standard(_row_means(_off_diagonal(coverage))) + _standard(nearest)
    known = _standard(nearer_to(similarity, strong, weak))
    order, quarter = np.argsort(first + 2 * known, kind="stable").tolist(), max(2, len(first) // 4)
    if len(first) < 2 * quarter:
        return first + 2 * known
    return _standard(nearer_to(similarity, order[-quarter:], order[:quarter])) + known


def _off_diagonal(matrix: Matrix) -> Matrix:
    return np.where(np.eye(len(matrix), dtype=bool), np.nan, matrix)


def _row_means(matrix: Matrix) -> Matrix:
    with warnings.catch_warnings(action="ignore"):  # A row of NaN gives NaN.
        return np.asarray(np.nanmean(matrix, axis=1))


def _standard(values: Matrix) -> Matrix:
    """Mean 0 and sd 1. An unknown value is average."""
    known = values[~np.isnan(values)]
    if not len(known) or known.std() < 1e-12:
        return np.zeros(len(values))
    return np.asarray(np.nan_to_num((values - known.mean()) / known.std()))
