"""Short runs of benchmarks/confirmation.py, which has the full figures."""

import pytest

from benchmarks import confirmation as simulation
from raydist.questions.drawing import baseline_questions, fresh_questions


@pytest.mark.parametrize("world", [simulation.equal(0.5), simulation.even(0.9)])
def test_where_nothing_stands_out_little_is_confirmed(world):
    assert sum(simulation.false_alarm(world, "random", seed)[0] for seed in range(40)) <= 5


def test_a_planted_chapter_is_confirmed():
    assert sum(simulation.found(0.5, 1, "emd", seed)[0] for seed in range(22)) >= 19
    smallest = simulation.CHAPTERS.index("XXII")
    is_found, generations = simulation.found(0.0, 3, "emd", smallest)
    assert is_found
    assert generations <= 2500


def test_no_two_findings_share_a_question_and_a_theme_is_in_each_of_its_tuples(icd10):
    fresh = fresh_questions(icd10, 1, ["E10-E14", ("E11",)], 30, seed=0)
    questions = [*fresh["E10-E14"], *fresh["E11",], *baseline_questions(icd10, 1, 200, seed=0)]
    assert len(set(questions)) == 260
    assert {question.topics for question in fresh["E10-E14"]} == {("E10",), ("E11",), ("E12",)}
