"""Scores that order models without labels. Higher is placed first."""

import warnings
from collections.abc import Sequence

import numpy as np

from raydist.ranking.completion import Matrix
from raydist.stats.permutation import ranks

_NEIGHBOURS = 5
_FEW, _MANY = 4, 24
"""Models, between which likeness grows from no part of the score to nearly all."""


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
    angle, inwards = standard((angle - start) % (2 * np.pi)), -standard(np.hypot(x, y))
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

    Those two signs give a first order, and a model scores by being nearer to its top than to its
    bottom. Each model weighs by its place there, which is steadier than a cut into groups. Among
    few models, or where it goes against the first sign, likeness mostly shows who is whose
    relative, and that sign takes its place.

    Known models give a second opinion of the same kind, which counts double.
    """
    others, size = _off_diagonal(similarity), len(similarity)
    covering = standard(_row_means(_off_diagonal(coverage)))
    nearest = standard(_row_means(-np.sort(-others, axis=1)[:, :_NEIGHBOURS]))
    known = standard(nearer_to(similarity, strong, weak))
    first = covering + nearest + 2 * known
    if size < _FEW:
        return first
    place = (ranks(first.round(9)) - 0.5) / size
    top, bottom = (
        _row_means(others * weights) / _row_means(0 * others + weights)
        for weights in (place**3, (1 - place) ** 3)
    )
    likeness = standard(top - bottom)
    trust = min(1, (size - _FEW) / (_MANY - _FEW)) * max(0, float(np.mean(likeness * covering)))
    return standard(trust * likeness + (1 - trust) * covering) + known


def consensus_of(
    witnesses: Sequence[int],
    similarity: Matrix,
    coverage: Matrix,
    strong: Sequence[int],
    weak: Sequence[int],
) -> Matrix:
    """The witnesses' order, as if they were alone. Any other model is placed by their words."""
    among, is_witness = np.ix_(witnesses, witnesses), np.isin(range(len(similarity)), witnesses)
    sides = ([witnesses.index(model) for model in side] for side in (strong, weak))
    own = consensus_order(similarity[among], coverage[among], *sides)
    if is_witness.all():
        return own
    heard = np.where(is_witness, similarity, np.nan), np.where(is_witness, coverage, np.nan)
    score = consensus_order(*heard, strong, weak)
    score[is_witness] = own
    return score


def spread_of(coverage: Matrix) -> float:
    """How far apart the models stand in what they cover: a robust sd, as a share of the median."""
    covered = _row_means(_off_diagonal(coverage))
    low, middle, high = np.quantile([*covered[~np.isnan(covered)]] or [0], [0.25, 0.5, 0.75])
    return float((high - low) / 1.35 / middle) if middle else 0.0


def _off_diagonal(matrix: Matrix) -> Matrix:
    return np.where(np.eye(len(matrix), dtype=bool), np.nan, matrix)


def _row_means(matrix: Matrix) -> Matrix:
    with warnings.catch_warnings(action="ignore"):  # A row of NaN gives NaN.
        return np.asarray(np.nanmean(matrix, axis=1))


def standard(values: Matrix) -> Matrix:
    """Mean 0 and sd 1. An unknown value is average."""
    known = values[~np.isnan(values)]
    if not len(known) or known.std() < 1e-12:
        return np.zeros(len(values))
    return np.asarray(np.nan_to_num((values - known.mean()) / known.std()))
