"""Errors and endings as gateways and hosted APIs send them."""

from contextlib import closing

import pytest

import raydist
from raydist.dialogue import Question
from raydist.errors import InputError, RunError
from raydist.models.request import Request
from raydist.readers.replies import answer_in
from tests.models.test_openai import ask, use
from tests.support.endpoint import Endpoint, Raw, completion, error


def at_the_top(**fields):
    return Raw({"error": fields})


def in_a_choice(**fields):
    reply = completion("Half an", "error")
    reply.body["choices"][0]["error"] = fields
    return reply


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr("raydist.models.patience._FIRST_WAIT", 0.001)


@pytest.mark.parametrize("inside", [at_the_top, in_a_choice])
@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        (429, 429, "Slow down"),
        ("502", 502, "Provider returned error"),
        ("server_error", 500, "Provider disconnected"),
        (402, 402, "Insufficient credits"),
        ("invalid_api_key", 401, "No auth"),
        (403, 403, "Your input was flagged by moderation"),
        (400, 400, "This endpoint's maximum context length is 9"),
        (404, 404, "No endpoints found"),
    ],
)
def test_an_error_inside_a_success_is_handled_as_its_code(inside, code, status, message):
    def fate(failure):
        replies = iter([failure])
        with closing(Endpoint()) as endpoint:
            (outcome,) = ask(endpoint, lambda call: next(replies, "Rest."))
        return str(outcome).replace(endpoint.url, ""), type(outcome), len(endpoint.calls)

    assert fate(inside(code=code, message=message)) == fate(error(status, message))


@pytest.mark.parametrize("ending", ["abort", "insufficient_system_resource", "error"])
def test_a_reply_that_the_server_broke_off_is_asked_again(endpoint, ending):
    replies = iter([completion("Half an", ending)])
    assert ask(endpoint, lambda call: next(replies, "Rest."))[0].text == "Rest."
    (outcome,) = ask(endpoint, lambda call: completion("Half an", ending))
    assert isinstance(outcome, RunError)
    assert f"breaking off its replies ({ending})" in str(outcome)
    assert answer_in(completion("Half an", ending).body).unanswered == "error"


def test_a_reply_that_filled_the_context_is_cut_off(endpoint):
    (answer,) = ask(endpoint, lambda call: completion("Half an", "model_length"))
    assert (answer.text, answer.cut_off, len(endpoint.calls)) == ("Half an", True, 1)


def test_azure_is_told_its_api_version(endpoint, monkeypatch):
    def azure(call):
        is_whole = call.path == "/openai/deployments/m/chat/completions?api-version=2024-10-21"
        if is_whole and call.headers["api-key"] == "made-up":
            return "Rest."
        return error(404, "Resource not found", code="404")

    def outcome(query):
        url = endpoint.url.replace("/v1", "/openai/deployments/m") + query
        spec = f"openai:m,base_url={url},api_key_env=KEY"
        return use(spec, lambda engine: engine.generate([Request(Question("hi"), 0)]))[0]

    monkeypatch.setenv("KEY", "made-up")
    endpoint.models["m"] = azure
    assert isinstance(lacking := outcome(""), InputError)
    assert "?api-version=2024-10-21" in str(lacking)
    assert outcome("?api-version=2024-10-21").text == "Rest."


def test_a_saved_reply_that_was_broken_off_is_no_answer(tmp_path):
    rows = [
        f"{m},Why {n}?,Half an,{'abort' if (m, n) == ('b', 0) else 'stop'}"
        for m in "ab"
        for n in range(3)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["model,question,answer,finish_reason", *rows]))
    result = raydist.compare(answers=tmp_path / "a.csv", distance="lexical", out=tmp_path)
    assert result.unanswered == {"a": {}, "b": {"error": 1}}
