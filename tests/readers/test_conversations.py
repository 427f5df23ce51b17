import json

import polars as pl
import pytest

from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.questions import read_questions
from tests.support.chats import AGENT, IMAGE, WEATHER, assistant, system, user, write_lines

FORMAT = {"type": "json_schema", "json_schema": {"name": "x", "schema": {"maxItems": 2.5}}}
RECORD = {"messages": [*AGENT, assistant("Yes.")], "tools": [WEATHER], "response_format": FORMAT}


def read(folder, records):
    return read_questions(write_lines(folder / "q.jsonl", records), Reading())


def sent(question):
    return [message.to_dict() for message in question.messages]


@pytest.mark.parametrize("form", ["jsonl", "json", "csv", "parquet", "batch", "request"])
def test_a_conversation_is_read_whole_but_for_its_last_answer(tmp_path, form):
    path, cells = tmp_path / "q", {name: json.dumps(value) for name, value in RECORD.items()}
    {
        "jsonl": lambda: write_lines(path, [RECORD]),
        "json": lambda: path.write_text(json.dumps({"about": [{"by": "us"}], "data": [RECORD]})),
        "csv": lambda: pl.DataFrame([cells]).write_csv(path),
        "parquet": lambda: pl.DataFrame([RECORD]).write_parquet(path),
        "batch": lambda: write_lines(path, [{"custom_id": "a", "body": RECORD}]),
        "request": lambda: write_lines(path, [{"request": RECORD, "response": "Yes."}]),
    }[form]()
    (question,), notes = read_questions(path, Reading())
    assert (sent(question), question.text, notes) == (AGENT, "Rain in Oslo?", [])
    assert json.loads(question.options) == {"tools": [WEATHER], "response_format": FORMAT}


def test_conversations_that_share_a_turn_stay_apart(tmp_path):
    chats = [
        {"messages": [user("Hi"), assistant("Hello"), user("One?")]},
        {"messages": [user("Hi"), assistant("Hello"), user("Two?")]},
        {"messages": [system("A word."), user("One?")]},
        {"messages": [system("A poem."), user("One?")]},
        {"messages": [user("One?")], "tools": [WEATHER]},
        {"messages": [user("One?"), assistant("1")]},
        {"messages": [user(" One? "), assistant("It is 1.")]},
        {"messages": [system("Cheer up."), assistant("You're great!")]},
        {"messages": []},
    ]
    questions, notes = read(tmp_path, chats)
    assert [q.is_plain for q in questions] == [False] * 5 + [True]
    assert ("lines 8, 9" in notes[0], "line 7" in notes[1]) == (True, True)


def test_other_makers_forms_become_openais(tmp_path):
    bare = {"name": "weather", "input_schema": WEATHER["function"]["parameters"]}
    used = {"type": "tool_use", "id": "c1", "name": "weather", "input": {"days": 2}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": '{"rain": "heavy"}'}
    anthropic = {
        "system": "You forecast.",
        "messages": [*AGENT[1:4], assistant([used]), user([result])],
    }
    (question,), _ = read(tmp_path, [anthropic | {"tools": [bare]}])
    assert (sent(question), question.option("tools")) == (AGENT, [WEATHER])

    turns = [("human", "Rain?"), ("function_call", '{"name": "weather", "arguments": {}}')]
    turns += [("observation", "No"), ("gpt", "No rain.")]
    (question,), _ = read(
        tmp_path, [{"conversations": [{"from": f, "value": v} for f, v in turns]}]
    )
    _, called, returned = sent(question)
    assert called["tool_calls"][0]["id"] == returned["tool_call_id"]

    alpaca = {"instruction": "Why?", "system": "Be brief.", "history": [["Hi", "Hello"]]}
    (question,), _ = read(tmp_path, [alpaca])
    assert sent(question) == [system("Be brief."), user("Hi"), assistant("Hello"), user("Why?")]


@pytest.mark.parametrize(
    "record",
    [
        {"conversation": [user("Hi"), assistant("Hello")], "question": "Why?"},
        {"messages": [user("Hi"), assistant("Hello"), user("Why?")], "prompt": "Hi"},
        {"history": ["Hi", "Hello"], "question": "Why?"},
        {"history": [{"assistant": "Hello", "user": "Hi"}], "messages": [user("Why?")]},
    ],
)
def test_a_question_beside_its_earlier_turns(tmp_path, record):
    (question,), _ = read(tmp_path, [record])
    assert sent(question) == [user("Hi"), assistant("Hello"), user("Why?")]


def test_an_image_stays_in_its_message(tmp_path):
    message = user([{"type": "text", "text": "What is it?"}, IMAGE])
    (question,), _ = read(tmp_path, [{"messages": [message]}])
    assert (sent(question), question.messages[0].attachments) == ([message], ["image"])
    source = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    other = user([message["content"][0], {"type": "image", "source": source}])
    record = {"messages": [other], "tools": [WEATHER], "tool_choice": {"type": "any"}}
    (question,), _ = read(tmp_path, [record])
    assert (sent(question), question.option("tool_choice")) == ([message], "required")


def test_a_column_of_other_tools_is_named_and_not_sent(tmp_path):
    (question,), (note,) = read(tmp_path, [{"question": "How?", "tools": "a hammer"}])
    assert (question.is_plain, "not sent" in note) == (True, True)


@pytest.mark.parametrize(
    "document",
    [
        {
            "name": "x",
            "sources": [{"name": "desk"}],
            "data": [{"question": "A?"}, {"question": "B?"}],
        },
        {"name": "x", "tags": ["y"], "questions": ["A?", "B?"]},
        {"questions": ["A?", "B?"], "topic": ["x", "y"]},
    ],
)
def test_a_list_beside_metadata(tmp_path, document):
    assert [q.text for q in read(tmp_path, [document])[0]] == ["A?", "B?"]


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ({"messages": [{"role": "narrator", "content": "Hi"}]}, "line 2: the role 'narrator'"),
        ({"messages": [{"speaker": "user"}]}, "line 2: its messages"),
        ({"messages": [user("Hi")], "tools": '[{"name": '}, "line 2: its tools"),
        ({"messages": [user("Hi")], "tools": [{"type": "function"}]}, "line 2: one of its tools"),
        (
            {"messages": [user("Hi"), assistant(None, tool_calls=[{}, 1])]},
            "line 2: one of its tool",
        ),
    ],
)
def test_a_broken_conversation_names_its_line(tmp_path, broken, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, [RECORD, broken, RECORD])


def test_a_line_that_was_cut_short_is_the_one_named(tmp_path):
    whole = json.dumps({"messages": [user("Hi")]})
    for end in range(8, len(whole)):
        (tmp_path / "q.jsonl").write_text(f"{whole}\n{whole[:end]}\n{whole}\n{whole}\n")
        with pytest.raises(InputError, match="line 2:"):
            read_questions(tmp_path / "q.jsonl", Reading())
