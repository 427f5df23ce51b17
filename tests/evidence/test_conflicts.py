"""`contradicts`, from conflicts that a table decides. The real models are in tests/distances."""

from itertools import combinations, permutations

import pytest

from raydist.dialogue import Answer
from raydist.distances.base import AnswerPair
from raydist.distances.clashes import measure_clashes
from raydist.distances.estimators import Clash, Scoring


def measured(a, b, conflicting, estimator="excess"):
    def clash(x, y):
        return Clash(float({x, y} in conflicting), (x, y))

    case = AnswerPair([*map(Answer, a)], [*map(Answer, b)])
    return measure_clashes(case, Scoring(estimator, len(a)), clash)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_equal_models_give_a_gap_with_either_sign_whatever_conflicts_with_what(count):
    for conflicting in combinations(map(set, combinations("wxyz", 2)), count):
        dealt = [measured(order[:2], order[2:], conflicting) for order in permutations("wxyz")]
        for values in ([m.clashes.gap for m in dealt], [m.lean for m in dealt]):
            assert sorted(values) == sorted(-value for value in values)


def test_the_shares_are_of_own_pairs_and_of_pairs_between():
    assert measured("xx", "yy", [{"x", "y"}]).clashes == (0, 1, 1, (1, ("x", "y")))
    assert measured("xy", "xy", [{"x", "y"}], "coupled").clashes[:3] == (1, 1, 0)


def test_one_answer_each_is_tested_only_where_the_noise_is_shared():
    assert measured("x", "y", [{"x", "y"}], "raw").clashes[:3] == (None, 1, None)
    assert measured("x", "y", [{"x", "y"}], "coupled").clashes[:3] == (0, 1, 1)
