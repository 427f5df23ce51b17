"""A ranking's confirmation, on simulated distances."""

from itertools import combinations
from statistics import fmean

import pytest

from benchmarks.sharing import TREE
from benchmarks.simulated import SimulatedLab
from raydist.evidence.matrix import distances_by_pair
from raydist.ranking import sharing
from raydist.studies.rank.confirmation import measure_cells, most_for_a_pair
from raydist.studies.rank.search import search_pairs

MODELS = "abcdefghijklmnopqrst"
PAIRS = list(combinations(MODELS, 2))
SIZES = {"budget": 60, "top": 4, "strategy": "random"}
CHAPTERS = [node.id for node in TREE.nodes if not node.parent]


def ranked(lab, pairs=PAIRS):
    (pool,) = search_pairs(lab, pairs)
    evidence, tuples = measure_cells(lab, [pool])
    by_pair = distances_by_pair(evidence).items()
    found = {pair: {evidence.cases[c].question: d for c, d in own.items()} for pair, own in by_pair}
    return pool, found, tuples


def spent(lab):
    fresh = [(model, q) for model, q in lab.generations if q.purpose == "confirmation"]
    return len(fresh) + len({question for _, question in fresh})


def weakness(pair, topics, rng=None):
    return sum(TREE.path(t)[0] == CHAPTERS[MODELS.index(m)] for t in topics for m in pair)


def test_twenty_models_take_a_quarter_of_the_generations_for_tuples_as_good():
    pool, found, tuples = ranked(lab := SimulatedLab(weakness, 0, MODELS, **SIZES))
    own = {pair: nomination.top for pair, nomination in pool.items()}
    assert 0 < spent(lab) <= sharing.generations(own, 1) * lab.plan.search.confirm / 4
    assert spent(lab) <= 3 * len(PAIRS) * most_for_a_pair(len(MODELS), lab.plan.search)
    alone = fmean(weakness(pair, topics) for pair in PAIRS for topics in own[pair])
    assert fmean(d for pair in PAIRS for d in found[pair].values()) >= alone - 0.02
    assert {len(each) for each in tuples.values()} == {4}
    assert len({len(each) for each in found.values()}) == 1


def test_dropping_the_hopeless_lifts_no_cell():
    lab = SimulatedLab(lambda pair, topics, rng: rng.gauss(0, 1), 0, MODELS, **SIZES)
    pool, found, tuples = ranked(lab)
    assert all(set(tuples[pair]) < {*dict(pool[pair].shortlist)} for pair in PAIRS)
    assert min(question.number for own in found.values() for question in own) > 0
    values = [d for pair in PAIRS for d in found[pair].values()]
    assert fmean(values) == pytest.approx(0, abs=3.5 / len(values) ** 0.5)


def test_the_cells_that_remain_stay_as_they_were_when_a_model_leaves():
    _, whole, _ = ranked(lab := SimulatedLab(weakness, 0, MODELS, **SIZES))
    paid = spent(lab)
    _, part, _ = ranked(lab, PAIRS[19:])
    assert (part, spent(lab)) == ({pair: whole[pair] for pair in PAIRS[19:]}, paid)
