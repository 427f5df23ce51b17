"""The one permutation test, in each of the designs that it serves."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from raydist.evidence.error_rate import ErrorRate
from raydist.stats.permutation import REST, PermutationTest, step_down


def p_values(test, two_sided=False):
    return step_down(map(np.abs, test.draws(0)) if two_sided else test.draws(0))


def unpaired(group, rest):
    values = np.array([*group, *rest], dtype=float)[:, None]
    groups = np.repeat([0, REST], [len(group), len(rest)])
    return PermutationTest(values, np.zeros(len(values), int), groups)


def test_on_signs_it_is_the_binomial_test():
    exact = stats.binomtest(15, 20, alternative="greater").pvalue
    gaps = np.array([1.0] * 15 + [-1] * 5 + [0] * 30)[:, None]
    assert p_values(PermutationTest.of_gaps(gaps)) == pytest.approx([exact], abs=0.005)
    assert PermutationTest.of_gaps(gaps).observed == pytest.approx([10 / 20**0.5])
    assert p_values(PermutationTest.of_gaps(0 * gaps)) == [1]


def test_with_blocks_of_unlike_sizes_it_agrees_with_listing_every_dealing():
    values = np.array([[0.9, 0.1, 0.8, 0.3, 0.0, 0.7, 0.9, 0.2, 0.4]]).T
    blocks, groups = (
        np.array([0, 0, 1, 1, 1, 2, 2, 2, 2]),
        np.array([0, -1, 0, -1, -1, 0, 0, -1, -1]),
    )
    dealings = product(*(set(permutations(groups[blocks == block])) for block in range(3)))
    z = [PermutationTest(values, blocks, np.concatenate(each)).observed[0] for each in dealings]
    test = PermutationTest(values, blocks, groups)
    exact = np.mean(np.array(z) >= test.observed[0] - 1e-9)
    assert (len(z), p_values(test)[0]) == (36, pytest.approx(exact, abs=0.006))


def test_columns_that_go_together_cost_nothing_and_independent_ones_do():
    rng = np.random.default_rng(0)
    column = rng.normal(0.5, size=(30, 1))
    others = np.tile(column, 49), rng.normal(size=(30, 49))
    once, same, independent = (
        p_values(PermutationTest.of_gaps(np.hstack([column, more])), two_sided=True)[0]
        for more in (column[:, :0], *others)
    )
    assert same == pytest.approx(once, abs=0.003)
    assert independent > 15 * once


def test_a_hypothesis_is_not_charged_for_those_that_are_plainly_false():
    rng = np.random.default_rng(0)
    weak, plain = rng.normal(0.5, size=(30, 1)), rng.normal(2, size=(30, 40))
    alone, beside = (
        p_values(PermutationTest.of_gaps(gaps))[0] for gaps in (weak, np.hstack([weak, plain]))
    )
    assert beside == pytest.approx(alone, abs=0.003)
    assert 0.0005 < alone < 0.05


def test_whichever_dealing_was_seen_one_in_twenty_confirms_anything():
    draws = np.random.default_rng(0).normal(size=(3, 200)).cumsum(axis=0)
    assert sum(step_down([np.roll(draws, -n, axis=1)]).min() <= 0.0501 for n in range(200)) == 10


def test_constant_groups():
    assert p_values(unpaired([0] * 30, [0] * 200)) == [1]
    assert p_values(unpaired([0.4] * 30, [0] * 200)) == [1 / 10_000]


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr("raydist.stats.permutation._MOST_DRAWS", 199)
    monkeypatch.setattr("raydist.stats.permutation._FEWEST_DRAWS", 199)
    monkeypatch.setattr("raydist.stats.permutation._DRAWS_TO_RESOLVE", 0)


def test_a_small_group_that_is_only_noisier_is_seldom_found_higher(few_draws):
    rng = np.random.default_rng(0)
    tests = (unpaired(rng.normal(0, 2, 20), rng.normal(0, 1, 200)) for _ in range(1500))
    assert np.mean([p_values(test)[0] <= 0.05 for test in tests]) <= 0.1  # A bare mean gives 17%.


def test_unpaired_traffic_is_compared_within_its_segments(few_draws):
    """The second group has more of the segment whose values are higher, and is no different."""
    rng, segments = np.random.default_rng(0), np.repeat([0, 1], 100)
    groups = np.where(np.arange(200) % 100 < np.where(segments, 80, 20), 0, REST)

    def alarms(blocks, shift=0):
        each = (rng.normal(segments + shift * (groups == 0))[:, None] for _ in range(100))
        return sum(p_values(PermutationTest(x, blocks, groups))[0] <= 0.05 for x in each)

    assert alarms(segments) <= 10 < 80 < min(alarms(0 * segments), alarms(segments, shift=0.7))


def test_of_many_groups_with_a_rare_trait_one_in_twenty_runs_names_any(few_draws):
    rng, (blocks, groups) = np.random.default_rng(0), np.indices((40, 20)).reshape(2, -1)

    def least_p(values):
        return p_values(PermutationTest(values.reshape(-1, 1), blocks, groups), two_sided=True)

    tables = [(rng.random((40, 20)) < rng.beta(0.3, 6, (40, 1))) * 1.0 for _ in range(200)]
    assert sum(least_p(table).min() <= 0.05 for table in tables) <= 16
    tables[0][20:, 3] = 1
    assert np.flatnonzero(least_p(tables[0]) <= 0.05).tolist() == [3]


def test_the_share_of_a_shown_difference_passes_to_the_other_tests():
    assert ErrorRate(0.5, 2).adjusted(0.02) == pytest.approx(0.06)
    assert ErrorRate(0.001, 2).adjusted(0.02) == pytest.approx(0.04)
    assert (ErrorRate(0.02, 1).differ, ErrorRate(0.02, 2).differ) == (True, False)
