"""A search's course does not depend on which of its rounds ends first."""

import random
from dataclasses import replace

from benchmarks.confirmation import planted
from benchmarks.simulated import SimulatedLab
from raydist.studies.compare.search import search_pair
from raydist.studies.rounds import SearchRounds, new_strategy


def search(choose):
    lab = SimulatedLab(planted(0, "IX"), seed=0, budget=240)
    strategy = new_strategy(lab.plan)
    rounds, under_way, order = SearchRounds(lab, {("a", "b"): strategy}, "", ""), [], []
    while True:
        under_way += iter(rounds.ask, None)
        if rounds.is_finished:
            return strategy.history, order
        under_way.remove(round := choose(under_way))
        order.append(round.number)
        rounds.tell(round, rounds.begin(round).result())


def test_rounds_may_be_told_in_any_order():
    history, order = search(lambda rounds: rounds[0])
    assert (len(history), order) == (120, sorted(order))
    for choose in (lambda rounds: rounds[-1], random.Random(0).choice):
        other, told = search(choose)
        assert (other, told == order) == (history, False)


def test_a_search_that_was_settled_goes_on_for_a_study_without_themes():
    lab = SimulatedLab(planted(0, "IX", 3), seed=0)
    assert len(search_pair(lab, ("a", "b"))[0]) == 190
    settled, lab.plan = lab.plan, replace(lab.plan, search=replace(lab.plan.search, themes=0))
    assert len(search_pair(lab, ("a", "b"))[0]) == 600
    lab.plan = settled
    assert len(search_pair(lab, ("a", "b"))[0]) == 190
