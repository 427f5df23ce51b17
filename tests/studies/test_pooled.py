from benchmarks.all_pairs import PAIRS, TREE, Weaknesses
from benchmarks.simulated import SimulatedLab
from raydist import search
from raydist.distances.estimators import Scoring
from raydist.studies.pooled import PooledCampaign, pooled_budget


def pooled(lab, pairs, name, own):
    strategies = {pair: search.create(name, TREE, budget=160) for pair in pairs}
    lab.search(campaign := PooledCampaign(strategies, Scoring("coupled", 1), lab, "common", own))
    return campaign.slots, strategies


def test_every_pair_learns_from_every_tuple_for_one_generation_a_model():
    lab = SimulatedLab(Weaknesses(0), 0)
    slots, strategies = pooled(lab, PAIRS, "random", "first")
    assert len(set(slots)) == 160
    assert len(lab.generations) == 8 * 160
    assert all(s.evidence.keys() == {slot.topics for slot in slots} for s in strategies.values())


def test_later_pairs_inherit_the_first_half_of_the_pool():
    lab = SimulatedLab(Weaknesses(0), 0)
    first, later = (pooled(lab, [pair], "emd", str(pair))[0] for pair in (PAIRS[0], PAIRS[-1]))
    assert first[:80] == later[:80]
    assert first[80:] != later[80:]


def test_eight_models_cost_a_quarter_of_separate_searches():
    assert 8 * pooled_budget(600, 8) <= 28 * 2 * 600 / 4
    assert pooled_budget(600, 2) == 600
