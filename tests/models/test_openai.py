import asyncio
import threading
import time
from contextlib import closing

import pytest

from raydist.dialogue import Answer, Question
from raydist.errors import InputError, RunError
from raydist.models.engine import CallBudget, final_answer
from raydist.models.model import resolve
from raydist.models.openai import OpenAiEngine
from raydist.models.request import Request
from raydist.models.spec import parse_model
from tests.support.endpoint import Endpoint, Raw, completion, doctor, error


def use(spec, action):
    async def run():
        model = resolve(parse_model(spec), "model")
        engine = OpenAiEngine(model, OpenAiEngine.find_secrets(model.spec))
        try:
            return await action(engine)
        finally:
            await engine.close()

    return asyncio.run(run())


def ask(endpoint, model, prompts=("hi",), extra=""):
    endpoint.models["m"] = model
    requests = [
        Request(Question(prompt), seed, system="Be brief.") for seed, prompt in enumerate(prompts)
    ]
    return use(endpoint.spec("m", extra), lambda engine: engine.generate(requests))


def test_a_request_carries_the_studys_settings(endpoint):
    assert ask(endpoint, lambda call: " Rest. ") == [
        Answer("Rest.", prompt_tokens=7, tokens=5, version="v1")
    ]
    assert endpoint.calls[0].body == {
        "model": "m",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "hi"}],
        "temperature": 0.7,
        "max_tokens": 256,
        "seed": 0,
        "top_p": 1,  # Or `vllm serve` would take the checkpoint's.
    }


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (completion(None, "length"), "out_of_tokens"),
        (completion("  "), "empty"),
        (completion(None, refusal="No."), "refused"),
        (completion("Partly", "content_filter"), "filtered"),
        (error(400, "Blocked", code="content_filter"), "filtered"),
        (error(400, "This model's maximum context length is 9"), "prompt_too_long"),
    ],
)
def test_a_blank_has_its_reason_costs_one_call_and_spares_the_batch(endpoint, reply, reason):
    bad, good = ask(
        endpoint, lambda call: reply if call.prompt == "bad" else "Rest.", ["bad", "ok"]
    )
    assert (bad.text, bad.unanswered, good.text, len(endpoint.calls)) == ("", reason, "Rest.", 2)


@pytest.mark.parametrize(
    ("text", "answer", "reason"),
    [
        ("<think>maybe 9</think>4", "4", None),
        ("maybe 9</think>\n4", "4", None),
        ("<think>maybe 9", "", "unfinished_reasoning"),
        ("[THINK]maybe 9[/THINK]4", "4", None),
        ("<|channel>thought\nmaybe 9<channel|>4", "4", None),
        ("analysisThe user wants 9.assistantfinal4", "4", None),
        ("<reasoning>maybe 9</reasoning>4", "4", None),
        ("<a><reasoning>9</reasoning></a>", "<a><reasoning>9</reasoning></a>", None),
        ("analysisWe need 9", "", "unfinished_reasoning"),
        ("analysisResult = run()", "analysisResult = run()", None),
        ("<|channel|>analysis<|message|>9", "", "unfinished_reasoning"),
        ("<|channel|>final<|message|>4<|return|>", "4", None),
        (
            "<|channel|>analysis<|message|>9<|end|><|start|>assistant<|channel|>final<|message|>4",
            "4",
            None,
        ),
        ("It writes <|channel|> first", "It writes <|channel|> first", None),
        ("<think>maybe 9</think>", "", "empty"),
        ("Write <think> in HTML", "Write <think> in HTML", None),
    ],
)
def test_reasoning_is_no_part_of_an_answer(text, answer, reason):
    assert final_answer(Answer(text)) == Answer(answer, reason)


def test_a_rate_limit_is_waited_out(endpoint):
    replies = iter([error(429, "Slow down", {"Retry-After": "0.1"}), "Rest."])
    assert ask(endpoint, lambda call: next(replies))[0].text == "Rest."


def test_a_spent_quota_stops_at_once_and_keeps_what_was_paid_for(endpoint):
    spent = error(429, "No credit", type="insufficient_quota")
    outcomes = ask(
        endpoint, lambda c: spent if c.prompt == "b" else "Rest.", "abcd", ",concurrency=1"
    )
    assert [type(outcome) for outcome in outcomes] == [Answer, RunError, RunError, RunError]
    assert "quota" in str(outcomes[1])
    assert len(endpoint.calls) == 2


@pytest.mark.parametrize("body", [{"choices": None}, "text", b"<html>", {"choices": []}])
def test_a_malformed_reply_is_an_error_and_not_an_answer(endpoint, monkeypatch, body):
    monkeypatch.setattr("raydist.models.patience._STRIKES", 1)
    assert isinstance(ask(endpoint, lambda call: Raw(body))[0], RunError)


def test_a_rejection_is_the_questions_only_while_other_requests_get_through(endpoint):
    def fussy(call):
        return error(400, "No") if call.prompt == "bad" else "Rest."

    def failing(call):
        return error(400, "Account suspended") if len(endpoint.calls) > 4 else "Rest."

    assert [reply.unanswered for reply in ask(endpoint, fussy, ["bad", "ok"])] == ["rejected", None]
    assert [type(o) for o in ask(endpoint, failing, "ab", ",concurrency=1")] == [Answer, InputError]


