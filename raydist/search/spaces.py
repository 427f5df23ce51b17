"""The continuous spaces that the paper's strategies search. Each is scaled to the unit cube.

A space gives random `starts`, the `place` of each tuple, and at each point the `weights` by which a
tuple's leaves are drawn.
"""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from raydist.search.siamese import Siamese, trained
from raydist.topics import Topics, TopicTree


class LeafWeights:
    """The paper's section 4.1: a coordinate for each leaf, whose sigmoid is its weight."""

    _BOUND = 10.0  # Wide enough for k leaves to outweigh thousands.

    def __init__(self, tree: TopicTree, k: int) -> None:
        self._places = {leaf: place for place, leaf in enumerate(tree.leaves)}

    def starts(self, tuples: Sequence[Topics]) -> Tensor:
        return torch.rand(len(tuples), len(self._places), dtype=torch.float64)

    def place(self, tuples: Sequence[Topics]) -> Tensor:
        places = torch.tensor([[self._places[leaf] for leaf in topics] for topics in tuples])
        return torch.zeros(len(tuples), len(self._places)).double().scatter(1, places, 1.0)

    def weights(self, points: Tensor) -> Tensor:
        return torch.sigmoid(self._BOUND * (2 * points - 1))


class LearntEmbedding:
    """The paper's section 4.3: the Siamese network's embedding, read through its decoder."""

    def __init__(self, tree: TopicTree, k: int) -> None:
        self._tree, self._k = tree, k

    @cached_property
    def _network(self) -> Siamese:
        return trained(self._tree, self._k)

    def starts(self, tuples: Sequence[Topics]) -> Tensor:
        """Tuples' own points: nearly all of the box is far from any."""
        return self.place(tuples)

    def place(self, tuples: Sequence[Topics]) -> Tensor:
        low, high = self._network.low, self._network.high
        return ((self._network.encode(tuples) - low) / (high - low + 1e-9)).clip(0, 1).double()

    def weights(self, points: Tensor) -> Tensor:
        low, high = self._network.low, self._network.high
        return self._network.decode(low + points.float() * (high - low)).double()


Space = LeafWeights | LearntEmbedding
