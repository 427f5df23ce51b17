"""Slow replies, timeouts and outages, with the clock's constants cut to a hundredth."""

import asyncio
import threading

import pytest

from raydist.dialogue import Answer, Question
from raydist.errors import InputError, RunError
from raydist.models import patience
from raydist.models.engine import overdue_in_words
from raydist.models.model import resolve
from raydist.models.request import Request
from raydist.models.spec import parse_model
from tests.models.test_openai import ask, use
from tests.support.endpoint import error


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    for name in ("_FIRST_WAIT", "_LONGEST_WAIT", "_BETWEEN_PROBES"):
        monkeypatch.setattr(patience, name, getattr(patience, name) / 100)
    monkeypatch.setattr("raydist.models.openai._HEARTBEAT", 0.01)
    monkeypatch.setattr("raydist.models.openai._LATE", 0.05)


def updates(endpoint, model, prompts, on_update):
    async def listen(engine):
        found = {}
        async for update in engine.stream([Request(Question(p), 0) for p in prompts]):
            found |= update.outcomes
            on_update(update, found)
        return found

    endpoint.models["m"] = model
    return use(endpoint.spec("m"), listen)


def test_a_hung_request_holds_only_its_place_even_as_the_first(endpoint):
    release, said = threading.Event(), []

    def on_update(update, found):
        if len(found) == 30 and update.late:
            said.append(overdue_in_words([update]))
            release.set()

    def model(call):
        return "Rest." if call.prompt != "hung" or release.wait(60) else "Too late."

    found = updates(endpoint, model, ["hung", *map(str, range(30))], on_update)
    assert [*found][-1] == 0
    assert {answer.text for answer in found.values()} == {"Rest."}
    assert said[0].startswith("owes 1 reply")


def test_after_the_timeout_a_request_is_sent_again(endpoint):
    release = threading.Event()

    def model(call):
        return "Rest." if len(endpoint.calls) > 1 else str(release.wait(60))

    assert ask(endpoint, model, extra=",timeout=1")[0].text == "Rest."
    release.set()


def test_an_endpoint_that_only_hangs_names_the_key(endpoint):
    release = threading.Event()
    (outcome,) = ask(endpoint, lambda call: str(release.wait(60)), extra=",timeout=0.5")
    release.set()
    assert "no reply in 0.5 s. If it is that slow, raise timeout=." in str(outcome)
    assert len(endpoint.calls) <= 3


@pytest.mark.parametrize("status", [429, 503])
def test_an_outage_is_waited_out_and_said(endpoint, status):
    """It lasts for more tries than all the requests together may fail by their own fault."""
    said = set()

    def model(call):
        return error(status, "Down") if 2 < len(endpoint.calls) < 60 else "Rest."

    found = updates(endpoint, model, "abcdef", lambda update, _: said.add(update.trouble))
    assert {answer.text for answer in found.values()} == {"Rest."}
    assert any("has been down" in words and f"HTTP {status}" in words for words in said)


@pytest.mark.parametrize("status", [429, 503])
def test_a_halt_ends_every_pause_and_keeps_the_reply_on_its_way(endpoint, status):
    release = threading.Event()

    def model(call):
        if call.prompt == "slow":
            return str(release.wait(60))
        return error(status, "Later", {"retry-after": "300"})

    async def listen(engine):
        halted, found = asyncio.Future(), {}
        requests = [Request(Question(prompt), 0) for prompt in ("slow", "a", "b")]
        async with asyncio.timeout(60):
            async for update in engine.stream(requests, halted=halted):
                found |= update.outcomes
                if len(endpoint.calls) == 3 and not halted.done():
                    halted.set_result(None)
                if len(found) == 2:
                    release.set()
        return [type(found[at]) for at in range(3)]

    endpoint.models["m"] = model
    assert use(endpoint.spec("m"), listen) == [Answer, RunError, RunError]
    assert len(endpoint.calls) == 3


def test_a_key_that_is_revoked_is_not_taken_for_a_wrong_one(endpoint):
    _, outcome = ask(
        endpoint, lambda c: "Rest." if c.prompt == "a" else error(401, "No"), "ab", ",concurrency=1"
    )
    assert "has stopped taking the API key" in str(outcome)


def test_an_outage_that_lasts_ends_the_run(endpoint, monkeypatch):
    monkeypatch.setattr(patience, "LONGEST_OUTAGE", 0.5)
    monkeypatch.setattr("raydist.models.pace._HEAD_START", 60)
    first, *others = ask(
        endpoint, lambda c: "Rest." if c.prompt == "a" else error(503, "Down"), "abcdefghijklm"
    )
    assert isinstance(first, Answer)
    assert all("It has answered nothing for" in str(outcome) for outcome in others)


def test_a_try_that_hung_through_an_outage_is_not_the_last(endpoint, monkeypatch):
    monkeypatch.setattr(patience, "LONGEST_OUTAGE", 4.5)
    release = threading.Event()

    def model(call):
        return str(release.wait(60)) if len(endpoint.calls) in (2, 3) else "Rest."

    answers = ask(endpoint, model, "ab", ",timeout=3,concurrency=1")
    release.set()
    assert [answer.text for answer in answers] == ["Rest."] * 2


def test_an_endpoint_that_never_answered_is_not_waited_for(endpoint):
    (outcome,) = ask(endpoint, lambda call: error(503, "Down"))
    assert (type(outcome), len(endpoint.calls)) == (RunError, 6)


def test_one_question_that_always_fails_is_not_taken_for_an_outage(endpoint):
    def model(call):
        return error(500, "Choked") if call.prompt == "bad" else "Rest."

    _, outcome = ask(endpoint, model, ["ok", "bad"])
    assert str(outcome).endswith("keeps failing: HTTP 500: Choked.")
    assert len(endpoint.calls) < 12


def test_nor_is_one_that_always_hangs(endpoint):
    release = threading.Event()

    def model(call):
        return str(release.wait(60)) if call.prompt == "bad" else "Rest."

    _, outcome = ask(endpoint, model, ["ok", "bad"], ",timeout=3,concurrency=1")
    release.set()
    assert str(outcome).endswith("raise timeout=. The question was 'bad'.")
    assert [call.prompt for call in endpoint.calls] == ["ok", "bad", "bad", "Say OK.", "bad"]


def test_the_default_timeout_grows_with_the_answer_and_the_endpoint():
    waits = patience.Patience(None)
    assert waits.timeout(256) < 150 < 900 < waits.timeout(8000)
    waits.answered(100)
    assert waits.timeout(256) == 400
    assert patience.Patience(7).timeout(8000, strikes=2) == 7


def test_a_timeout_is_no_part_of_a_model():
    plain, timed = (parse_model(f"openai:m{keys}") for keys in ("", ",timeout=30"))
    assert resolve(plain, "m").identity == resolve(timed, "m").identity
    assert plain.essence() == timed.essence()
    with pytest.raises(InputError, match="timeout: Input should be greater than 0"):
        parse_model("openai:m,timeout=0")
