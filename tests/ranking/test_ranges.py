import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

from raydist.ranking import kinship, orders
from raydist.ranking.ranges import rank_ranges, reliability


@pytest.mark.parametrize(("size", "correlation"), [(6, 0.1), (20, 0.4), (40, 0.73)])
def test_ranges_hold_the_ranks_of_a_leaderboard_that_agrees_so_far(size, correlation):
    rng = np.random.default_rng(0)
    score = orders.standard(rng.normal(size=size))
    _, low, high = rank_ranges(score, [score], correlation, rng)
    boards = correlation * score + np.sqrt(1 - correlation**2) * rng.normal(size=(2000, size))
    true = rankdata(-boards, axis=1)
    assert ((low <= true) & (true <= high)).mean(axis=0).min() > 0.89
    assert size < 40 or np.mean(high - low + 1) < size * 2 / 3


def test_an_order_is_trusted_less_among_fewer_or_closer_models():
    best = reliability("consensus", 40, 0.15)
    assert reliability("consensus", 10, 0.5) < 0.5 < best == reliability("consensus", 100, 0.5)
    assert reliability("consensus", 40, 0.04) < best / 3


def test_a_small_change_in_the_words_makes_a_small_change_in_the_order():
    """Over this path two models trade the last place in the top quarter."""
    rng = np.random.default_rng(0)
    similarity = 1 - squareform(pdist(rng.random((24, 3)))) / 2
    coverage = np.tile(np.linspace(0.3, 0.5, 24)[:, None], 24)
    scores = []
    for step in np.linspace(0, 0.2, 400):
        moved = coverage.copy()
        moved[0] += step
        scores.append(orders.consensus_order(similarity, moved))
    assert abs(np.diff(scores, axis=0)).max() < 0.15 < np.ptp(scores, axis=0).max()


def noisy(points, noise):
    rng, distances = np.random.default_rng(0), pdist(np.array(points, float)[:, None])
    seen = 1 + distances + rng.normal(0, noise, len(distances))
    return np.array(
        [squareform(seen + rng.normal(0, noise * (n > 0), len(seen))) for n in range(200)]
    )


def test_groups_and_outliers_are_named_only_where_they_are_plain():
    matrices = noisy([0, 0, 0, 0, 1, 1, 1, 9], 0.05)
    assert (kinship.groups(matrices), kinship.outliers(matrices)) == (
        [[0, 1, 2, 3], [4, 5, 6]],
        [7],
    )
    alike = noisy([0] * 30, 0.05)
    assert (kinship.groups(alike), kinship.outliers(alike)) == ([], [])


@pytest.mark.parametrize(("third", "groups"), [(0.03, []), (0.2, [[0, 1]])])
def test_the_nearest_two_of_three_are_no_group_by_a_hair(third, groups):
    assert kinship.groups(noisy([0, 0, third], 0.001)) == groups
