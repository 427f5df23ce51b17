"""What particular providers need, ignore or refuse, against mocks that have their errors."""

import json
import re

import pytest
from filelock import Timeout

import raydist
from raydist.dialogue import Question, wording
from raydist.errors import InputError
from raydist.models.gpus import turn_to_load
from raydist.plan import keys
from raydist.readers.chat import conversation
from tests.models.test_conversations import ask
from tests.support.chats import WEATHER, user
from tests.support.endpoint import Raw, error

SIGNATURE = {"google": {"thought_signature": "c2lnbmVk"}}
WITH_TOOLS, _ = conversation("Hi", {"tools": [WEATHER]})
ANTHROPIC = "openai:claude,base_url=https://api.anthropic.com/v1/"


def logged(id=None, signed=None, **fields):
    call = {"id": id, "function": {"name": "weather", "arguments": "{}"}, **(signed or {})}
    turn = {"role": "assistant", "content": None, "tool_calls": [call], **fields}
    result = {"role": "tool", "content": "Rain.", "tool_call_id": id}
    return conversation([user("Rain?"), turn, result], {})[0]


WHOLE = logged("call_0123456789", {"extra_content": SIGNATURE}, reasoning_content="I should look.")


def gemini(call):
    if not call.body["messages"][1]["tool_calls"][0].get("extra_content"):
        said = "Function call is missing a thought_signature in functionCall parts."
        return Raw([{"error": {"code": 400, "message": said, "status": "INVALID_ARGUMENT"}}], 400)
    return "Yes."


def deepseek(call):
    missing = error(
        400, "The reasoning_content in the thinking mode must be passed back to the API."
    )
    return "Yes." if call.body["messages"][1].get("reasoning_content") else missing


def mistral(call):
    _, turn, result = call.body["messages"]
    if "reasoning_content" in turn:
        place = ["body", "messages", 1, "assistant", "reasoning_content"]
        return Raw({"message": {"detail": [{"type": "extra_forbidden", "loc": place}]}}, 422)
    if not re.fullmatch("[a-zA-Z0-9]{9}", id := turn["tool_calls"][0]["id"]):
        return error(400, f"Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9.")
    return "Yes." if result["tool_call_id"] == id else error(400, "Unexpected result")


def test_a_providers_own_fields_are_kept_and_sent(endpoint):
    ask(endpoint, lambda _: "Yes.", WHOLE)
    turn = endpoint.calls[0].body["messages"][1]
    (call,) = turn["tool_calls"]
    assert turn["reasoning_content"] == "I should look."
    assert (call["id"], call["extra_content"]) == ("call_0123456789", SIGNATURE)


def test_geminis_own_form_and_litellms_keep_the_signature():
    part = {"functionCall": {"name": "weather", "args": {}}, "thoughtSignature": "c2lnbmVk"}
    native = conversation([user("Rain?"), {"role": "model", "parts": [part]}, user("So?")], {})[0]
    proxied = logged("c", {"provider_specific_fields": {"thought_signature": "c2lnbmVk"}})
    for question in (native, proxied):
        assert question.messages[1].to_dict()["tool_calls"][0]["extra_content"] == SIGNATURE


def test_they_move_no_stored_answer_and_part_no_two_logs():
    bare = logged("call_0123456789")
    assert wording(WHOLE) == wording(bare)
    assert keys.answer_seed(0, "s", WHOLE, 0) == keys.answer_seed(0, "s", bare, 0)


@pytest.mark.parametrize("provider", [gemini, deepseek, mistral])
@pytest.mark.parametrize("question", [WHOLE, logged()], ids=["whole", "bare"])
def test_any_log_is_fitted_to_any_provider_once(endpoint, provider, question):
    first, second = ask(endpoint, provider, question, question)
    assert first.text == second.text == "Yes."
    assert endpoint.calls[-1].body == endpoint.calls[-2].body


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (error(400, "Invalid schema for function 'safety_check'.", param="tools[0]"), "rejected"),
        (error(400, "Invalid parameter: role 'tool' must follow 'tool_calls'"), "rejected"),
        (error(400, "The field flagged is not valid", code="invalid_value"), "rejected"),
        (
            Raw({"detail": [{"msg": "Bad", "input": "credit balance, context window"}]}, 422),
            "rejected",
        ),
        (error(400, "No.", code="invalid_prompt"), "filtered"),
        (error(400, "No.", code="content_policy_violation"), "filtered"),
        (error(400, "No.", innererror={"code": "ResponsibleAIPolicyViolation"}), "filtered"),
        (error(400, "No.", type="content_filter"), "filtered"),
        (error(400, "No.", code="1301"), "filtered"),
    ],
)
def test_a_filter_is_known_by_its_code(endpoint, reply, reason):
    (answer,) = ask(endpoint, lambda call: reply if call.prompt == "Hi" else "OK", WITH_TOOLS)
    assert answer.unanswered == reason


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "`temperature` and `top_p` cannot both be specified."),
        error(400, "top_p must be less than 1."),
        error(500, "It does not support parameters: ['top_p']"),
    ],
)
def test_a_top_p_of_one_that_is_refused_is_no_loss(endpoint, refusal):
    (answer,) = ask(endpoint, lambda call: refusal if "top_p" in call.body else "Hi", Question("?"))
    assert (answer.text, answer.dropped) == ("Hi", ())


def test_what_anthropic_would_ignore_is_refused_before_any_call(tmp_path):
    (file := tmp_path / "q.jsonl").write_text('{"question": "Why?"}\n{"question": "How?"}\n')
    options = {"questions": file, "distance": "lexical", "dry_run": True}
    with pytest.raises(InputError, match=r'ignores reasoning_effort.*"thinking"'):
        raydist.compare(
            ANTHROPIC, f'{ANTHROPIC},extra_body={{"reasoning_effort": "low"}}', **options
        )
    thinking = f'{ANTHROPIC},extra_body={{"thinking": {{"type": "enabled"}}}}'
    assert len(raydist.compare(ANTHROPIC, thinking, **options).expected) == 2

    asked = {"question": "Who?", "response_format": {"type": "json_object"}}
    file.write_text(file.read_text() + json.dumps(asked))
    with pytest.raises(InputError, match=r"ignores response_format.*tool_choice"):
        raydist.compare(ANTHROPIC, thinking, **options)


@pytest.mark.model
def test_an_hf_model_holds_its_gpus_lock_while_it_loads(tiny, monkeypatch):
    from raydist.models.hf import engine
    from tests.support.tiny import engine_for

    def load(model, _):
        with pytest.raises(Timeout):
            turn_to_load(0.5).acquire(blocking=False)
        return real(model, "cpu")

    real = engine.load
    monkeypatch.setattr(engine, "load", load)
    monkeypatch.setattr(engine, "check_usable", lambda *_: None)
    assert engine_for(tiny, gpus=1).tokens
