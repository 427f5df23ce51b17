import numpy as np
import pytest
from scipy import stats

from raydist.stats.intervals import estimate, estimate_mean, span_of
from raydist.stats.power import detectable_effect


@pytest.mark.parametrize("ones", [0, 3, 10])
def test_on_two_values_the_interval_is_clopper_pearsons(ones):
    found = estimate([1.0] * ones + [0.0] * (10 - ones), (0, 1))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(ones, 10).proportion_ci())


@pytest.mark.parametrize("identical", [0, 0.5, 0.9])
@pytest.mark.parametrize("n", [10, 30, 200])
def test_intervals_cover_skewed_and_mostly_zero_distances(n, identical):
    rng = np.random.default_rng(0)
    samples = rng.beta(2, 4, (500, n)) * (rng.random((500, n)) >= identical)
    intervals = [estimate(sample, span_of(sample)) for sample in samples]
    assert np.mean([e.low <= (1 - identical) / 3 <= e.high for e in intervals]) >= 0.93


@pytest.mark.parametrize(("n", "rare"), [(100, 0.05), (200, 0.03), (200, 0.3)])
def test_equal_models_that_seldom_vary_are_seldom_said_to_differ(n, rare):
    a1, a2, b1, b2 = np.random.default_rng(0).random((4, 400, n)) < rare
    across = np.mean([a != b for a in (a1, a2) for b in (b1, b2)], axis=0)
    excess = across - np.mean([a1 != a2, b1 != b2], axis=0)
    assert np.mean([estimate_mean(run, signed=True).low > 0 for run in excess]) <= 0.04


def test_with_many_questions_it_is_about_the_t_interval():
    sample = np.random.default_rng(0).normal(size=2000)
    found = estimate(sample, span_of(sample))
    assert found.high - found.low == pytest.approx(2 * 1.96 * stats.sem(sample), rel=0.06)


def test_the_detectable_effect_is_found_about_four_times_in_five():
    rng = np.random.default_rng(0)
    effect = detectable_effect(stats.zscore(rng.normal(size=200), ddof=1), 30, 15)
    test = stats.ttest_ind(
        rng.normal(effect, size=(30, 2000)),
        rng.normal(size=(200, 2000)),
        equal_var=False,
        alternative="greater",
    )
    assert np.mean(test.pvalue < 0.05 / 15) == pytest.approx(0.8, abs=0.04)
