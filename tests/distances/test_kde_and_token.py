import math
import random
from statistics import NormalDist, fmean, stdev

import pytest
import torch

from benchmarks.builds import by_token, distances
from raydist.dialogue import Question
from raydist.distances.estimators import Scoring
from raydist.distances.kde import BANDWIDTH, measure_kde
from raydist.distances.lexical import LexicalDistance
from raydist.distances.token import total_variation
from raydist.models import noise
from raydist.models.engine import STOP
from raydist.models.request import Request, Sampling
from tests.support.tiny import engine_for, save_tiny, tiny_network


def kde(a, b, estimator="coupled"):
    return measure_kde(LexicalDistance().between, a, b, Scoring(estimator, len(a)))


@pytest.mark.parametrize("other", ["a b c d", "a b c x", "a x y z", "w x y z"])
def test_kde_of_one_answer_each_is_the_closed_form(other):
    (cosine_distance,) = LexicalDistance().between([("a b c d", other)])
    exact = 2 * NormalDist().cdf(math.sqrt(2 * cosine_distance) / (2 * BANDWIDTH)) - 1
    assert kde(["a b c d"], [other]).distance == pytest.approx(exact, abs=0.01)


def test_kde_compares_distributions_and_not_answers():
    assert kde(["yes", "no"], ["no", "yes"]).distance == 0
    half = kde(["yes", "yes"], ["yes", "no"]).distance
    assert half == pytest.approx(kde(["yes"], ["no"]).distance / 2, abs=0.01)
    assert kde(["yes", None], [None, "no"]).distance is None


def test_the_kde_excess_is_zero_on_average_for_equal_models_alone():
    rng = random.Random(0)

    def answers(words):
        return [" ".join(rng.sample(words, 3)) for _ in range(4)]

    equal = [kde(answers("abcdef"), answers("abcdef"), "excess").distance for _ in range(200)]
    assert abs(fmean(equal)) < 3 * stdev(equal) / math.sqrt(len(equal))
    assert kde(answers("abcdef"), answers("uvwxyz"), "excess").distance > 0.1


@pytest.mark.parametrize(("temperature", "top_p"), [(0, 1), (0.7, 1), (1, 0.8)])
def test_chosen_tokens_estimate_the_total_variation(temperature, top_p):
    logits = 2 * torch.randn(2, 30, generator=torch.Generator().manual_seed(0))
    p, q = noise.distribution(logits, temperature, top_p)
    seeds, keys = torch.arange(20_000), noise.token_keys([bytes([n]) for n in range(30)])
    picks = noise.sample(
        logits[:1].expand(len(seeds), -1), keys, seeds, 0 * seeds, temperature, top_p
    )
    estimate = total_variation(p[picks].tolist(), q[picks].tolist())
    assert estimate == pytest.approx(float((p - q).abs().sum()) / 2, abs=0.01)


@pytest.mark.model
@pytest.mark.parametrize("kind", ["llama", "gemma2", "t5"])
def test_equal_weights_are_at_zero_by_token_and_others_are_not(kind, tmp_path):
    same, other = (
        engine_for(save_tiny(tmp_path / str(seed), tiny_network(kind, seed))) for seed in (0, 1)
    )
    requests = [Request(Question("x" * n), n, Sampling(1, 1, 40), traced=True) for n in range(1, 9)]
    for reply in same.answer(requests):
        assert len(reply.pieces) == len(reply.probabilities)
        assert (reply.pieces[-1] == STOP) != reply.cut_off
    assert set(by_token(same, same, requests)) == {0}
    assert fmean(by_token(same, other, requests)) > 0.1


def test_a_token_that_the_follower_lacks_has_no_chance(tiny):
    (reply,) = engine_for(tiny).answer([Request(Question("x"), 0, follow=("a", "<new>", "b"))])
    assert reply.probabilities[0] > 0
    assert reply.probabilities[1:] == [0]


@pytest.mark.model
def test_int8_is_nearer_to_the_base_than_nf4():
    int8, nf4 = distances().values()
    assert 0 < int8.low < int8.high < nf4.low
