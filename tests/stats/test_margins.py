"""Short runs of benchmarks/gates.py, and the bound against ones that are known exactly."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.gates import WORLDS, passes
from raydist.stats.margins import Shift


@pytest.mark.parametrize(("changed", "cases"), [(0, 10), (0, 60), (3, 60), (40, 100), (5, 5000)])
@pytest.mark.parametrize("level", [0.05, 0.001])
def test_on_a_new_trait_it_is_clopper_and_pearsons_bound(changed, cases, level):
    shift = Shift(np.zeros(cases), 1.0 * (np.arange(cases) < changed), 1, is_bounded=True)
    exact = stats.beta.ppf(1 - level, changed + 1, cases - changed)
    assert shift.at_worst(level) == pytest.approx(exact, rel=0.015)


def test_on_any_values_it_is_the_bayesian_bootstrap_with_a_worst_case():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 15))
    means = rng.dirichlet(np.ones(16), 200_000) @ np.append(a - b, 1)
    assert Shift(a, b, -1, True).p_within(0.3) == pytest.approx((means >= 0.3).mean(), rel=0.05)


@pytest.mark.parametrize("name", WORLDS)
def test_a_change_at_the_margin_seldom_passes_or_fails_and_none_soon_passes(name):
    (world, margin), rng = WORLDS[name], np.random.default_rng(0)
    shifts = [world(rng, cases, margin) for cases in (10, 40, 300) for _ in range(300)]
    assert np.mean([passes(shift, margin) for shift in shifts]) <= 0.05
    assert np.mean([shift.p_beyond(margin) <= 0.05 for shift in shifts]) <= 0.05
    assert all(passes(world(rng, 5000, 0), margin) for _ in range(5))


def test_equal_amounts_on_a_few_cases_show_nothing():
    same = np.full(5, 100.0)
    assert not passes(Shift(same, same, 1, False, is_relative=True), 0.5)
    assert not passes(Shift(0 * same, 0 * same, 1, False), 0.1)
