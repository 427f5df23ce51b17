"""Tuples that spread over the tree more evenly than random ones do."""

import random
from collections import Counter
from collections.abc import Iterable

from raydist.topics import Topics, TopicTree
from raydist.topics.tree import ROOT


def covering_tuples(
    tree: TopicTree, k: int, count: int, seen: Iterable[Topics], rng: random.Random
) -> list[Topics]:
    """Each topic is found by descending into the child that is furthest behind its share."""
    visits = tree.sum_encoding(leaf for topics in seen for leaf in topics)
    leaves = [_least_visited(tree, visits, rng) for _ in range(count * k)]
    rng.shuffle(leaves)
    tuples = []
    for start in range(0, len(leaves), k):
        topics = set(leaves[start : start + k])
        while len(topics) < k:
            topics.add(rng.choice(tree.leaves))
        tuples.append(tuple(sorted(topics)))
    return tuples


def _least_visited(tree: TopicTree, visits: Counter[str], rng: random.Random) -> str:
    node = ROOT
    while children := list(tree.graph.successors(node)):
        if len(children) > 200:
            children = rng.sample(children, 200)
        node = min(children, key=lambda c: (visits[c] + rng.random()) / len(tree.leaves_under(c)))
        visits[node] += 1
    return node
