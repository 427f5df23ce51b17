import random

import pytest

from raydist import InputError, load_topics, search
from raydist.search.themes import nominate_themes

STRATEGIES = ["emd", "random"]


def run(strategy, measure):
    rounds = []
    while tuples := strategy.ask():
        rounds.append([(t, [measure(t), measure(t)]) for t in tuples])
        strategy.tell(rounds[-1])
    return rounds


def planted(tree, theme, seed=0):
    rng, inside = random.Random(seed), set(tree.leaves_under(theme))
    return lambda topics: rng.gauss(0, 1) + 1.5 * (not inside.isdisjoint(topics))


@pytest.mark.parametrize("name", STRATEGIES)
class TestContract:
    def test_spends_its_budget_on_tuples_of_distinct_leaves(self, icd10, name):
        strategy = search.create(name, icd10, k=3, budget=121)
        tuples = [t for round in run(strategy, planted(icd10, "IX")) for t, _ in round]
        assert len(tuples) == 60
        assert all(len(set(t) & set(icd10.leaves)) == 3 for t in tuples)
        assert len(set(strategy.best(10))) == 10

    def test_replaying_the_rounds_restores_it(self, icd10, name):
        *past, last = run(search.create(name, icd10, budget=120, seed=4), planted(icd10, "IX"))
        again = search.create(name, icd10, budget=120, seed=4)
        for round in past:
            again.tell(round)
        assert again.ask() == [t for t, _ in last]

    @pytest.mark.parametrize("distances", [[], [0.0, 0.0], [float("nan"), 1.0]])
    def test_ends_with_nothing_to_learn_from(self, icd10, name, distances):
        strategy = search.create(name, icd10, budget=100)
        while tuples := strategy.ask():
            strategy.tell([(t, distances) for t in tuples])
        assert len(strategy.best(3)) == (3 if distances else 0)

    @pytest.mark.parametrize("k", [1, 2, 3])
    def test_a_tree_with_few_tuples(self, name, k):
        tree = load_topics(include="E10-E12")
        strategy = search.create(name, tree, k=k, budget=100)
        run(strategy, planted(tree, "E11"))
        assert "E11" in strategy.best(10)[0]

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
    assert nominate_themes(icd10, strategy.evidence, 5)[0] == theme


@pytest.mark.parametrize("needed", [["K20-K31"], ["II", "XIX"]])
def test_emd_finds_a_narrow_hotspot_and_an_interaction(icd10, needed):
    parts, rng = [set(icd10.leaves_under(id)) for id in needed], random.Random(1)

    def hot(topics):
        return all(not part.isdisjoint(topics) for part in parts)

    strategy = search.create("emd", icd10)
    run(strategy, lambda topics: rng.gauss(3 * hot(topics), 1))
    assert all(map(hot, strategy.best(10)))
