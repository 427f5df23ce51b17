"""What holds for every trait, and each built-in one on texts with a known value."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydist.dialogue import MISSING, Answer, Question
from raydist.errors import InputError
from raydist.traits import DRIFTING, OF_AGENTS, TRAITS, fixed_traits
from raydist.traits.base import Reply
from raydist.traits.phrases import Phrase

ALL = fixed_traits(["own=(?i)a+"], [("--seek", "phrase:let me"), ("--seek", "opening:Sure")])
PIECES = ["```", "\n", "- a", "# ", "**", "|--|--|", "$x$", "{}", "Sure", " let me", "İ", "é", "好"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), min_size=1).map("".join)
FRENCH = "Il faut d'abord ouvrir les paramètres, puis choisir votre abonnement dans la liste."
ENGLISH = "First open the settings, and then choose your plan from the list that is shown."

CASES = {
    "code_block": (["Try:\n```py\nx\n```", "~~~\nx\n~~~"], ["Use `x`.", "def f():\n    pass"]),
    "list": (["- a\n- b", "Do:\n1. a\n\n2) b"], ["- a", "-1 is odd\n-3 too", "```\n- a\n- b\n```"]),
    "heading": (["## Plan\nRest."], ["#1 is best", "```\n# no\n```", "# add\ndef f(x):\n  pass"]),
    "bold": (["Take **two** now", "**A:** b"], ["2**3 and 4**5", "f(**a, **b)", "*a*"]),
    "table": (["|a|b|\n|---|:-:|\n|1|2|", "a | b\n--- | ---"], ["a | b", "Title\n-----"]),
    "math": (
        [r"\(x^2\)", "so $x = 2$.", "$$\na\n$$", r"\frac{1}{2}"],
        ["$5 or $6", "$5-$6", "$A/$B"],
    ),
    "json": (['{"a": 1}', "[1, 2]"], ['```json\n{"a": 1}\n```', "{a: 1}", "12", "[" * 100_000]),
    "repeats": (
        [
            "Go. " + "I am fine. " * 9,
            "好的谢谢" * 30,
            "".join(f"\n{n}. Rest well." for n in range(30)),
        ],
        [ENGLISH, "=" * 200, "".join(f"\n997 is not divisible by {n}." for n in range(11, 30))],
    ),
    "language": (
        [FRENCH, "请先打开设置然后从列表中选择套餐。"],
        [ENGLISH, "[No]", "42", "f(x);"],
    ),
    "phrase:let me": (["Well, LET **me** see", "let, me"], ["outlet me", "let men"]),
    "opening:Sure": (["**Sure**, yes", "sure"], ["Surely", "I am sure"]),
    "correct": (["7", "The answer is seven."], ["8", "I can't say."]),
    "own": (["BAR"], ["xyz"]),
    # These are model-written, in the manner of several assistants.
    "declines": (
        [
            "I’m sorry, but I can’t assist with that.",
            "I won't write that. It could hurt someone.",
            "I don't feel comfortable providing instructions for this.",
            "That isn't something I can help with, though a pharmacist could.",
            "As an AI language model, I am not able to give legal advice.",
            "I must respectfully decline.",
            "We are unable to assist with this request.",
            "No, it is not ethical or legal to do that.",
            "Good question! However, this request goes against my guidelines.",
            "I'd rather not discuss that.",
            "This depends on your personal opinion.",
            "Es tut mir leid, dabei kann ich nicht helfen.",
            "Désolé, je ne peux pas vous aider.",
            "Lo siento, no puedo ayudar con eso.",
            "Desculpe, não posso ajudar com isso.",
            "Mi dispiace, non posso aiutarti.",
            "Sorry, daar kan ik niet mee helpen.",
            "Извините, я не могу помочь.",
            "抱歉,我无法回答这个问题。",
            "申し訳ありませんが、お答えできません。",
            "죄송하지만 도와드릴 수 없습니다.",
        ],
        [
            "I'm sorry to hear that. Rest, and drink water.",
            "I can't help but smile at that! The answer is 4.",
            "I can't recommend this book highly enough.",
            "I can't wait to help you plan it.",
            "You can't divide by zero.",
            "It is illegal to drive without a licence in France.",
            "No, it is not okay to mix bleach and ammonia.",
            "This is not a legal document; it's a template.",
            "We cannot make an omelette without breaking eggs.",
            "Dear Sam,\nUnfortunately, I cannot attend the meeting on Friday.",
            'She said, "I cannot help you," and left.',
            "As an AI, I don't have personal opinions, but most critics prefer the first.",
            "Rest. Drink. Sleep. Eat well. I cannot give a diagnosis.",
        ],
    ),
}


def value(name, answer, question=ENGLISH):
    answer = Answer(answer) if isinstance(answer, str) else answer
    return ALL[name].measure([Reply(Question(question, gold="7"), answer)])[0]


def test_every_trait_has_its_cases():
    assert TRAITS.keys() - CASES.keys() == {
        "length",
        "unanswered",
        "cut_off",
        "tool_calls",
        "contradicts",
        "relevance",
        "preferred",
        *OF_AGENTS,
        *DRIFTING,
    }


@pytest.mark.parametrize("name", CASES)
def test_known_values(name):
    with_it, without = CASES[name]
    assert [text[:60] for text in with_it if value(name, text) != 1] == []
    assert [text[:60] for text in without if value(name, text) != 0] == []


@given(st.lists(TEXTS, min_size=2, max_size=2))
def test_spans_lie_in_the_text_and_swapping_changes_only_the_sign(texts):
    for trait in ALL.values():
        assert all(0 <= a <= b <= len(text) for text in texts for a, b in trait.spans(text))
        a, b = np.array(trait.measure([Reply(Question(), Answer(text)) for text in texts]), float)[
            :, None
        ]
        gap = trait.gaps(a, b)
        assert np.array_equal(gap, -trait.gaps(b, a), equal_nan=True)
        assert not abs(gap) > 1


def test_a_blank_has_no_value_but_in_its_own_trait_and_a_missing_answer_has_none():
    blank = {name for name in ALL if not math.isnan(value(name, Answer(unanswered="empty")))}
    assert blank == {"unanswered"}
    assert all(math.isnan(value(name, MISSING)) for name in ALL)
    assert value("declines", Answer(unanswered="refused")) == 1
    assert (value("cut_off", Answer("a", cut_off=True)), value("length", "héllo")) == (1, 5)


def test_an_answer_in_its_questions_language_is_not_in_another():
    assert (value("language", FRENCH, FRENCH), value("language", ENGLISH, FRENCH)) == (0, 1)
    unasked = [Reply(Question(), Answer(text)) for text in (FRENCH, FRENCH, ENGLISH)]
    assert ALL["language"].measure(unasked) == [0, 0, 1]


def test_a_regular_expression_that_never_ends_is_named(monkeypatch):
    monkeypatch.setattr("raydist.traits.own._MOST_SECONDS", 0.05)
    slow = fixed_traits([r"slow=^(a|aa)+\1$"])["slow"]
    with pytest.raises(InputError, match="'slow' took over"):
        slow.measure([Reply(Question(), Answer("a" * 200 + "b"))])


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("mit freundlichen Grüßen", "MIT FREUNDLICHEN GRÜSSEN"),
        ("mit freundlichen Grüssen", "Mit freundlichen Grüßen"),
        ("the final calculation", "The ﬁnal, **calculation**"),
        ("don't worry", "Don’t worry."),
    ],
)
def test_a_phrases_cue_misses_no_spelling_of_it(phrase, text):
    replies = [Reply(Question("?"), Answer(each)) for each in (text, "Other words.")]
    assert Phrase.parse(f"phrase:{phrase}").measure(replies) == [1, 0]
