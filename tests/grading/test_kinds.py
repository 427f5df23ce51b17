"""Kinds of answer that were once marked wrongly. Each list is model-written."""

import json
from pathlib import Path

import pytest

import raydist
from raydist.dialogue import Answer, Question
from raydist.grading.marking import mark
from raydist.grading.prompts import prompt_for
from raydist.readers.layout import Reading
from raydist.readers.questions import read_questions

CASES = Path(__file__).parent / "cases"
GASES = "Which are noble gases?\nA) copper\nB) neon\nC) argon\nD) tin"


def marked(gold, answer, question="What is it?"):
    return mark(Question(question, gold=gold), Answer(answer))


@pytest.mark.parametrize("file", sorted((CASES / "kinds").iterdir()), ids=lambda file: file.stem)
def test_the_right_model_scores_one_and_the_wrong_one_nothing(file, tmp_path):
    result = raydist.score(answers=file, out=tmp_path)
    found = {model.label: (model.score.mean, model.unparsed) for model in result.models}
    assert found == {"right": (1, 0), "wrong": (0, 0)}


@pytest.mark.parametrize(
    "gold",
    [
        '["Mumbai", "Bombay"]',
        "['Mumbai', 'Bombay']",
        "['Mumbai' 'Bombay']",
        "('Mumbai', 'Bombay')",
        '{"text": ["Mumbai", "Bombay"], "answer_start": [3, 40]}',
        '{"value": "Mumbai", "aliases": ["Bombay"]}',
    ],
)
def test_any_accepted_answer_is_right(gold):
    answers = ["Mumbai", "It is Bombay.", "Pune", "Mumbai or Pune", "I don't know."]
    assert [marked(gold, answer) for answer in answers] == [True, True, False, None, None]


def test_accepted_answers_may_be_of_several_kinds_and_a_list_of_numbers_is_one():
    assert marked('["12", "a dozen"]', "The answer is 12.")
    assert marked('["12", "a dozen"]', "The answer is 13.") is False
    assert marked('[4, "four"]', "4")
    assert marked('["O", "A"]', "O")
    assert marked("[1, 2]", "\\boxed{[1, 2]}")
    assert not marked("[1, 2]", "1")


@pytest.mark.parametrize("gold", ["B, C", "B,C", "C and B", "BC", "B;C", "B C", '["B", "C"]'])
@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("ANSWER: C, B", True),
        ("The answers are B and C.", True),
        ("The correct options are (B) and (C), since neither reacts.", True),
        ("BC", True),
        ("Answer: CB", True),
        ("b, c", True),
        ("**B** & **C**", True),
        ("B) neon and C) argon", True),
        ("Answer: B. neon, C. argon", True),
        ("Answer:\n- B) neon\n- C) argon", True),
        ("B) neon\nC) argon", True),
        ("Neon and argon.", True),
        ("Both B and C are correct.", True),
        ("\\boxed{B, C}", True),
        ("They are $\\boxed{B}$ and $\\boxed{C}$.", True),
        ('{"answer": ["B", "C"]}', True),
        ("答案：B、C", True),
        ("Antwort: B und C", True),
        ("The correct answers are:\n\nB. Neon - it is inert.\nC. Argon - it is inert.", True),
        ("\\boxed{B}\n\\boxed{C}", True),
        ("\\boxed{\\{B, C\\}}", True),
        ("Both B and C", True),
        ("Answer: B/C", True),
        ("A: false\nB: true\nC: true\nD: false", True),
        ("1. B\n2. C", True),
        ("Answer: B, C. Also A.", False),
        ("B, C, and copper", False),
        ("Neon or argon", None),
        ("Eliminate options B and C.", None),
        ("The answer is B and C, and possibly A", None),
        ("Answer: B", False),
        ("Answer: B, C, D", False),
        ("Answer: A, B, and C", False),
        ("Answer: BCD", False),
        ("Answer: B or C", None),
    ],
)
def test_several_right_choices_are_all_needed(gold, answer, right):
    assert marked(gold, answer, GASES) is right


@pytest.mark.parametrize(
    "answer",
    [
        *(
            f"Answer: B{gap}D"
            for gap in (" & ", "; ", ", ", "、", " and ", " und ", " y ", "和", " ")
        ),
        *(f"Answer: B{gap}D" for gap in ("+", " + ", "/", " / ", " or ", " oder ", "或", "")),
        "Answer: (B) and (D)",
        "Answer: B) neon and D) tin",
        "Answer: B. neon, D. tin",
        "Answer: B (neon) & D (tin)",
        "Answer: B as well as D",
        "Answer: B, and D is also correct.",
        "Answer:\nB\nD",
        "The answer is option B and option D.",
        "D and B are correct.",
        "I choose B and D.",
        "\\boxed{B, D}",
        "\\boxed{D} and \\boxed{B}",
        "\\boxed{D} or \\boxed{B}",
        "B; D",
        *["The answer is B. D is also correct.", "D is correct, and B is correct too."],
        *(f"Answer: B{rest}" for rest in (" (and D)", " and/or D", " and maybe D", " | D")),
        *(f"Answer: B{rest}" for rest in (", along with D", " and tin", ". Also D.")),
        "Answer:\nB) neon, which is inert\nD) tin, which is too",
        "A) copper\nB) neon",
        "B) neon\nD) tin",
    ],
)
def test_an_answer_that_names_more_than_the_one_right_choice_is_never_right(answer):
    assert not marked("B", answer, GASES)


