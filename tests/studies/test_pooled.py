"""The pooled search, on distances without noise, so that no outcome is luck."""

from itertools import combinations

from benchmarks.all_pairs import TREE
from benchmarks.simulated import SimulatedLab
from raydist import search
from raydist.studies.rounds import SearchRounds, pooled_budget

WEAK = dict(zip("abcd", ["I", "II", "XI", "XIII"], strict=True))
PAIRS = list(combinations(WEAK, 2))


def weaknesses(pair, topics, rng=None):
    """The topics that lie in either model's weak chapter."""
    return sum(TREE.path(topic)[0] == WEAK[model] for topic in topics for model in pair)


def pooled(lab, pairs, name, budget=160):
    strategies = {pair: search.create(name, TREE, budget=budget) for pair in pairs}
    lab.workers.search(rounds := SearchRounds(lab, strategies, "common", str(pairs)))
    return rounds.asked, strategies


def test_every_pair_is_told_its_own_distances_for_one_generation_a_model():
    lab = SimulatedLab(weaknesses, 0, "abcd")
    questions, strategies = pooled(lab, PAIRS, "random")
    assert len(set(questions)) == 160
    assert len(lab.generations) == 4 * 160
    for pair, strategy in strategies.items():
        assert strategy.history == [
            (q.topics, [weaknesses(pair, q.topics)] * 2) for q in questions[::2]
        ]


def test_the_pool_goes_where_each_model_is_weak():
    """By chance, no chapter here would get a tenth of the topics."""
    questions, strategies = pooled(SimulatedLab(weaknesses, 0, "abcd"), PAIRS, "emd", 600)
    late = [topic for question in questions[300::2] for topic in question.topics]
    assert all(weaknesses(model, late) > len(late) / 8 for model in WEAK)
    assert all(weaknesses(pair, strategies[pair].best(1)[0]) == 2 for pair in PAIRS)


def test_later_pairs_inherit_the_first_half_of_the_pool_and_steer_the_rest():
    lab = SimulatedLab(weaknesses, 0, "abcd")
    first, later = (pooled(lab, [pair], "emd", 320)[0] for pair in (PAIRS[0], PAIRS[-1]))
    alone = pooled(SimulatedLab(weaknesses, 0, "abcd"), [PAIRS[-1]], "emd", 320)[0]
    assert later[:160] == first[:160] != alone[:160]
    for questions, own, other in ((first, PAIRS[0], PAIRS[-1]), (later, PAIRS[-1], PAIRS[0])):
        mine, theirs = (sum(weaknesses(p, q.topics) for q in questions[160:]) for p in (own, other))
        assert mine > 150 > 2 * theirs


def test_eight_models_cost_a_quarter_of_separate_searches():
    assert 8 * pooled_budget(600, 8) <= 28 * 2 * 600 / 4
    assert pooled_budget(600, 2) == 600
