"""Simulated distances over tuples of topics, scaled to mean 0 and sd 1 over random tuples."""

import random
from collections.abc import Callable
from statistics import fmean, pstdev

from raydist.hashing import seed_of
from raydist.topics import Topics, TopicTree

Landscape = Callable[[Topics], float]


def additive(tree: TopicTree, rng: random.Random) -> Landscape:
    """Every node has an effect, and a tuple scores the mean of its leaves' path sums."""
    effects = {node.id: rng.gauss() for node in tree.nodes}
    sums = {leaf: sum(effects[id] for id in tree.path(leaf)) for leaf in tree.leaves}
    return lambda topics: sum(sums[leaf] for leaf in topics) / len(topics)


def flat(tree: TopicTree, rng: random.Random) -> Landscape:
    """Effects on leaves alone, so that the tree is no help."""
    effects = {leaf: rng.gauss() for leaf in tree.leaves}
    return lambda topics: sum(effects[leaf] for leaf in topics) / len(topics)


def hotspot(tree: TopicTree, rng: random.Random) -> Landscape:
    """1 if any topic is in one of 3 blocks of 8–30 leaves."""
    blocks = [n.id for n in tree.nodes if n.parent and 8 <= len(tree.leaves_under(n.id)) <= 30]
    hot = {leaf for block in rng.sample(blocks, 3) for leaf in tree.leaves_under(block)}
    return lambda topics: not hot.isdisjoint(topics)


def interaction(tree: TopicTree, rng: random.Random) -> Landscape:
    """1 if the tuple touches both of 2 chapters of 70–200 leaves."""
    ids = [n.id for n in tree.nodes if not n.parent and 70 <= len(tree.leaves_under(n.id)) <= 200]
    first, second = (set(tree.leaves_under(id)) for id in rng.sample(ids, 2))
    return lambda topics: not (first.isdisjoint(topics) or second.isdisjoint(topics))


def null(tree: TopicTree, rng: random.Random) -> Landscape:
    return lambda topics: 0.0


LANDSCAPES = {make.__name__: make for make in (additive, flat, hotspot, interaction, null)}


def landscape(name: str, tree: TopicTree, k: int, seed: int) -> Landscape:
    rng = random.Random(seed_of(name, k, seed))
    raw = LANDSCAPES[name](tree, rng)
    sample = [float(raw(tuple(rng.sample(tree.leaves, k)))) for _ in range(20_000)]
    mean, spread = fmean(sample), pstdev(sample) or 1.0
    return lambda topics: (raw(topics) - mean) / spread
