"""What a matrix of distances shows without any order: groups of models, and outliers.

`matrices` are the measured matrix, and then the same on resampled questions. A thing is named only
if it holds in the first, and in nearly all of the others.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from raydist.ranking.completion import Matrix

_NEARLY_ALL = 0.99
_FEWEST_FOR_AN_OUTLIER = 4
_CLEARLY = 0.05  # Some two models are always the nearest, and enough questions would confirm it.


def groups(matrices: Matrix) -> list[list[int]]:
    """The largest sets whose members are all clearly nearer to each other than to any outsider."""
    size = matrices.shape[1]
    distances = squareform(matrices[0] - matrices[0].min(), checks=False)

    def within(node: hierarchy.ClusterNode) -> Iterator[list[int]]:
        members = sorted(node.pre_order())
        if (
            1 < len(members) <= size * 2 / 3  # A larger one is only all but the outliers.
            and _is_group(matrices[:1], members, _CLEARLY)
            and _holds(_is_group(matrices, members))
        ):
            yield members
        elif node.left and node.right:
            yield from (*within(node.left), *within(node.right))

    found = within(hierarchy.to_tree(hierarchy.average(distances)))
    return sorted(found, key=lambda members: (-len(members), members))


def outliers(matrices: Matrix) -> list[int]:
    """The models whose nearest is further from them than three quarters of the other pairs are."""
    size = matrices.shape[1]
    rows, columns = np.triu_indices(size, 1)

    def is_outlier(matrices: Matrix, model: int) -> NDArray[np.bool]:
        rest = (rows != model) & (columns != model)
        usual = np.quantile(matrices[:, rows[rest], columns[rest]], 0.75, axis=1)
        return np.asarray(np.delete(matrices[:, model], model, axis=1).min(axis=1) > usual + 1e-9)

    candidates = range(size if size >= _FEWEST_FOR_AN_OUTLIER else 0)
    return [
        m for m in candidates if is_outlier(matrices[:1], m) and _holds(is_outlier(matrices, m))
    ]


def _is_group(matrices: Matrix, members: Sequence[int], margin: float = 0) -> NDArray[np.bool]:
    rows = matrices[:, members]
    inside = np.where(np.eye(len(members)), -np.inf, rows[:, :, members]).max(axis=2)
    outside = np.delete(rows, members, axis=2).min(axis=2)
    return np.asarray((outside - inside > margin * abs(inside) + 1e-9).all(axis=1))


def _holds(in_each: NDArray[np.bool]) -> bool:
    return bool(in_each[0] and in_each.mean() >= _NEARLY_ALL)
