"""The exact embedding of the earth-mover distance (the paper's section 4.3).

A tuple's sum-encoding counts its topics under each node. Written in unary, it has a coordinate
for each (node, j), which is 1 if at least j topics lie under the node. The squared Euclidean
distance between two such vectors is exactly their EMD. They are long but sparse, so `emd` uses them
as they are, with no projection and no decoder.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from raydist.topics import Topics, TopicTree

Indices = NDArray[np.int64]
"""A sparse vector of counts in each row: the indices that are set, with -1 as padding."""


class EmdEmbedding:
    def __init__(self, tree: TopicTree, k: int) -> None:
        place = {node.id: index for index, node in enumerate(tree.nodes)}
        self.k, self.nodes = k, len(place)
        self.levels = max(len(tree.branch(leaf)) for leaf in tree.leaves)
        self._row = {leaf: row for row, leaf in enumerate(tree.leaves)}
        self._paths = np.full((len(tree.leaves), self.levels), -1)
        for row, leaf in enumerate(tree.leaves):
            *above, _ = tree.branch(leaf)
            self._paths[row, : len(above)] = [place[id] for id in above]
            self._paths[row, -1] = place[leaf]

    def coordinates(self, tuples: Sequence[Topics]) -> Indices:
        """Each tuple's unary vector: `k` entries a level from the top, and the leaves last."""
        nodes = self._paths[[[self._row[leaf] for leaf in topics] for topics in tuples]]
        nodes = nodes.transpose(0, 2, 1)
        same = nodes[..., :, None] == nodes[..., None, :]
        earlier = (same & np.tri(self.k, k=-1, dtype=bool)).sum(axis=-1)
        return np.where(nodes < 0, -1, nodes * self.k + earlier).reshape(len(tuples), -1)

    def unary(self, coordinates: Indices, level: int) -> Indices:
        return coordinates[:, level * self.k : (level + 1) * self.k]

    def counts(self, coordinates: Indices, level: int) -> Indices:
        """The sum-encoding on one level: each node's unary coordinates taken as one."""
        return self.unary(coordinates, level) // self.k


def dot(a: Indices, b: Indices, *, diag: bool = False) -> NDArray[np.int16]:
    """The inner products of all of `a`'s vectors with all of `b`'s; if `diag`, row by row."""
    if diag:
        same = (a[:, :, None] == b[:, None, :]) & (a[:, :, None] >= 0)
        return np.asarray(same.sum(axis=(1, 2)), dtype=np.int16)
    used, places = np.unique(np.concatenate([a, b]), return_inverse=True)
    dense = np.zeros((len(used), len(b)), dtype=np.int16)
    for column in places[len(a) :].T:
        dense[column, np.arange(len(b))] += 1
    dense[used < 0] = 0
    return np.asarray(dense[places[: len(a)]].sum(axis=1, dtype=np.int16))


def emd(a: Indices, b: Indices, *, diag: bool = False) -> NDArray[np.int64]:
    """The squared distances between unary vectors."""
    sizes = (a >= 0).sum(axis=1)
    return np.asarray(
        (sizes if diag else sizes[:, None]) + (b >= 0).sum(axis=1) - 2 * dot(a, b, diag=diag)
    )
