"""Tuples that spread over the tree more evenly than random ones do."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from raydist.topics import Topics, TopicTree
from raydist.topics.sampling import filled
from raydist.topics.tree import ROOT

_CHOICES = 24


def covering_tuples(
    tree: TopicTree, k: int, count: int, seen: Sequence[Topics], rng: random.Random
) -> list[Topics]:
    """Each topic is found by descending into the child that is furthest behind its share.

    They are then put together so that top-level topics meet those that they have met least.
    """
    visits = tree.sum_encoding(leaf for topics in seen for leaf in topics)
    leaves = [_least_visited(tree, visits, rng) for _ in range(count * k)]
    rng.shuffle(leaves)

    def meeting(first: str, second: str) -> frozenset[str]:
        return frozenset((tree.branch(first)[0], tree.branch(second)[0]))

    met = Counter(meeting(*two) for topics in seen for two in combinations(topics, 2))
    tuples = []
    while leaves:
        wanted = [leaves.pop()]
        while len(wanted) < k:
            repeats = [
                sum(met[meeting(leaf, other)] for other in wanted) for leaf in leaves[:_CHOICES]
            ]
            wanted.append(leaves.pop(repeats.index(min(repeats))))
        tuples.append(filled(tree, wanted, k, rng))
        met.update(meeting(*two) for two in combinations(tuples[-1], 2))
    return tuples


def _least_visited(tree: TopicTree, visits: Counter[str], rng: random.Random) -> str:
    """A node's share goes by its leaves, but no top-level topic's is below the average one's.

    A small chapter is as likely to differ as a whole as a large one is, and takes as many questions
    to show it.
    """
    node, least = ROOT, len(tree.leaves) / len(tree.children(ROOT))
    while children := tree.children(node):
        if len(children) > 200:
            children = rng.sample(children, 200)
        shares = {child: max(least, len(tree.leaves_under(child))) for child in children}
        node, least = min(shares, key=lambda c: (visits[c] + rng.random()) / shares[c]), 0
        visits[node] += 1
    return node
