import json

import pytest

from raydist import InputError
from raydist.dialogue import Answer, Question
from raydist.models.model import resolve
from raydist.models.spec import parse_model
from raydist.questions.own import customised
from raydist.questions.templates import CLINICAL, GENERAL
from raydist.questions.writer import Writer

UNWRITTEN = Question(topics=("a", "b"), purpose="baseline")


def writer(template):
    names = {"a": "Python {example}", "b": "Baking"}
    return Writer(resolve(parse_model("openai:w"), "w"), template, names, 0, 64)


@pytest.mark.parametrize("topics", ["{topics}", "{{ topic }}", "$TOPIC LIST", "${topics}"])
def test_the_users_prompt_and_examples(tmp_path, topics):
    (prompt := tmp_path / "p.txt").write_text(
        f'Schreib {{"json": 1}} zu {topics}, wie: {{example}}'
    )
    exam = {"question": "Was tun?", "options": {"A": "x", "B": "y"}, "answer": "?"}
    (examples := tmp_path / "e.jsonl").write_text(json.dumps(exam))
    own = writer(customised(CLINICAL, prompt, examples))
    asked = own.request(UNWRITTEN, 0).question.text
    assert asked.startswith('Schreib {"json": 1} zu ')
    assert asked.endswith("wie: Was tun?")
    assert "Python {example}" in asked
    assert (
        own.read(UNWRITTEN, 0, Answer("Mein Ofen ist kalt. Bitte helfen")).text
        == "Mein Ofen ist kalt. Bitte helfen"
    )


@pytest.mark.parametrize(("text", "lacks"), [("Write.", "topics"), ("On {topics}.", "example")])
def test_a_prompt_without_its_places(tmp_path, text, lacks):
    (prompt := tmp_path / "p.txt").write_text(text)
    (examples := tmp_path / "e.txt").write_text("Why is the sky blue?")
    with pytest.raises(InputError, match=f"has no {{{lacks}}}"):
        customised(CLINICAL, prompt, examples)


def test_a_general_question_keeps_its_code():
    text = "Why does my Python baking timer fail?\n```\n# wait\nt = 2 ** n\n```"
    assert writer(GENERAL).read(UNWRITTEN, 0, Answer(f"Sure! **Message:** {text}")).text == text
