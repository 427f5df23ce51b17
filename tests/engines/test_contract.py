"""What a study may expect of any engine. Each entry of the registry is tested here."""

import pytest

from raydist.dialogue import Message, Question
from raydist.models import ENGINES
from raydist.models.engine import NO_CALLS_LEFT, CallBudget
from raydist.models.request import Request, Sampling
from tests.support.engines import needs_vllm, running

CAPITAL = "What is the capital of {}?"
ENGINES_WITH_CODE = [
    pytest.param((name, {}), id=name, marks=needs_vllm if name == "vllm" else ())
    for name, kind in ENGINES.items()
    if kind.path  # The others name an application, a file or a function.
]
RESPONSES = pytest.param(("openai", {"api": "responses"}), id="openai-responses")
pytestmark = pytest.mark.model


@pytest.fixture(scope="module", params=[*ENGINES_WITH_CODE, RESPONSES])
def generate(request, tmp_path_factory):
    kind, keys = request.param
    with running(kind, tmp_path_factory.mktemp("engine"), **keys) as function:
        yield function


def test_the_contract(generate):
    """One test, so that parallel workers don't each start every engine."""
    assert generate([]) == []

    greedy = Sampling(0, 1, 12)
    countries = {"France": "Paris", "Japan": "Tokyo"}
    asked = [Request(Question(CAPITAL.format(country)), 1, greedy) for country in countries]
    *replies, long = generate([*asked, Request(Question("word " * 9000), 1, greedy)])
    assert [r.text.rstrip(".").split()[-1] for r in replies] == list(countries.values())
    assert not any(reply.cut_off for reply in replies)
    assert {reply.version for reply in replies} in ({"float32"}, {"smol"})
    assert (long.text, long.unanswered) == ("", "prompt_too_long")

    short = Sampling(0, 1, 3)
    cut, prompted = generate([Request(asked[0].question, 2, short, s) for s in (None, "Be brief.")])
    assert (cut.cut_off, cut.tokens, replies[0].text.startswith(cut.text)) == (True, 3, True)
    assert 0 < prompted.prompt_tokens < cut.prompt_tokens  # It replaces the template's own.

    turns = (Message("user", "Remember the word Lisbon."), Message("assistant", "I will."))
    (recalled,) = generate([Request(Question("What was the word?", history=turns), 1, greedy)])
    assert "Lisbon" in recalled.text

    allowed, refused = generate([Request(asked[0].question, 2, short)] * 2, CallBudget(1).permit)
    assert (allowed.text, str(refused)) == (cut.text, NO_CALLS_LEFT)

    seeds = [
        Request(Question("Tell me a story."), seed, Sampling(1.5, 1, 4)) for seed in (1, 2, 3, 1)
    ]
    texts = [generate([request])[0].text for request in seeds]
    assert texts[0] == texts[3]
    assert len(set(texts)) == 3
