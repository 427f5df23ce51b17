"""One model-written conversation in each vendor's form."""

import json

import pytest

from raydist.readers.chat import conversation
from raydist.readers.layout import Reading
from raydist.readers.logs import read_log
from raydist.readers.replies import RecordError, answer_in
from tests.support.chats import IMAGE, assistant, call, tool, user, write_lines

DAYS = {"days": 2}
OPENAI = [
    user("Rain?"),
    assistant("Wait.", tool_calls=[call("weather", **DAYS)]),
    tool("Wet", tool_call_id="c1"),
    assistant("Yes."),
]
USED = {"type": "tool_use", "id": "c1", "name": "weather", "input": DAYS}
LANGCHAIN = [
    {"type": "human", "content": "Rain?", "additional_kwargs": {}},
    {
        "type": "ai",
        "content": [{"type": "text", "text": "Wait."}, USED],
        "tool_calls": [{"name": "weather", "args": DAYS, "id": "c1", "type": "tool_call"}],
    },
    {"type": "tool", "content": "Wet", "tool_call_id": "c1"},
    {"type": "ai", "content": "Yes.", "tool_calls": []},
]


def parts(role, *given):
    return {"role": role, "parts": list(given)}


def text(said):
    return {"type": "text", "content": said}


FORMS = {
    "responses": [
        {"type": "message", **user([{"type": "input_text", "text": "Rain?"}])},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "message", **assistant([{"type": "output_text", "text": "Wait."}])},
        {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": '{"days": 2}'},
        {"type": "function_call_output", "call_id": "c1", "output": "Wet"},
        {"type": "message", **assistant([{"type": "output_text", "text": "Yes."}])},
    ],
    "opentelemetry": [
        parts("user", text("Rain?")),
        parts(
            "assistant",
            {"type": "reasoning", "content": "Hm."},
            text("Wait."),
            {"type": "tool_call", "id": "c1", "name": "weather", "arguments": DAYS},
        ),
        parts("tool", {"type": "tool_call_response", "id": "c1", "response": "Wet"}),
        parts("assistant", text("Yes.")),
    ],
    "gemini": [
        parts("user", {"text": "Rain?", "function_call": None}),
        parts(
            "model",
            {"text": "Hm.", "thought": True},
            {"text": "Wait."},
            {"functionCall": {"id": "c1", "name": "weather", "args": DAYS}},
        ),
        parts("user", {"functionResponse": {"id": "c1", "name": "weather", "response": "Wet"}}),
        parts("model", {"text": "Yes."}),
    ],
    "bedrock": [
        user([{"text": "Rain?"}]),
        assistant(
            [{"text": "Wait."}, {"toolUse": {"toolUseId": "c1", "name": "weather", "input": DAYS}}]
        ),
        user([{"toolResult": {"toolUseId": "c1", "content": [{"text": "Wet"}]}}]),
        assistant([{"text": "Yes."}]),
    ],
    "langchain": LANGCHAIN,
    "langchain's stored": [{"type": m["type"], "data": m} for m in LANGCHAIN],
    "langchain's serialized": [
        {"lc": 1, "type": "constructor", "id": ["langchain", f"{name}Message"], "kwargs": message}
        for name, message in zip(["Human", "AI", "Tool", "AI"], LANGCHAIN, strict=True)
    ],
    "openinference": [
        {"message.role": "user", "message.content": "Rain?"},
        {
            "message.role": "assistant",
            "message.contents": [{"message_content.type": "text", "message_content.text": "Wait."}],
            "message.tool_calls": [
                {
                    "tool_call.id": "c1",
                    "tool_call.function.name": "weather",
                    "tool_call.function.arguments": '{"days": 2}',
                }
            ],
        },
        {"message": tool("Wet", tool_call_id="c1")},
        {"message": assistant("Yes.")},
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_one_question_and_one_answer(tmp_path, form):
    question, answer = conversation(FORMS[form], {})
    assert [message.to_dict() for message in question.messages] == OPENAI[:-1]
    assert answer.text == answer_in(FORMS[form][-1]).text == "Yes."
    both = answer_in(json.dumps(FORMS[form][1:]))
    if form not in ("gemini", "bedrock"):  # Their tools' results are the user's turns.
        assert (both.prose, both.calls) == ("Wait.\n\nYes.", 1)
    path = write_lines(tmp_path / "chats.jsonl", [{"messages": FORMS[form], "model": "m"}] * 2)
    entry, _ = read_log(str(path), Reading()).entries
    assert (entry.question.messages, entry.answer) == (question.messages, answer)


@pytest.mark.parametrize(
    "part",
    [
        {"type": "input_image", "image_url": IMAGE["image_url"]["url"]},
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": "AAAA"},
        {"inlineData": {"mimeType": "image/png", "data": "AAAA"}},
    ],
)
def test_an_image_in_any_form(part):
    assert conversation([parts("user", part)], {})[0].messages[0].to_dict() == user([IMAGE])


def test_a_tool_that_the_provider_ran_is_a_call_of_the_reply():
    used = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "x"}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [{"type": "page"}]}
    turns = [user("Rain?"), assistant([used, found, {"type": "text", "text": "Yes."}])]
    question, answer = conversation(turns, {})
    assert (question.is_plain, answer.prose, answer.calls) == (True, "Yes.", 1)
    _, _, result, _ = conversation([*turns, user("Sure?")], {})[0].messages
    assert result.to_dict() == tool('[{"type": "page"}]', tool_call_id="s1")