def test_an_endpoint_that_rejects_everything_is_an_input_error(endpoint):
    (outcome,) = ask(endpoint, lambda call: Raw({"detail": "Wrong model"}, 400))
    assert isinstance(outcome, InputError)
    assert "Wrong model" in str(outcome)


def test_openais_key_goes_elsewhere_only_when_named(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-made-up")
    monkeypatch.setenv(
        "OPENAI_CUSTOM_HEADERS", "X-Key: own-made-up\nauthorization: Bearer sk-made-up"
    )
    ask(endpoint, doctor)
    ask(endpoint, doctor, extra=",api_key_env=OPENAI_API_KEY")
    for secret in ("sk-made-up", "org-made-up", "own-made-up"):
        assert [secret in str(call.headers) for call in endpoint.calls] == [False, True]


def test_a_gateways_key_is_not_sent_to_openai(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    with pytest.raises(InputError, match="base_url="):
        OpenAiEngine.find_secrets(parse_model("openai:m"))


def test_a_server_on_this_machine_is_reached_without_the_proxy(endpoint, monkeypatch):
    with closing(Endpoint()) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert (ask(endpoint, lambda call: "Rest.")[0].text, proxy.calls) == ("Rest.", [])


def test_a_limit_that_leaves_room_for_no_prompt_is_not_blamed_on_the_questions(endpoint):
    full = error(400, "This model's maximum context length is 200", param="max_tokens")
    outcomes = ask(endpoint, lambda call: full, "ab")
    assert ["is 200. Lower --max-tokens" in str(outcome) for outcome in outcomes] == [True] * 2
    (long,) = ask(endpoint, lambda call: full if call.prompt == "long" else "OK", ["long"])
    assert long.unanswered == "prompt_too_long"


def test_a_key_quoted_by_the_server_is_not_repeated(endpoint, monkeypatch):
    monkeypatch.setenv("KEY", "sk-made-up")
    (outcome,) = ask(endpoint, lambda c: error(401, "Bad key sk-made-up"), extra=",api_key_env=KEY")
    assert isinstance(outcome, InputError)
    assert "sk-made-up" not in str(outcome)


def test_it_adapts_to_a_deployment_that_refuses_settings(endpoint, monkeypatch):
    monkeypatch.setattr("raydist.models.pace._HEAD_START", 60)

    def reasoner(call):
        if "max_tokens" in call.body:
            return error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        if "temperature" in call.body:
            return error(400, "Only the default (1) value is supported.", param="temperature")
        if "seed" in call.body:
            return Raw({"detail": "Unexpected keys in the request: {'seed'}"}, 422)
        return "Rest."

    replies = ask(endpoint, reasoner, "abcdefghijkl", ",concurrency=4")
    assert {(r.text, r.dropped) for r in replies} == {("Rest.", ("temperature", "seed"))}
    assert endpoint.calls[-1].body["max_completion_tokens"] == 256
    assert len(endpoint.calls) == 12 + 3


@pytest.mark.parametrize("message", ["It is too large", "integer below minimum value"])
def test_a_limit_that_is_out_of_range_is_not_lifted(endpoint, message):
    (outcome,) = ask(endpoint, lambda call: error(400, message, param="max_tokens"))
    assert isinstance(outcome, InputError)
    assert all("max_tokens" in call.body for call in endpoint.calls)


def test_concurrency_falls_to_what_the_server_allows(endpoint):
    room = threading.Semaphore(2)

    def narrow(call):
        if not room.acquire(blocking=False):
            return error(429, "Slow down", {"Retry-After": "0.01"})
        time.sleep(0.02)
        room.release()
        return "Rest."

    replies = ask(endpoint, narrow, map(str, range(60)), ",concurrency=16")
    assert {reply.text for reply in replies} == {"Rest."}
    assert len(endpoint.calls) < 60 + 50


def test_retries_need_a_permit_too(endpoint):
    endpoint.models["m"] = lambda call: error(503, "Busy", {"Retry-After": "0.01"})
    requests = [Request(Question(prompt), 0) for prompt in "abc"]
    outcomes = use(endpoint.spec("m"), lambda e: e.generate(requests, CallBudget(5).permit))
    assert len(endpoint.calls) == 5
    assert all("--max-calls" in str(outcome) for outcome in outcomes)


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        (lambda call: Raw({"detail": [{"msg": "Too long", "input": call.body}]}, 422), "rejected"),
        (lambda call: Raw({"choices": [{"finish_reason": "content_filter: SAFETY"}]}), "filtered"),
        (
            lambda call: error(400, "Stopped: max_tokens or model output limit was reached"),
            "out_of_tokens",
        ),
    ],
)
def test_one_questions_fate_changes_no_setting(endpoint, refusal, reason):
    prompts = ["The cause is unknown.\nWhat now?", "ok"]
    bad, good = ask(
        endpoint,
        lambda c: refusal(c) if "cause" in c.prompt else "Rest.",
        prompts,
        ",concurrency=1",
    )
    assert (bad.unanswered, good.text, good.dropped) == (reason, "Rest.", ())


def test_a_quota_for_each_minute_is_a_rate_limit(endpoint):
    replies = iter([error(429, "You exceeded your current quota. Please retry in 0.05s."), "Rest."])
    assert ask(endpoint, lambda call: next(replies))[0].text == "Rest."
