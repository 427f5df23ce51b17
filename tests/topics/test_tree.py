import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from raydist.errors import InputError
from raydist.search.embedding import EmdEmbedding, emd
from raydist.topics.tree import Node, TopicTree

# Three pairs of siblings, as in the paper's figures 1 and 3.
PAPER = TopicTree(
    [Node(p, p, None) for p in "abc"]
    + [Node(str(n + 1), str(n + 1), "abc"[n // 2]) for n in range(6)]
)


def test_figure_1c():
    assert PAPER.emd(["1", "3"], ["2", "4"]) == 4
    assert PAPER.emd(["1", "3"], ["5", "6"]) == 8


def test_figure_3():
    first, second = PAPER.sum_encoding(["1", "3"]), PAPER.sum_encoding(["2", "4"])
    # The figure leads with the root's count, which is k for every tuple.
    assert [2, *(first[id] for id in "abc123456")] == [2, 1, 1, 0, 1, 0, 1, 0, 0, 0]
    assert sum(abs(first[id] - second[id]) for id in "abc123456") == 4


@st.composite
def tree_and_tuples(draw):
    parents = [draw(st.integers(-1, n - 1)) for n in range(draw(st.integers(1, 25)))]
    tree = TopicTree(Node(str(n), "", None if p < 0 else str(p)) for n, p in enumerate(parents))
    k = draw(st.integers(1, min(5, len(tree.leaves))))
    return tree, *(tuple(draw(st.permutations(tree.leaves))[:k]) for _ in range(2))


@given(tree_and_tuples())
def test_emd_is_the_optimal_matching_and_the_embeddings_squared_distance(case):
    tree, first, second = case
    graph = nx.Graph((node.parent or "root", node.id) for node in tree.nodes)
    steps = np.array([[nx.shortest_path_length(graph, a, b) for b in second] for a in first])
    both = EmdEmbedding(tree, len(first)).coordinates([first, second])
    best = steps[linear_sum_assignment(steps)].sum()
    assert tree.emd(first, second) == best
    assert emd(both, both).tolist() == [[0, best], [best, 0]]
    assert emd(both, both[::-1], diag=True).tolist() == [best, best]


@pytest.mark.parametrize("second", [["1", "2"], ["9"]])
def test_emd_refuses_unequal_sizes_and_unknown_topics(second):
    with pytest.raises(InputError):
        PAPER.emd(["1"], second)