@pytest.mark.parametrize(
    "data",
    [
        [{"role": "assistant", "name": "Ann"}],
        [{"type": "person", "name": "Ann"}],
        {"type": "phone_call", "id": "a_1", "status": "done"},
        {"output": ["a"], "id": 1},
        [{"text": "Oslo", "label": "place"}],
    ],
)
def test_a_models_own_json_stays_text(data):
    assert answer_in(json.dumps(data)).text == json.dumps(data)
    assert conversation([user("List."), assistant(data)], {})[1].text == json.dumps(data)


@pytest.mark.parametrize(
    ("reply", "counts"),
    [
        (
            {
                "type": "message",
                **assistant("It"),
                "model": "m-1",
                "stop_reason": "max_tokens",
                "usage": {"input_tokens": 2, "cache_read_input_tokens": 7, "output_tokens": 5},
            },
            (9, 5, 0),
        ),
        (
            {
                "candidates": [
                    {"content": parts("model", {"text": "It"}), "finishReason": "MAX_TOKENS"}
                ],
                "modelVersion": "m-1",
                "usageMetadata": {
                    "promptTokenCount": 9,
                    "candidatesTokenCount": 2,
                    "thoughtsTokenCount": 3,
                },
            },
            (9, 5, 3),
        ),
        (
            {
                "type": "ai",
                "content": "It",
                "response_metadata": {"finish_reason": "length", "model_name": "m-1"},
                "usage_metadata": {"input_tokens": 9, "output_tokens": 5},
            },
            (9, 5, 0),
        ),
        (
            {
                "object": "response",
                "model": "m-1",
                "output": [{"type": "message", **assistant("It")}],
                "incomplete_details": {"reason": "max_output_tokens"},
                "usage": {"input_tokens": 9, "output_tokens": 5},
            },
            (9, 5, 0),
        ),
    ],
)
def test_a_whole_reply_in_a_cell(reply, counts):
    answer = answer_in(json.dumps(reply))
    assert (answer.text, answer.cut_off, answer.version) == ("It", True, "m-1")
    assert (answer.prompt_tokens, answer.tokens, answer.reasoning_tokens) == counts


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        (parts("user", {"type": "hologram"}), "has the unknown type 'hologram'"),
        (parts("user", {"executableCode": {}}), "has the keys executableCode"),
        (assistant([{"type": "tool_request"}]), "has the unknown type 'tool_request'"),
        ({"type": "program", "id": "p_1"}, "no role, and the unknown type 'program'"),
        ({"speaker": "user"}, "but have the keys speaker"),
    ],
)
def test_a_form_that_is_not_understood_is_named(turn, message):
    with pytest.raises(RecordError, match=message):
        conversation([user("Hi"), turn], {})
