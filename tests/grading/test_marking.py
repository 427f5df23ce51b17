import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raydist
from raydist.dialogue import Answer, Question
from raydist.grading.marking import mark
from raydist.grading.prompts import prompt_for

CASES = Path(__file__).parent / "cases"
GOLDS = ["B", "yes", "12", "5 cm", "1/3", "(1, 2)", "Oslo"]
SCRAPS = [
    *"0129.,/-^{}$%()\n ",
    "\\boxed{",
    "Answer: ",
    "Question: ",
    "e99",
    " or ",
    "no",
    "答案是",
]
CHOICE = Question(
    "Which is a fruit?", choices=("a carrot", "an apple", "a leek", "E. coli"), gold="B"
)


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("B", True),
        ("b)", True),
        ("**B.** an apple", True),
        ("The correct answer is (B).", True),
        ("Answer: b", True),
        ("A carrot is a root, so the answer is B", True),
        ("The answer is A. No, wait: the answer is B.", True),
        ("I would choose option B because it grows on trees.", True),
        ("B. an apple\n\nA. is a root.", True),
        ("An apple.", True),
        ("\\boxed{\\text{B}}", True),
        ("The answer is A because it is orange.", False),
        ("The answer is B. The incorrect answer is A. Another option is C.", True),
        ("Option A is wrong, so B.", True),
        ('{"answer": "B"}', True),
        ("B, because it is sweet", True),
        ("Option B is incorrect.", None),
        ("It is not an apple.", None),
        ("C. a leek", False),
        ("A fruit has seeds.", None),
        ("The answer is A or B.", None),
        ("A. a carrot\nB. an apple\nC. a leek\nD. E. coli", None),
        ("I don't know.", None),
    ],
)
def test_a_choice(answer, right):
    assert mark(CHOICE, Answer(answer)) is right


@pytest.mark.parametrize(
    ("gold", "answer", "right"),
    [
        ("1200", "She has 3 boxes, so she makes $1,200.00.", True),
        ("1,200", "The answer is 1200, over 3 days.", True),
        ("18", "The answer is 9 * 2 = 18.", True),
        ("18", "#### 18\nChecked 2 times", True),
        ("-5", "It falls to −5 degrees", True),
        ("-5", "8-5", None),
        ("0.5", "\\boxed{\\frac{1}{2}}", True),
        ("0", "The answer is 0", True),
        ("18", "18 eggs less 1 is 17", False),
        ("18", "The answer is 180", False),
        ("18", "#### Step 3\nAnswer: she has 16 eggs, sells 9, and makes $18.", True),
        ("70000", "\\$70,\\!000", True),
        ("1000001", "1000000", False),
        ("2", "\\boxed{2\\sqrt{3}}", False),
        ("a*b", "a*b", True),
        ("yes", "Yes, it is.", True),
        ("B", "B. London", True),
        ("18", "Many.", None),
        ("18", "1/0", None),
        ("Paris", "paris.", True),
        ("The Hague", "The answer is: **Hague**", True),
        ("C++", "C", False),
        ("Paris", "Not Paris", False),
        ("Paris", "?", None),
    ],
)
def test_a_number_or_an_exact_answer(gold, answer, right):
    assert mark(Question("?", gold=gold), Answer(answer)) is right


def test_the_prompt_shows_the_choices_and_never_the_gold():
    assert "A. a carrot\nB. an apple" in prompt_for(CHOICE)
    assert "1234" not in prompt_for(Question("How many?", gold="1234"))


@pytest.mark.parametrize("file", sorted(CASES.glob("marking_*.csv")), ids=lambda file: file.stem)
def test_other_spellings_are_right_and_near_misses_are_wrong(file, tmp_path):
    choices = {"questions": file} if "choices" in file.name else {}
    result = raydist.score(answers=file, out=tmp_path, **choices)
    found = {model.label: (model.score.mean, model.unparsed) for model in result.models}
    assert found == {"right": (1, 0), "wrong": (0, 0)}


def test_what_it_is_unsure_of_is_unparsed_and_never_the_opposite():
    rows = [*map(json.loads, (CASES / "more_marking.jsonl").read_text().splitlines())]
    asked = (Question(r["question"], choices=r["choices"], gold=r["gold"]) for r in rows)
    marks = [mark(q, Answer(row["answer"])) for q, row in zip(asked, rows, strict=True)]
    missed = [(m, row) for m, row in zip(marks, rows, strict=True) if m is not row["mark"]]
    assert [row for m, row in missed if m is not None] == []
    assert len(missed) <= 5


def test_working_that_was_cut_off_is_no_answer():
    question, working = Question("How many?", gold="7"), "There are 3 and 4.\nSo 3 + 4 = 7"
    assert mark(question, Answer(working)) is True
    assert mark(question, Answer(working, cut_off=True)) is None
    assert mark(question, Answer("The answer is 7. To see wh", cut_off=True)) is True


def test_mathematics_is_marked_off_the_main_thread_too():
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(mark, Question(gold="(x+1)^2"), Answer("x² + 2x + 1")).result()


@given(st.lists(st.sampled_from(SCRAPS), max_size=12).map("".join), st.sampled_from(GOLDS))
def test_no_text_raises(text, gold):
    assert mark(Question("How many cm?", gold=gold), Answer(text)) in (True, False, None)


@pytest.mark.parametrize(
    ("gold", "is_number"),
    [("1,200", True), (r"\frac{1}{2}", True), ("15%", True), ("12 cm", False), ("2E3", False)],
)
def test_the_prompt_for_a_gold_is_the_released_one(gold, is_number):
    ending = 'End your reply with "The answer is" and the number.'
    expected = ending if is_number else "Reply with the answer alone."
    assert prompt_for(Question("Q?", gold=gold)) == f"Q?\n\n{expected}"
