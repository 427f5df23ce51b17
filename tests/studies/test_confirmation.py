"""Short runs of benchmarks/confirmation.py, which has the full figures."""

import pytest

from benchmarks import confirmation as simulation
from raydist.studies.confirmation import baseline_slots, fresh_slots


@pytest.mark.parametrize("world", [simulation.equal(0.5), simulation.even(0.9)])
def test_where_nothing_stands_out_little_is_confirmed(world):
    assert sum(simulation.false_alarm(world, "random", seed) for seed in range(40)) <= 5


def test_a_planted_chapter_is_confirmed():
    assert sum(simulation.found(0.5, "random", seed) for seed in range(20)) >= 17
    assert simulation.found(0.5, "emd", 0)


def test_no_two_findings_share_a_question_and_a_theme_is_in_each_of_its_tuples(icd10):
    fresh = fresh_slots(icd10, 1, ["E10-E14", ("E11",)], 30, seed=0)
    slots = [*fresh["E10-E14"], *fresh["E11",], *baseline_slots(icd10, 1, 200, seed=0)]
    assert len(set(slots)) == 260
    assert {slot.topics for slot in fresh["E10-E14"]} == {("E10",), ("E11",), ("E12",)}