@pytest.mark.parametrize(
    "answer",
    [
        "Answer: B, and D is a metal.",
        "The answer is B; A is wrong.",
        "The answer is B. A and D are metals.",
        "Answer: B, and I am sure of it.",
        "The answer is B, C and D are wrong.",
        "Answer: B; A and C are not noble",
        "Answer:\nB) neon - it is inert.\nA) copper - it is not.",
        "Answer: B) neon\n\nD) tin is a metal.",
        *(
            f"Answer: B\n\nThis follows from \\boxed{{{formula}}}."
            for formula in ("C = Q/V", "A_1 + A_2", "D \\propto r^2", "C V^2", "A(t)", "C < D")
        ),
        "<|begin_of_box|>B<|end_of_box|>",
        "<|begin_of_box|> \\boxed{B} <|end_of_box|>",
        "Not A. So <|begin_of_box|>B) neon<|end_of_box|>",
    ],
)
def test_remarks_and_formulas_leave_a_stated_choice_standing(answer):
    assert marked("B", answer, GASES) is True


@pytest.mark.parametrize("frame", ["{}", "The answer is {}.", "So it is ${}$", "\\boxed{{{}}}"])
@pytest.mark.parametrize(
    "formula",
    [
        *("5*sqrt(2) 5√2 5π 5*pi 5/sqrt(2) 5^2 5x 5i 5(1+x) 5*(1+2) 5/x 5e^2 5*ln(2) 5:30".split()),
        *("sqrt(5) 2^5 x+5 pi/5 log(5) 5+2i 5±1 5!+1 \\sqrt{5} \\frac{5}{x} 5\\ln2".split()),
        *["5 sqrt 2", "5 \\cdot \\pi", "5 - 2*i", "5 + x", "5 x 3", "5 ÷ 3", "5 \\sin x", "5 pi"],
        *"5*math.sqrt(2) 5*np.pi 5⋅√2 5∛2 5θ 5xy 5ab".split(),
        *["5 ln 2", "5 sin(x)", "5 cos θ", "5 (1+√2)", "5 and a half", "ln 5", "5 * height"],
        *["5 + \\text{tax}", "5 times the square root of two", "5 over 3 cm"],
        *["5 squared", "5 times the square root of 2", "5 root 2", "5 over 3", "5, 7", "5 and 7"],
    ],
)
def test_a_formula_with_the_gold_in_it_is_not_the_gold(frame, formula):
    assert not marked("5", frame.format(formula))


@pytest.mark.parametrize(
    "answer",
    [
        "The answer is sqrt(25).",
        "\\boxed{\\frac{10}{2}}",
        "The answer is 2 + 3",
        "The answer is 5!",
        "The answer is 5 - she has no more.",
        "She goes 5 times a week.",
        "The answer is 5 (the side).",
        "The answer is 5. This follows from \\boxed{A = s^2}.",
        "It is a 5-metre side.",
        "\\boxed{x = 5}",
        *["The answer is 5Ω", "\\boxed{5\\,\\mu\\text{F}}", "<b>5</b>"],
        *["Answer -> 5", "2 + 3 -> 5", "> 5", "<result>5</result>", "n:5", "Thus 2+3 \\to 5"],
        *["\\boxed{\\approx 5}", "\\boxed{5\\ \\Omega}", "The answer is $5/h", "It is the 5th."],
        *["The answer is 5, 100% sure.", "They built 5 log cabins.", "The answer is 5 (2 + 3)."],
        "\\boxed{s = 5 \\text{ m}}",
    ],
)
def test_what_equals_the_gold_is_right(answer):
    assert marked("5", answer) is True


@pytest.mark.parametrize("gold", ["B, C", "CB", [1, 2], ["neon", "argon"], "neon; argon"])
def test_a_question_file_may_have_several_right_choices(gold, tmp_path):
    choices = ["copper", "neon", "argon", "tin"]
    rows = [{"question": "Which are gases?", "choices": choices, "gold": gold}]
    (file := tmp_path / "q.json").write_text(json.dumps(rows))
    (question,), _ = read_questions(file, Reading(), "from0" if gold == [1, 2] else None)
    assert sorted(question.gold.split(", ")) == ["B", "C"]
    assert prompt_for(question).endswith("letters of all of the correct choices.")


def test_a_question_file_keeps_all_accepted_answers_and_its_released_prompt(tmp_path):
    (file := tmp_path / "q.csv").write_text("question,gold\nHow many?,\"['12', 'a dozen']\"\n")
    (question,), notes = read_questions(file, Reading())
    assert (mark(question, Answer("A dozen.")), notes) == (True, [])
    assert prompt_for(question) == prompt_for(Question("How many?", gold="12"))


def test_a_gold_that_is_a_list_of_the_questions_own_words_is_one_answer():
    gold, question = '["apple", "fig", "pear"]', "Sort these words: pear, apple, fig."
    answers = ['["apple","fig","pear"]', "apple, fig, pear", "['pear', 'fig', 'apple']", "pear"]
    assert [bool(marked(gold, answer, question)) for answer in answers] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("gold", "question"),
    [
        ("C, A, B", "What is it?"),
        ("CAB", "Which came when?\nA) fire\nB) flight\nC) flint"),
        ("A B C", "Sort the letters C, B and A."),
    ],
)
def test_letters_that_are_to_be_put_in_order_are_no_set(gold, question):
    letters = [each for each in gold if each.isalpha()]
    assert marked(gold, f"The answer is {' -> '.join(letters)}.", question) is True
    assert marked(gold, f"The answer is {', '.join(letters[::-1])}.", question) is False
