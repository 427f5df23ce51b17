"""The Responses API, against a mock that holds each request to the `openai` library's own types."""

import json

import pytest
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

from raydist.dialogue import Answer, Question
from raydist.errors import InputError
from raydist.models.model import resolve
from raydist.models.request import Request, Sampling
from raydist.models.spec import labels_for, parse_model
from raydist.readers.chat import conversation
from tests.models.test_openai import use
from tests.support.chats import AGENT, IMAGE, WEATHER, user
from tests.support.endpoint import error, response

SCHEMA = {"name": "forecast", "schema": {"type": "object"}, "strict": True}
ASKED, _ = conversation(
    AGENT,
    {
        "tools": [WEATHER],
        "tool_choice": {"type": "function", "function": {"name": "weather"}},
        "response_format": {"type": "json_schema", "json_schema": SCHEMA},
    },
)
PLAIN, REQUEST = Question("Hi"), TypeAdapter(ResponseCreateParamsNonStreaming)
USE_RESPONSES = error(
    400,
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use "
    "function tools, use /v1/responses or set reasoning_effort to 'none'.",
    param="reasoning_effort",
)


def strictly(reply):
    def model(call):
        if unknown := sorted(call.body.keys() - ResponseCreateParamsNonStreaming.__annotations__):
            return error(400, f"Unknown parameter: '{unknown[0]}'.", param=unknown[0])
        list(REQUEST.validate_python(call.body).get("tools", ()))  # They are checked when read.
        return reply

    return model


def ask(endpoint, model, *questions, keys=",api=responses"):
    endpoint.models["m"] = model

    async def in_turn(engine):
        requests = [Request(question, 0, Sampling(0.5, 0.9, 64)) for question in questions]
        return [(await engine.generate([request]))[0] for request in requests]

    return use(endpoint.spec("m", keys), in_turn)


def test_a_conversation_goes_with_its_tools_format_and_reasoning(endpoint):
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    called = {"type": "function_call", "call_id": "c", "name": "weather", "arguments": '{"n": 1}'}
    usage = {
        "input_tokens": 9,
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 8},
    }
    own = ',api=responses,extra_body={"reasoning_effort": "low", "verbosity": "low"}'
    (answer,) = ask(endpoint, strictly(response("", thought, called, usage=usage)), ASKED, keys=own)
    assert answer.tool_calls == [{"name": "weather", "arguments": {"n": 1}}]
    assert (answer.prompt_tokens, answer.tokens, answer.reasoning_tokens) == (9, 30, 8)
    assert (answer.version, answer.dropped) == ("v1", ())

    body = endpoint.calls[-1].body
    *_, call, result = items = body.pop("input")
    assert [item["role"] for item in items[:3]] == ["system", "user", "assistant"]
    assert (call["type"], json.loads(call["arguments"])) == ("function_call", {"days": 2})
    assert (result["type"], result["call_id"]) == ("function_call_output", call["call_id"])
    assert body == {
        "model": "m",
        "store": False,
        "temperature": 0.5,
        "top_p": 0.9,
        "max_output_tokens": 64,
        "reasoning": {"effort": "low"},
        "text": {"verbosity": "low", "format": {"type": "json_schema", **SCHEMA}},
        "tools": [{"type": "function", "strict": False, **WEATHER["function"]}],
        "tool_choice": {"type": "function", "name": "weather"},
    }


def test_a_picture_is_sent(endpoint):
    picture, _ = conversation([user([{"type": "text", "text": "What is it?"}, IMAGE])], {})
    (answer,) = ask(endpoint, strictly("A cat."), picture)
    assert answer.text == "A cat."
    assert [part["type"] for part in endpoint.calls[-1].prompt] == ["input_text", "input_image"]


def cut(text, reason):
    return response(text, status="incomplete", incomplete_details={"reason": reason})


REFUSAL = {
    "type": "message",
    "role": "assistant",
    "content": [{"type": "refusal", "refusal": "No"}],
}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (cut("Hal", "max_output_tokens"), Answer("Hal", cut_off=True)),
        (cut("", "max_output_tokens"), Answer("", "out_of_tokens", cut_off=True)),
        (cut("Hal", "content_filter"), Answer("", "filtered")),
        (response("", REFUSAL), Answer("", "refused")),
        (response("", status="failed", error={"code": "invalid_prompt"}), Answer("", "filtered")),
    ],
)
def test_how_a_response_ends(endpoint, reply, expected):
    (answer,) = ask(endpoint, lambda _: reply, PLAIN)
    assert Answer(answer.text, answer.unanswered, answer.cut_off) == expected


def test_a_response_that_failed_is_asked_again(endpoint):
    replies = iter([response("Ha", status="failed", error={"code": "server_error"}), "Hello."])
    (answer,) = ask(endpoint, lambda _: next(replies), PLAIN)
    assert (answer.text, answer.retries) == ("Hello.", 1)


def reasoning_model(call):
    if not call.is_for_a_response:
        return USE_RESPONSES if "tools" in call.body else "Chat."
    if refused := next((name for name in ("temperature", "top_p") if name in call.body), None):
        return error(400, f"Unsupported parameter: '{refused}'.", param=refused)
    return strictly("Response.")(call)


def test_a_model_that_needs_it_for_tools_gets_it_with_no_option(endpoint):
    effort = ',extra_body={"reasoning_effort": "high"}'
    answers = ask(endpoint, reasoning_model, ASKED, PLAIN, ASKED, keys=effort)
    assert [answer.text for answer in answers] == ["Response.", "Chat.", "Response."]
    assert answers[2].dropped == ("temperature", "top_p")
    assert [call.is_for_a_response for call in endpoint.calls] == [0, 1, 1, 1, 0, 1]
    assert endpoint.calls[-1].body["reasoning"] == {"effort": "high"}


def test_a_model_that_has_no_chat_completions_gets_it_too(endpoint):
    only = error(
        404, "This model is only supported in v1/responses and not in v1/chat/completions."
    )
    (answer,) = ask(endpoint, lambda c: "Hi." if c.is_for_a_response else only, PLAIN, keys="")
    assert answer.text == "Hi."


def test_api_chat_stops_with_the_servers_words(endpoint):
    (stop,) = ask(endpoint, reasoning_model, ASKED, keys=",api=chat")
    assert isinstance(stop, InputError)
    assert "use /v1/responses" in str(stop)


def test_one_model_on_both_apis_is_two_models():
    specs = [parse_model(f"openai:m{key}") for key in ("", ",api=responses")]
    assert labels_for(specs) == ["m", "m (responses)"]
    assert len({resolve(spec, "m").identity for spec in specs}) == 2
