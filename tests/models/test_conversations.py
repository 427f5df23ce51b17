"""A conversation's way into each engine, and a tool call's way back."""

import asyncio
import json

import pytest
import torch

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.models.request import Request, Sampling
from raydist.models.tokens import Tokens
from raydist.models.written_calls import written_calls
from raydist.readers.chat import conversation
from tests.models.test_openai import use
from tests.support.chats import AGENT, IMAGE, WEATHER, call, user
from tests.support.endpoint import completion, error
from tests.support.tiny import engine_for, save_tiny, tiny_network, tiny_tokenizer

JSON = {"response_format": {"type": "json_object"}}
ASKED, _ = conversation(AGENT, {"tools": [WEATHER], "tool_choice": "required"} | JSON)
PICTURE, _ = conversation([user([IMAGE])], {})
TURNS = "{% for m in messages %}<{{ m.role }}>{{ m.content }}"
WITH_TOOLS = (
    "{% for t in tools or [] %}{{ t.function.name }};{% endfor %}"
    + TURNS
    + "{% for c in m.tool_calls or [] %}{{ c.function.name }}:{{ c.function.arguments.days }}"
    "{% endfor %}{% endfor %}<assistant>"
)
STRICT = (
    "{% for m in messages %}{% if m.role != ['user', 'assistant'][loop.index0 % 2] %}"
    "{{ raise_exception('Roles must alternate') }}{% endif %}"
    "<{{ m.role }}>{{ m.content }}{% endfor %}"
)


def ask(endpoint, model, *questions):
    endpoint.models["m"] = model

    async def in_turn(engine):
        return [(await engine.generate([Request(question, 0)]))[0] for question in questions]

    return use(endpoint.spec("m"), in_turn)


def test_an_api_gets_all_of_it_and_its_calls_are_an_answer(endpoint):
    broken = call("weather") | {"function": {"name": "weather", "arguments": '{"days": '}}
    reply = completion("<think>Hm</think>Wait.", tool_calls=[call("weather", days=1), broken])
    (answer,) = ask(endpoint, lambda _: reply, ASKED)
    body = endpoint.calls[0].body
    assert body == body | {"messages": AGENT, "tools": [WEATHER], "tool_choice": "required"} | JSON
    assert (answer.prose, answer.unanswered, answer.not_taken) == ("Wait.", None, ())
    assert [c["arguments"] for c in answer.tool_calls] == [{"days": 1}, '{"days": ']


@pytest.mark.parametrize(
    ("refusal", "part"),
    [
        (error(400, "Unsupported value", param="response_format"), "response_format"),
        (error(400, "Function calling is not enabled for models/gemma"), "tools"),
        (error(400, "This response_format type is unavailable now"), "response_format"),
        (error(500, "tools param requires --jinja flag"), "tools"),
        (error(400, '"auto" tool choice requires --tool-call-parser to be set'), "tools"),
        (error(404, "No endpoints found that support tool use."), "tools"),
        (error(400, "gemma does not support tools"), "tools"),
    ],
)
def test_an_api_is_never_asked_without_the_tools_or_the_format(endpoint, refusal, part):
    (stop,) = ask(endpoint, lambda call: refusal if "tools" in call.body else "Yes.", ASKED)
    assert isinstance(stop, InputError)
    assert f"refuses the {part} of" in str(stop)
    assert refusal.body["error"]["message"].rstrip(".") in str(stop)
    assert len(endpoint.calls) == 1


def test_a_picture_that_an_api_refuses_leaves_a_blank(endpoint):
    refusal = error(400, "image_url is only supported by certain models.")
    (picture,) = ask(endpoint, lambda _: refusal, PICTURE)
    assert (picture.unanswered, picture.not_taken) == ("unsupported", ("image",))


def test_an_error_about_one_reply_takes_the_tools_from_no_other(endpoint):
    errors = iter(
        ["called 'x', which is not in request.tools", None, "unknown name in tools", None]
    )

    def stray(call):
        said = next(errors) if "tools" in call.body else None
        return error(400, said) if said else "Yes."

    answers = ask(endpoint, stray, *[ASKED] * 4)
    assert [(a.unanswered, a.not_taken) for a in answers] == [("rejected", ()), (None, ())] * 2


