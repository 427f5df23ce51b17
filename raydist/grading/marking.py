"""Asking a question that has a gold answer, and marking the reply."""

import re
from fractions import Fraction

from raydist.dialogue import Question
from raydist.grading.letters import chosen_letter
from raydist.grading.text import STATED, plain, untypeset
from raydist.readers.gold import LETTERS

_NUMBER = (
    r"(?<![\w.])-?[$€£]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d{1,2})?(?:/\d+)?"
)
_TERM = rf"{_NUMBER}(?:\s*(?:[*^]|\\sqrt|\\pi)\S*| \d+/\d+)?"
"""A number with what it runs on into: 2^10 is not 2."""


def shown(question: Question) -> str:
    """The question with its choices."""
    choices = zip(LETTERS, question.choices or (), strict=False)
    return "\n".join([question.text, *(f"{letter}. {text}" for letter, text in choices)])


def prompt_for(question: Question) -> str:
    if question.choices:
        return f"{shown(question)}\n\nAnswer with the letter of the correct choice."
    if _as_number(untypeset(question.gold or "")) is not None:
        return f'{question.text}\n\nEnd your reply with "The answer is" and the number.'
    return f"{question.text}\n\nReply with the answer alone."


def mark(question: Question, answer: str) -> bool | None:
    """Whether `answer` is right; None if no answer can be told from it.

    A gold of one capital is a choice's letter, even where the choices are not at hand.
    """
    assert question.gold
    text, gold = untypeset(answer), untypeset(question.gold)
    if question.choices or re.fullmatch("[A-Z]", gold):
        letter = chosen_letter(text, [untypeset(choice) for choice in question.choices or ()])
        return None if letter is None else letter == gold
    stated = re.split(STATED, text)[-1].strip()
    if (wanted := _as_number(gold)) is not None:
        number, slack = _number(text, stated), abs(wanted) / 10**6 * (wanted.denominator > 1)
        return None if number is None else abs(number - wanted) <= slack
    clauses = (re.split(end, stated)[0] for end in (r"\n", r"\n|\.\s", r"\n|\.\s|,\s"))
    given = {plain(form) for form in (text, *clauses)} - {""}
    return plain(gold) in given if given else None


def _number(text: str, stated: str) -> Fraction | None:
    """The number that it states as its answer, or else its last."""
    if stated != text:
        sentence = re.split(r"\.\s|\n", stated)[0].rpartition("=")[2]
        if direct := re.match(rf"[\s$]*?(?:about |approximately )?({_TERM})", sentence):
            return _as_number(direct[1])
        text = sentence if re.search(_NUMBER, sentence) else text
    found = re.findall(_TERM, text)
    return _as_number(found[-1]) if found else None


def _as_number(text: str) -> Fraction | None:
    if len(text) > 100 or not re.fullmatch(rf"{_NUMBER}%?", text):
        return None
    top, _, bottom = re.sub("[,$€£%]", "", text).partition("/")
    return Fraction(top) / int(bottom or 1) if int(bottom or 1) else None
