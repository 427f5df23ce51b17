"""What a study may expect of any engine."""

import pytest

from raydist.models.engine import Request, Sampling
from tests.support.engines import needs_vllm, running

CAPITAL = "What is the capital of {}?"


@pytest.fixture(scope="module", params=["hf", "openai", pytest.param("vllm", marks=needs_vllm)])
def generate(request, tmp_path_factory):
    with running(request.param, tmp_path_factory.mktemp("engine")) as function:
        yield function


def test_the_contract(generate):
    """One test, so that parallel workers don't each start every engine."""
    assert generate([]) == []

    greedy = Sampling(0, 1, 12)
    countries = {"France": "Paris", "Japan": "Tokyo"}
    asked = [Request(CAPITAL.format(country), 1, greedy) for country in countries]
    *replies, long = generate([*asked, Request("word " * 9000, 1, greedy)])
    assert [r.text.rstrip(".").split()[-1] for r in replies] == list(countries.values())
    assert not any(reply.cut_off for reply in replies)
    assert {reply.version for reply in replies} in ({"float32"}, {"smol"})
    assert (long.text, long.unanswered) == ("", "prompt_too_long")

    short = Sampling(0, 1, 3)
    cut, prompted = generate([Request(asked[0].prompt, 2, short, s) for s in (None, "Be brief.")])
    assert (cut.cut_off, cut.tokens, replies[0].text.startswith(cut.text)) == (True, 3, True)
    assert 0 < prompted.prompt_tokens < cut.prompt_tokens  # It replaces the template's own.

    seeds = [Request("Tell me a story.", seed, Sampling(1.5, 1, 4)) for seed in (1, 2, 3, 1)]
    texts = [generate([request])[0].text for request in seeds]
    assert texts[0] == texts[3]
    assert len(set(texts)) == 3