@pytest.mark.parametrize(
    ("template", "text", "lacking"),
    [
        (
            WITH_TOOLS,
            "weather;<system>Mine.<user>Hi<assistant>Hello!\n<user>Rain in Oslo?<assistant>"
            'weather:2<tool>{"rain": "heavy"}<assistant>',
            (),
        ),
        (
            TURNS + "{% endfor %}",
            "<system>Mine.<user>Hi<assistant>Hello!\n<user>Rain in Oslo?<assistant>"
            'weather({"days": 2})<user>{"rain": "heavy"}',
            ("tools",),
        ),
        (
            STRICT,
            "<user>Mine.\n\nHi<assistant>Hello!\n<user>Rain in Oslo?<assistant>"
            'weather({"days": 2})<user>{"rain": "heavy"}',
            ("tools",),
        ),
        (
            None,
            "Mine.\n\nQuestion: Hi\nAnswer: Hello!\n\nQuestion: Rain in Oslo?\n"
            'Answer: weather({"days": 2})\nQuestion: {"rain": "heavy"}\nAnswer:',
            ("tools",),
        ),
    ],
)
def test_every_turn_reaches_a_local_model_whatever_its_template(template, text, lacking):
    prompt = Tokens(tiny_tokenizer(template)).prompt(Request(ASKED, 0, system="Mine."))
    assert prompt[:2] == (text, (*lacking, "tool_choice", "response_format"))


@pytest.mark.parametrize(
    "text",
    [
        'So.\n<tool_call>\n{"name": "weather", "arguments": {"days": 2}}\n</tool_call>',
        'So.<|python_tag|>{"name": "weather", "parameters": {"days": 2}}',
        'So.[TOOL_CALLS][{"name": "weather", "arguments": {"days": 2}, "id": "x"}]',
        'So.[TOOL_CALLS]weather[ARGS]{"days": 2}',
        'So.weather{"days": 2}',
        'So. <function=weather>{"days": 2}</function>',
        "So.<tool_call>\n<function=weather>\n<parameter=days>\n2\n</parameter>\n</function></tool_call>",
        "[weather(days=2)]",
    ],
)
def test_each_familys_spelling_of_a_call(text):
    said, calls = written_calls(text, ["weather"])
    assert said == ("So." if text.startswith("So") else "")
    assert [(each.name, json.loads(each.arguments)) for each in calls] == [("weather", {"days": 2})]


@pytest.mark.parametrize("text", ['{"name": "Ada", "age": 3}', "[1, 2]", "The weather {is} fine."])
def test_other_text_is_no_call(text):
    assert written_calls(text, ["weather"]) == (text, [])


@pytest.mark.model
def test_a_local_model_that_was_taught_to_call_a_tool(tmp_path):
    question, _ = conversation([user("Rain?")], {"tools": [WEATHER]})
    request, tokenizer = Request(question, 0, Sampling(0, 1, 60)), tiny_tokenizer(WITH_TOOLS)
    taught = Tokens(tokenizer).render(request) + '<c>{"name":"weather","arguments":{"n":2}}</c></s>'
    ids, network = torch.tensor([Tokens(tokenizer).encode(taught)]), tiny_network()
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(60):
        optimiser.zero_grad()
        network(ids, labels=ids).loss.backward()
        optimiser.step()
    folder = save_tiny(tmp_path, network, WITH_TOOLS)
    requests = [request, Request(PICTURE, 0), Request(Question("Rain?"), 0, Sampling(0, 1, 4))]
    called, picture, plain = asyncio.run(engine_for(folder).generate(requests))
    assert (called.tool_calls, called.not_taken) == (
        [{"name": "weather", "arguments": {"n": 2}}],
        (),
    )
    assert (picture.unanswered, picture.not_taken, plain.calls) == ("unsupported", ("image",), 0)
    assert "<c>" in called.prose

    calls = {"open": "<c>", "close": "</c>", "repeats": True, "content": "json"}
    tokenizer.response_template = {"start_anchor": "<assistant>", "fields": {"tool_calls": calls}}
    tokenizer.save_pretrained(folder)
    (parsed,) = asyncio.run(engine_for(folder).generate([request]))
    assert (parsed.tool_calls, parsed.prose) == (called.tool_calls, "")
