import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist

from benchmarks.siamese import projected
from raydist import InputError, load_topics, search
from raydist.search import siamese
from raydist.search.embedding import EmdEmbedding
from raydist.search.spaces import LeafWeights
from raydist.topics.tree import Node, TopicTree
from tests.support.climbing import heat, three_blocks, wins

pytestmark = pytest.mark.usefixtures("cache_home")
TREE = load_topics(include=["J00-J06", "J40-J47", "K20-K31"])


def run(name, budget, seed=0):
    strategy = search.create(name, TREE, budget=budget, seed=seed)
    while tuples := strategy.ask():
        strategy.tell([(t, [heat("J4")(t)] * 2) for t in tuples])
    return strategy


def some_tuples(count):
    rng = random.Random(7)
    return [tuple(rng.sample(TREE.leaves, 2)) for _ in range(count)]


def emds(tuples):
    return np.array([TREE.emd(a, b) for n, a in enumerate(tuples) for b in tuples[n + 1 :]])


def test_boost_is_the_union_of_the_two_on_half_the_budget_each():
    halves = [topics for name in ("bayes", "embed") for topics, _ in run(name, 90).history]
    assert Counter(topics for topics, _ in run("boost", 180).history) == Counter(halves)


@pytest.mark.parametrize("budget", [0, 2, 9, 127])
@pytest.mark.parametrize("distances", [[], [0.0, 0.0]])
def test_any_budget_is_spent_with_nothing_to_learn_from(budget, distances):
    strategy = search.create("boost", TREE, budget=budget)
    while tuples := strategy.ask():
        assert all(len(set(t)) == 2 for t in tuples)
        strategy.tell([(t, distances) for t in tuples])
    assert len(strategy.history) == budget // 2


@pytest.mark.parametrize("name", ["bayes", "embed"])
def test_it_learns_from_tuples_that_another_pair_proposed(name):
    def next_round(distance, seed):
        tree = three_blocks(5)
        own = set(search.create(name, tree, budget=120, seed=seed).ask())
        others = [t for t in combinations(tree.leaves, 2) if t not in own]
        strategy = search.create(name, tree, budget=120, seed=seed)
        strategy.tell([(t, [distance(t)]) for t in random.Random(seed).sample(others, 30)])
        return strategy.ask()

    assert wins(next_round) >= 8


def test_a_tuples_own_point_weighs_its_leaves_alone():
    space, topics = LeafWeights(TREE, 2), tuple(TREE.leaves[:2])
    weights = space.weights(space.place([topics]))[0]
    assert weights[:2].sum() > 0.99 * weights.sum()


def test_the_projection_keeps_the_emd():
    tuples = some_tuples(20)
    squares = pdist(projected(EmdEmbedding(TREE, 2), tuples, 4000), "sqeuclidean")
    assert squares == pytest.approx(emds(tuples), rel=0.12)


def test_the_network_learns_the_emd_and_is_cached(cache_home, monkeypatch):
    network, tuples = siamese.trained.__wrapped__(TREE, 2), some_tuples(40)
    points = network.encode(tuples)
    assert np.corrcoef(pdist(points, "sqeuclidean"), emds(tuples))[0, 1] > 0.92
    assert torch.equal(network.decode(points).round(), network.members(tuples))

    monkeypatch.setattr(siamese, "train", None)
    assert torch.equal(siamese.trained.__wrapped__(TREE, 2).encode(tuples), points)
    (file,) = cache_home.iterdir()
    file.write_bytes(b"damaged")
    monkeypatch.setattr(siamese, "train", lambda *_: network)
    assert siamese.trained.__wrapped__(TREE, 2) is network


def test_a_huge_tree_is_refused():
    with pytest.raises(InputError, match="--strategy emd"):
        search.create("embed", TopicTree(Node(str(n), "", None) for n in range(10_001)))
