"""The exact embedding of the earth-mover distance (the paper's section 4.3).

A tuple's sum-encoding counts its topics under each node. Written in unary, it has a coordinate
for each (node, j), which is 1 if at least j topics lie under the node. The squared Euclidean
distance between two such vectors is exactly their EMD. They are long but sparse, so they are used
as they are, with no projection and no decoder.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from raydist.topics import Topics, TopicTree


class EmdEmbedding:
    def __init__(self, tree: TopicTree, k: int) -> None:
        ids = [node.id for node in tree.nodes]
        place = {id: index for index, id in enumerate(ids)}
        depth = max(len(tree.path(leaf)) for leaf in tree.leaves)
        self._k = k
        self._row = {leaf: row for row, leaf in enumerate(tree.leaves)}
        self._paths = np.full((len(tree.leaves), depth), -1)
        for row, leaf in enumerate(tree.leaves):
            self._paths[row, : len(tree.path(leaf))] = [place[id] for id in tree.path(leaf)]
        self.levels: NDArray[np.int64] = np.repeat([tree.level(id) for id in ids], k)
        """The tree level of each coordinate."""

    def coordinates(self, tuples: Sequence[Topics]) -> NDArray[np.int64]:
        """For each tuple, the coordinates that are 1, padded with -1."""
        nodes = self._paths[[[self._row[leaf] for leaf in topics] for topics in tuples]]
        # tuples × topics × depth: how many earlier topics lie under the same node.
        same = nodes[:, :, None, :] == nodes[:, None, :, :]
        earlier = (same & np.tri(self._k, k=-1, dtype=bool)[None, :, :, None]).sum(axis=2)
        return np.where(nodes < 0, -1, nodes * self._k + earlier).reshape(len(tuples), -1)

    def vectors(self, coordinates: NDArray[np.int64], level: int | None = None) -> sparse.csr_array:
        """The unary vectors, whole or on one level's coordinates alone."""
        kept = coordinates >= 0
        if level is not None:
            kept &= self.levels[coordinates] == level
        rows = np.nonzero(kept)[0]
        shape = (len(coordinates), len(self.levels))
        return sparse.csr_array((np.ones(len(rows)), (rows, coordinates[kept])), shape=shape)

    def counts(self, coordinates: NDArray[np.int64], level: int) -> sparse.csr_array:
        """The sum-encodings on one level: each node's unary coordinates added together."""
        unary = self.vectors(coordinates, level).tocoo()
        shape = (len(coordinates), len(self.levels) // self._k)
        return sparse.csr_array((unary.data, (unary.row, unary.col // self._k)), shape=shape)
