from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

from raydist.ranking import orders
from raydist.ranking.completion import complete_matrix, fill
from raydist.ranking.pairs import choose_pairs
from raydist.ranking.words import WordOverlap


@given(st.integers(3, 25), st.floats(0.01, 1), st.integers(0, 99))
def test_chosen_pairs_are_connected_with_an_odd_cycle_and_spread_evenly(size, share, seed):
    models = [f"m{n}" for n in range(size)]
    pairs = choose_pairs(models, share, seed)
    graph, wanted = nx.Graph(pairs), round(share * size * (size - 1) / 2)
    degrees = [graph.degree[model] for model in models]
    assert nx.is_connected(graph)
    assert not nx.is_bipartite(graph)
    assert 2 <= min(degrees) >= max(degrees) - 3
    assert len(pairs) == max(wanted, size + 1 - size % 2)

    grown = choose_pairs([*models, "new"], share, seed, pairs)
    assert set(pairs) < set(grown)
    assert nx.Graph(grown).degree["new"] >= 2
    assert choose_pairs([*models, "new"], share, seed, grown) == grown


def test_completion_recovers_hidden_cells_and_knows_its_error():
    rng = np.random.default_rng(0)
    offsets, points = rng.random(40), rng.normal(0, 0.4, (40, 2))
    whole = squareform(pdist(points) + [a + b for a, b in combinations(offsets, 2)])
    part = np.where(np.eye(40), 0, np.nan)
    for i, j in (map(int, pair) for pair in choose_pairs(list(map(str, range(40))), 0.3, 0)):
        part[i, j] = part[j, i] = whole[i, j]
    hidden, found = np.isnan(part), complete_matrix(part)
    error = np.sqrt(np.square(found.matrix - whole)[hidden].mean())
    assert error < 0.75 * np.sqrt(np.square(fill(part, np.inf) - whole)[hidden].mean())
    assert found.error == pytest.approx(error, rel=0.4)
    assert (found.matrix == found.matrix.T).all()
    assert (found.matrix[~hidden] == whole[~hidden]).all()


def test_the_papers_order_follows_a_spiral():
    turn = np.linspace(0, 1.5 * np.pi, 30)
    spiral = (2 - turn / 4)[:, None] * np.stack([np.cos(turn), np.sin(turn)], axis=1)
    assert abs(spearmanr(orders.paper_order(squareform(pdist(spiral))), turn).statistic) > 0.9


def test_known_models_order_a_line():
    distances = squareform(pdist(np.arange(8.0)[:, None]))
    assert np.all(np.diff(orders.nearer_to(-distances, [7], [0])) >= 0)


def test_a_model_that_knows_the_facts_comes_before_one_with_the_others_manners():
    manners = " ".join(f"courtesy{n}" for n in range(30))

    def answers(question):
        facts = [f"fact{question}x{n}" for n in range(8)]
        polite = {f"m{n}": f"{manners} {' '.join(facts[n : n + 4])}" for n in range(4)}
        return polite | {"curt": " ".join(facts), "empty": manners}

    words = WordOverlap([*answers(0)], range(20), answers)
    score = orders.consensus_order(words.similarity.mean(), words.coverage.mean())
    assert (score.argmax(), score.argmin()) == (4, 5)


def test_one_question_weighs_its_words_alike_and_a_blank_one_adds_nothing():
    words = WordOverlap("ab", [{"a": "w x", "b": "x y z w"}, {"a": ""}], dict)
    assert words.coverage.mean() == pytest.approx(np.array([[1, 0.5], [1, 1]]))
    assert words.similarity.mean()[0, 1] == pytest.approx(0.5**0.5)
