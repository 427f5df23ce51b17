import numpy as np
import pytest
from scipy import sparse, stats

from raydist.analysis.error_rate import ErrorRate
from raydist.stats.flips import above_zero_p, combined_p, under_flips


def test_on_signs_it_is_the_binomial_test():
    exact = stats.binomtest(15, 20, alternative="greater").pvalue
    assert above_zero_p([1] * 15 + [-1] * 5 + [0] * 30, seed=0) == pytest.approx(exact, abs=0.005)
    assert above_zero_p([0, 0], seed=0) == above_zero_p([], seed=0) == 1


def test_columns_that_go_together_flip_together():
    column = np.random.default_rng(0).normal(size=(30, 1))
    once, often = (
        under_flips(sparse.csc_array(np.tile(column, n)), [lambda z: abs(z).max(axis=0)], seed=0)
        for n in (1, 50)
    )
    assert once == pytest.approx(often)


def test_a_combined_p_value_is_uniform_whichever_draw_was_seen():
    draws = np.random.default_rng(0).normal(size=(3, 200)).cumsum(axis=0)
    each = [combined_p(np.roll(draws, -n, axis=1)) for n in range(200)]
    assert sum(p <= 0.0501 for p in each) == 10


def test_the_share_of_a_shown_difference_passes_to_the_other_tests():
    assert ErrorRate(0.5, 2).adjusted(0.02) == pytest.approx(0.06)
    assert ErrorRate(0.001, 2).adjusted(0.02) == pytest.approx(0.04)
    assert (ErrorRate(0.02, 1).differ, ErrorRate(0.02, 2).differ) == (True, False)
