import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

import raydist
from raydist.ranking import kinship, orders
from raydist.ranking.ranges import reliability


def contest(size, spread, rng):
    """Answers, and the true ranks, from a story that the ranges know nothing of.

    A model's skill is its chance of knowing each fact. How much it says, and the stock words of its
    family, have nothing to do with its skill, and mislead the order.
    """
    skills, rows = 0.5 + spread * rng.uniform(-1, 1, size), []
    for model, skill in enumerate(skills):
        length, family = int(30 * rng.lognormal(0, 0.25)), rng.integers(4)
        for question in range(20):
            facts = [
                f"fact{n}" if rng.random() < skill else f"slip{rng.integers(10**6)}"
                for n in range(length)
            ]
            stock = [f"family{family}word{n}" for n in range(6)]
            rows.append(
                (f"m{model}", str(question), " ".join(f"q{question}{w}" for w in facts + stock))
            )
    answers = pl.DataFrame(rows, ["model", "question_id", "answer"], orient="row")
    return answers, {f"m{model}": rank for model, rank in enumerate(rankdata(-skills))}


@pytest.mark.parametrize(
    ("size", "spread", "least"), [(8, 0.1, 0.9), (24, 0.2, 0.9), (24, 0.05, 0.75)]
)
def test_ranges_hold_the_true_ranks_of_simulated_models(tmp_path, size, spread, least):
    """In the last setting, the models differ far more in length than in skill: a known limit."""
    misses, held, widths = [], [], []
    for seed in range(16):
        answers, true = contest(size, spread, np.random.default_rng(seed))
        for row in raydist.rank(answers=answers, out=tmp_path / str(seed)).ranking:
            misses.append(abs(row.rank - true[row.model]))
            held.append(row.rank_low <= true[row.model] <= row.rank_high)
            widths.append((row.rank_high - row.rank_low + 1) / size)
    assert np.mean(misses) > 1  # The order itself is wrong, so narrow ranges would fail.
    assert np.mean(held) >= least
    assert size < 24 or np.mean(widths) < 0.75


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
