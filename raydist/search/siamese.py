"""The paper's learnt embedding of the EMD: a Siamese encoder, and a decoder back to topics."""

import math
import os
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from raydist.hashing import digest
from raydist.search.embedding import EmdEmbedding, emd
from raydist.topics import Topics, TopicTree

_BATCH = 128
_RATES = [3e-3, 2e-2]  # The encoder's and the decoder's.
_EMD_WEIGHT = 10.0
_BLUR = 0.1  # Noise on the decoder's input, so that it also reads points near a tuple's.


@dataclass(frozen=True)
class Recipe:
    """The defaults are the best row of the paper's table 3, which gives no sizes."""

    joint: bool = True
    """Otherwise the decoder is trained after the encoder."""
    sigmoid: bool = True
    layers: int = 1
    hidden: int = 256
    size: int = 128
    steps: int = 1500


class _SparseLinear(nn.Module):
    """A linear layer on vectors of counts that are given as indices, with -1 as padding."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.1 * torch.randn(inputs + 1, outputs))
        self.bias = nn.Parameter(torch.full((outputs,), 0.2))

    def forward(self, indices: Tensor) -> Tensor:
        sums = nn.functional.embedding_bag(indices + 1, self.weight, mode="sum", padding_idx=0)
        return sums + self.bias


class Siamese(nn.Module):
    low: Tensor
    high: Tensor
    """With `low`, the box in which tuples lie."""

    def __init__(self, tree: TopicTree, k: int, recipe: Recipe) -> None:
        super().__init__()
        self._exact, self._recipe = EmdEmbedding(tree, k), recipe
        self._places = {leaf: place for place, leaf in enumerate(tree.leaves)}
        self.encoder = nn.Sequential(
            _SparseLinear(self._exact.nodes, recipe.hidden),
            *_after_first_layer(recipe, recipe.size),
        )
        self.decoder = nn.Sequential(
            nn.Linear(recipe.size, recipe.hidden), *_after_first_layer(recipe, len(tree.leaves))
        )
        if recipe.sigmoid:  # It starts at the chance that a leaf is in a tuple.
            nn.init.constant_([*self.decoder.parameters()][-1], math.log(k / len(tree.leaves)))
        self.register_buffer("low", torch.zeros(recipe.size))
        self.register_buffer("high", torch.ones(recipe.size))

    def encode(self, tuples: Sequence[Topics]) -> Tensor:
        """Points whose squared distances are about the tuples' EMDs."""
        nodes = torch.from_numpy(self._exact.coordinates(tuples) // self._exact.k)
        points: Tensor = self.encoder(nodes)
        return points

    def decode(self, points: Tensor) -> Tensor:
        """For each point and leaf, the chance that the leaf is in its tuple."""
        output: Tensor = self.decoder(points)
        return output.sigmoid() if self._recipe.sigmoid else output

    def members(self, tuples: Sequence[Topics]) -> Tensor:
        """What a perfect decoder would give."""
        places = torch.tensor([[self._places[leaf] for leaf in topics] for topics in tuples])
        return torch.zeros(len(tuples), len(self._places)).scatter(1, places, 1.0)

    def loss(self, tuples: Sequence[Topics], *, encoder: bool, decoder: bool) -> Tensor:
        """Every two tuples of the batch are a pair for the Siamese loss."""
        with torch.set_grad_enabled(encoder):
            points = self.encode(tuples)
        total = torch.zeros(())
        if encoder:
            x, lengths = self._exact.coordinates(tuples), points.square().sum(dim=1)
            squares = lengths[:, None] + lengths - 2 * points @ points.T
            total = _EMD_WEIGHT * (squares - torch.from_numpy(emd(x, x))).square().mean()
        if decoder:
            cost = nn.BCEWithLogitsLoss if self._recipe.sigmoid else nn.MSELoss
            blurred = points + _BLUR * torch.randn_like(points)
            wrong = cost(reduction="sum")(self.decoder(blurred), self.members(tuples))
            total = total + wrong / len(tuples)
        return total


def _after_first_layer(recipe: Recipe, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = [nn.ReLU()]
    for _ in range(recipe.layers - 1):
        layers += [nn.Linear(recipe.hidden, recipe.hidden), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(recipe.hidden, outputs))


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """One thread and a seed of its own, so that a result depends on neither cores nor callers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def train(tree: TopicTree, k: int, recipe: Recipe, among: Sequence[Topics] = ()) -> Siamese:
    """Train the network on random tuples, drawn from `among` if that is given."""
    rng = random.Random(0)

    def draw(count: int) -> list[Topics]:
        if among:
            return rng.choices(among, k=count)
        return [tuple(rng.sample(tree.leaves, k)) for _ in range(count)]

    with repeatable(0), torch.enable_grad():
        network = Siamese(tree, k, recipe)
        steps = min(recipe.steps, 10 * len(tree.leaves) + 100)
        for encoder, decoder in [(True, True)] if recipe.joint else [(True, False), (False, True)]:
            groups = [{"params": part.parameters()} for part in (network.encoder, network.decoder)]
            optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
            schedule = torch.optim.lr_scheduler.OneCycleLR(
                optimiser, _RATES, steps, pct_start=0.1, cycle_momentum=False
            )
            for _ in range(steps):
                optimiser.zero_grad()
                network.loss(draw(_BATCH), encoder=encoder, decoder=decoder).backward()
                optimiser.step()
                schedule.step()
        network.requires_grad_(False)
        network.low, network.high = network.encode(draw(2000)).aminmax(dim=0)
    return network


@lru_cache(maxsize=2)
def trained(tree: TopicTree, k: int) -> Siamese:
    """The network for a tree's shape and `k`, which is kept in the user's cache folder."""
    recipe, cache = Recipe(), os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    name = digest([(node.id, node.parent) for node in tree.nodes], k, astuple(recipe))
    path = Path(cache) / "raydist" / f"siamese-{name}.safetensors"
    with suppress(OSError, SafetensorError, RuntimeError), repeatable(0):
        network = Siamese(tree, k, recipe).requires_grad_(False)
        network.load_state_dict(load_file(path))
        return network
    network = train(tree, k, recipe)
    with suppress(OSError, SafetensorError):  # Without a cache it is only slower.
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            save_file(network.state_dict(), partial := Path(scratch) / path.name)
            partial.replace(path)
    return network
