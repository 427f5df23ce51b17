import math
import random

import pytest

from raydist import InputError, load_topics, search
from raydist.search.themes import nominate_themes
from tests.support.climbing import three_blocks, wins

pytestmark = pytest.mark.usefixtures("cache_home")
TREE = three_blocks(3)


def run(strategy, measure):
    rounds = []
    while tuples := strategy.ask():
        rounds.append([(t, [measure(t), measure(t)]) for t in tuples])
        strategy.tell(rounds[-1])
    return rounds


def planted(tree, theme, seed=0):
    rng, inside = random.Random(seed), set(tree.leaves_under(theme))
    return lambda topics: rng.gauss(0, 1) + 1.5 * (not inside.isdisjoint(topics))


@pytest.mark.parametrize("name", search.STRATEGIES)
class TestContract:
    """What a study may expect of any strategy. The tree is small, so that the paper's are quick."""

    def test_spends_its_budget_on_tuples_of_distinct_leaves(self, name):
        strategy = search.create(name, TREE, k=3, budget=161)
        tuples = [t for round in run(strategy, planted(TREE, "x")) for t, _ in round]
        assert len(tuples) == 80
        assert all(len(set(t) & set(TREE.leaves)) == 3 for t in tuples)
        assert len(set(strategy.best(10))) == 10

    def test_climbs_unless_it_is_random(self, name):
        def late_proposals(distance, seed):
            strategy = search.create(name, three_blocks(2), budget=240, seed=seed)
            run(strategy, distance)
            return [topics for topics, _ in strategy.history[60:]]

        assert wins(late_proposals) in ([0] if name == "random" else [8, 9])

    def test_replaying_the_rounds_restores_it(self, name):
        *past, last = run(search.create(name, TREE, budget=180, seed=4), planted(TREE, "x"))
        again = search.create(name, TREE, budget=180, seed=4)
        for round in past:
            again.tell(round)
        assert past
        assert again.ask() == [t for t, _ in last]

    @pytest.mark.parametrize("distances", [[], [0.0, 0.0], [float("nan"), 1.0]])
    def test_ends_with_nothing_to_learn_from(self, name, distances):
        strategy = search.create(name, TREE, budget=140)
        while tuples := strategy.ask():
            strategy.tell([(t, distances) for t in tuples])
        assert len(strategy.history) == 70
        assert len(strategy.best(3)) == (3 if distances else 0)

    @pytest.mark.parametrize("k", [1, 2, 3])
    def test_a_tree_with_few_tuples(self, name, k):
        tree = load_topics(include="E10-E12")
        strategy = search.create(name, tree, k=k, budget=100)
        run(strategy, lambda topics: "E11" in topics)
        tuples = strategy.best(10)
        assert len(tuples) == math.comb(3, k)
        assert ["E11" in t for t in tuples] == sorted(("E11" in t for t in tuples), reverse=True)

    def test_refuses_more_topics_than_the_tree_has(self, name):
        with pytest.raises(InputError, match="-k"):
            search.create(name, load_topics(include="E11"), k=2)


def test_emd_spends_its_questions_where_the_difference_is(icd10):
    inside = set(icd10.leaves_under("IX"))
    strategy = search.create("emd", icd10, budget=400)
    rounds = run(strategy, planted(icd10, "IX"))
    assert sum(not inside.isdisjoint(t) for t, _ in rounds[-1]) > len(rounds[-1]) / 2
    assert all(not inside.isdisjoint(t) for t in strategy.best(10))


@pytest.mark.parametrize("theme", ["XIX", "C00-C75", "V40-V49"])
def test_the_first_theme_is_the_planted_subtree(icd10, theme):
    strategy = search.create("random", icd10, budget=4000)
    run(strategy, planted(icd10, theme))
    assert nominate_themes(icd10, strategy.observations, 5)[0] == theme


@pytest.mark.parametrize("needed", [["K20-K31"], ["II", "XIX"]])
def test_emd_finds_a_narrow_hotspot_and_an_interaction(icd10, needed):
    parts, rng = [set(icd10.leaves_under(id)) for id in needed], random.Random(1)

    def hot(topics):
        return all(not part.isdisjoint(topics) for part in parts)

    strategy = search.create("emd", icd10)
    run(strategy, lambda topics: rng.gauss(3 * hot(topics), 1))
    assert all(map(hot, strategy.best(10)))
