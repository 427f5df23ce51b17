import json

import pytest

from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.questions import read_questions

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
