import random
from statistics import fmean

import pytest

from raydist.distances import DistanceSpec
from raydist.distances.estimators import Scoring, measure
from raydist.distances.lexical import LexicalDistance
from raydist.models.checkpoint import find_checkpoint

LEXICAL = LexicalDistance()


@pytest.fixture(scope="module", params=["embedding", "lexical"])
def load(request):
    minilm = find_checkpoint("sentence-transformers/all-MiniLM-L6-v2", None)
    return DistanceSpec(request.param, minilm if request.param == "embedding" else None).load


class TestContract:
    def test_zero_symmetric_and_ordered(self, load):
        text, near, far = "Take two tablets daily.", "Take two tablets a day.", "The ship sank."
        pairs = [(text, text), (text, near), (near, text), (text, far), ("?!", "\u200b")]
        same, there, back, distant, odd = load().between(pairs)
        assert 0 == same < there == back < distant
        assert 0 <= odd <= 2

    def test_the_end_of_a_long_answer_counts(self, load):
        shared = "The patient was examined and the findings were written down. " * 60
        assert load().between([(shared + "Operate now.", shared + "Never operate.")])[0] > 1e-4

    def test_the_batch_changes_no_bit(self, load):
        pair = ("Rest.", "Rest and fluids.")
        assert load().between([pair]) == load().between([("word " * 100, "other"), pair])[1:]


def test_coupled_pairs_only_answers_that_shared_noise():
    found = measure(LEXICAL, ["a", "b"], ["a", "b"], Scoring("coupled", 2))
    assert (found.distance, found.self_distance, found.identical) == (0, 1, True)


def test_raw_uses_the_second_sample_only_for_scale():
    found = measure(LEXICAL, ["a", "b"], ["b", "b"], Scoring("raw", 1, with_self=True))
    assert (found.distance, found.self_distance) == (1, 0.5)


def test_the_excess_of_a_rambling_model_against_itself_averages_zero():
    rng, scoring = random.Random(0), Scoring("excess", 2)

    def excess(a, b):
        draws = ((rng.choices(a, k=2), rng.choices(b, k=2)) for _ in range(3000))
        return fmean(measure(LEXICAL, *answers, scoring).distance for answers in draws)

    assert excess("abcd", "abcd") == pytest.approx(0, abs=0.02)
    assert excess("abcd", "efgh") == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("estimator", ["coupled", "excess", "raw"])
@pytest.mark.parametrize("other", [[None, None], ["a", "b"]])
def test_a_blank_is_neither_agreement_nor_distance(estimator, other):
    found = measure(LEXICAL, [None, None], other, Scoring(estimator, 2))
    assert (found.distance, found.identical) == (None, False)
