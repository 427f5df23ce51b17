import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.questions import read_questions
from raydist.report.export import encoded, frame_of

CHOICES = ["red", "green, mostly", "blue"]
BY_LETTER = dict(zip("ABC", CHOICES, strict=True))


def read(folder, content, name="questions.csv", gold_as=None):
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    (folder / name).write_text(text)
    return read_questions(folder / name, Reading(), gold_as)


def both(key, choices, gold_key, golds):
    texts = zip(["Sky?", "Blood?"], golds, strict=True)
    return [{"question": text, key: choices, gold_key: gold} for text, gold in texts]


@pytest.mark.parametrize(
    "content",
    [
        'Sky?,red,"green, mostly",blue,C\nBlood?,red,"green, mostly",blue,A\n',
        "Question;A;B;C;Answer\nSky?;red;green, mostly;blue;c\nBlood?;red;green, mostly;blue;(a)\n",
        f'prompt,options,gold\nSky?,"{CHOICES}",blue\nBlood?,"{CHOICES}",Red\n',
        "query\tchoices\tlabel\n"
        "Sky?\tred|green, mostly|blue\t3\nBlood?\tred|green, mostly|blue\t1\n",
        both("choices", CHOICES, "gold", [2, 0]),
        both("options", BY_LETTER, "answer_idx", "CA"),
        both("options", [f"{k}) {v}" for k, v in BY_LETTER.items()], "correct", "CA"),
        both("choices", {"text": CHOICES, "label": ["1", "2", "3"]}, "answerKey", "31"),
    ],
)
def test_multiple_choice_as_benchmarks_keep_it(tmp_path, content):
    found = [(q.id, q.text, list(q.choices), q.gold) for q in read(tmp_path, content)[0]]
    assert found == [("1", "Sky?", CHOICES, "C"), ("2", "Blood?", CHOICES, "A")]


def test_a_gold_that_could_count_from_0_or_1_is_not_guessed(tmp_path):
    content = both("choices", CHOICES, "gold", [2, 1])
    with pytest.raises(InputError, match="--gold-as from0 or --gold-as from1"):
        read(tmp_path, content)
    assert [q.gold for q in read(tmp_path, content, gold_as="from1")[0]] == ["B", "A"]


def test_worked_solutions_conversations_and_lines(tmp_path):
    records = [
        {"question": "2+2?", "answer": "It is <<2+2=4>>4\n#### 4", "category": "sums"},
        {"question": ["Hello", "Again"]},
        {"question": [{"role": "system", "content": "Be kind"}, {"role": "user", "content": "Hi"}]},
    ]
    (sums, turns, chat), notes = read(tmp_path, records)
    assert (sums.gold, sums.topic, turns.text, turns.gold, chat.text) == (
        "4",
        "sums",
        "Hello",
        None,
        "Hi",
    )
    assert "first turn" in notes[0]
    lines, notes = read(tmp_path, "One, or two?\n\nThree?\nThree?\n", "q.txt")
    assert [q.text for q in lines] == ["One, or two?", "Three?"]
    assert "line 4" in notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (both("choices", CHOICES, "gold", "CF"), "line 2: the gold 'F'"),
        ("id,question\n1,One?\n1,Two?\n", "line 3: the id '1' is taken"),
        ("question,answer\nOne?,1\nOne?,2\n", "line 3: an earlier question"),
        ("title,body\nOne,Two\n", "--column question="),
    ],
)
def test_a_wrong_file_names_the_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


CHAT = [{"role": "system", "content": "Be kind"}, {"role": "user", "content": "Why, then?"}]
PARTS = [{"role": "user", "content": [{"type": "text", "text": "Why, then?"}]}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("prompts", "# ours\nWhy, then?\n\n"),
        ("q.txt", "Prompt\nWhy, then?"),
        ("q.txt", 'topic,prompt\nx,"Why, then?"'),
        ("q.json", '["Why, then?"]'),
        ("q.yaml", "prompts:\n- Why, then?"),
        ("q.yml", "- prompt: Why, then?\n  topic: x"),
        ("q.jsonl", '"Why, then?"\n'),
        ("q.jsonl", json.dumps({"messages": CHAT})),
        ("q.jsonl", json.dumps({"messages": PARTS})),
        ("q.jsonl", f"{json.dumps(CHAT)}\n{json.dumps(CHAT)}"),
        ("q.json", json.dumps([{"conversations": [{"from": "human", "value": "Why, then?"}]}])),
    ],
)
def test_prompts_as_people_keep_them(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert [q.text for q in read_questions(tmp_path / name, Reading())[0]] == ["Why, then?"]


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs", "Cc"])).map("=Q {}?".format), min_size=1
    )
)
def test_written_questions_read_back(tmp_path_factory, texts):
    texts = list(dict.fromkeys(unicodedata.normalize("NFC", f"{text}\n+1") for text in texts))
    for format in ("csv", "jsonl", "parquet"):
        path = tmp_path_factory.mktemp("q") / f"q.{format}"
        path.write_bytes(
            encoded(frame_of("id question", ((f"q{n}", t) for n, t in enumerate(texts))), format)
        )
        assert [q.text for q in read_questions(path, Reading())[0]] == texts


@pytest.mark.parametrize(("other", "gold"), [(["Paris", "Lutetia"], None), ([1, 2], "[]")])
def test_an_empty_list_is_no_gold_unless_lists_are_the_answers(other, gold, tmp_path):
    rows = [{"question": "First?", "gold": other}, {"question": "Second?", "gold": []}]
    (file := tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    first, second = read_questions(file, Reading())[0]
    assert (first.gold, second.gold) == (json.dumps(other), gold)
