import pytest

from raydist.dialogue import Question
from raydist.grading.marking import mark, prompt_for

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
        ("A. a carrot\nB. an apple\nC. a leek", None),
        ("I don't know.", None),
    ],
)
def test_a_choice(answer, right):
    assert mark(CHOICE, answer) is right


@pytest.mark.parametrize(
    ("gold", "answer", "right"),
    [
        ("1200", "She has 3 boxes, so she makes $1,200.00.", True),
        ("1,200", "The answer is 1200, over 3 days.", True),
        ("18", "The answer is 9 * 2 = 18.", True),
        ("18", "#### 18\nChecked 2 times", True),
        ("-5", "It falls to −5 degrees", True),
        ("5", "8-5", True),
        ("0.5", "\\boxed{\\frac{1}{2}}", True),
        ("0", "The answer is 0", True),
        ("18", "18 eggs less 1 is 17", False),
        ("18", "The answer is 180", False),
        ("18", "#### Step 3\nAnswer: she has 16 eggs, sells 9, and makes $18.", True),
        ("70000", "\\$70,\\!000", True),
        ("1000001", "1000000", False),
        ("2", "\\boxed{2\\sqrt{3}}", None),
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
    assert mark(Question("?", gold=gold), answer) is right


def test_the_prompt_shows_the_choices_and_never_the_gold():
    assert "A. a carrot\nB. an apple" in prompt_for(CHOICE)
    assert "1234" not in prompt_for(Question("How many?", gold="1234"))
