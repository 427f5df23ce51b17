import random
from statistics import fmean

import pytest

from raydist.distances.estimators import Scoring, estimate_distance
from raydist.distances.lexical import LexicalDistance


def measure(a, b, scoring):
    return estimate_distance(LexicalDistance().between, a, b, scoring)


def test_coupled_pairs_only_answers_that_shared_noise():
    found = measure(["a", "b"], ["a", "b"], Scoring("coupled", 2))
    assert (found.distance, found.self_distance, found.identical) == (0, 1, True)


def test_raw_uses_the_second_sample_only_for_scale():
    found = measure(["a", "b"], ["b", "b"], Scoring("raw", 1, with_self=True))
    assert (found.distance, found.self_distance) == (1, 0.5)


def test_the_excess_of_a_rambling_model_against_itself_averages_zero():
    rng, scoring = random.Random(0), Scoring("excess", 2)

    def excess(a, b):
        draws = ((rng.choices(a, k=2), rng.choices(b, k=2)) for _ in range(3000))
        return fmean(measure(*answers, scoring).distance for answers in draws)

    assert excess("abcd", "abcd") == pytest.approx(0, abs=0.02)
    assert excess("abcd", "efgh") == pytest.approx(0.25, abs=0.02)
