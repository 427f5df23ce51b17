"""Asking a question that has a gold answer, and marking the reply."""

import re
import unicodedata
from fractions import Fraction

from raydist.readers.gold import LETTERS
from raydist.readers.questions import Question

_NUMBER = (
    r"(?<![\w.])-?[$€£]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d{1,2})?(?:/\d+)?"
)
_STATED = (
    r"(?i:####|\\boxed\{|\b(?:answer|option|choice)\b(?:\s+(?:is|would be|should be)\s*:?|\s*[:=]))"
)


def shown(question: Question) -> str:
    """The question with its choices."""
    choices = zip(LETTERS, question.choices or (), strict=False)
    return "\n".join([question.text, *(f"{letter}. {text}" for letter, text in choices)])


def prompt_for(question: Question) -> str:
    if question.choices:
        return f"{shown(question)}\n\nAnswer with the letter of the correct choice."
    if _as_number(question.gold or "") is not None:
        return f'{question.text}\n\nEnd your reply with "The answer is" and the number.'
    return f"{question.text}\n\nReply with the answer alone."


def mark(question: Question, answer: str, *, lettered: bool = False) -> bool | None:
    """Whether `answer` is right; None if no answer can be told from it.

    `lettered` says that the gold is a choice's letter, though the choices are not at hand.
    """
    assert question.gold
    text = re.sub(r"[*`]|\\(?:text|mathrm|textbf)\{|\\[()\[\]]", "", answer).replace("−", "-")
    if question.choices or lettered:
        letter = _letter(text, question.choices or ())
        return None if letter is None else letter == question.gold.upper()
    if (wanted := _as_number(question.gold)) is not None:
        number = _number(text)
        return None if number is None else abs(number - wanted) <= abs(wanted) / 10**6
    stated = re.split(_STATED, text)[-1].strip().partition("\n")[0]
    given = {_plain(text), _plain(stated)} - {""}
    return _plain(question.gold) in given if given else None


def _letter(text: str, choices: tuple[str, ...]) -> str | None:
    letters = LETTERS[: len(choices) or 10]
    if alone := re.fullmatch(rf"\W*([{letters}])\W*", text, re.IGNORECASE):
        return alone[1].upper()
    # "A patient", "I think" and "E. coli" choose nothing, and "A or B" chooses no one.
    letter = rf"\(?([{letters}])(?![\w'’+#-])(?!\)?,? (?:or|and) \(?[{letters}]\b)"
    word = r"(?!(?<=[AI]) (?!is\b|because\b|since\b)[a-z])"
    stated = re.findall(rf"{_STATED}[\s$]*(?i:option |choice )?{letter}{word}", text)
    stated = stated or re.findall(rf"{_STATED}\s*\(?([{letters.lower()}])\)?\.?\s*$", text)
    if stated:
        return str(stated[-1]).upper()
    said = f" {_plain(text)} "
    named = [LETTERS[n] for n, c in enumerate(choices) if _plain(c) and f" {_plain(c)} " in said]
    if exact := [name for name in named if said.strip() == _plain(choices[LETTERS.index(name)])]:
        return exact[0]
    marked = {
        found
        for pattern in (
            rf"(?m)^\s*{letter}(?:[.):]|\s*$)",
            rf"\(([{letters}])\)",
            rf"(?i:option|choice|letter|choose|pick|it is|it's) {letter}{word}",
            rf"\b{letter} is (?:the )?(?:correct|right|best)",
        )
        for found in re.findall(pattern, text)
    }
    if len(marked) > 1 and (first := re.match(rf"\s*{letter}[.):]?[^\n]*\n(?!\s*\(?B[.):])", text)):
        return first[1]  # A choice, and then remarks on the others.
    candidates = marked or set(named)
    return str(candidates.pop()) if len(candidates) == 1 else None


def _number(text: str) -> Fraction | None:
    """The number that it states as its answer, or else its last."""
    text = (
        re.sub(r"\\d?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text)
        .replace("{,}", ",")
        .replace("\\$", "$")
    )
    *before, stated = re.split(_STATED, text)
    sentence = re.split(r"\.\s|\n", stated.strip())[0].rpartition("=")[2]
    found = (re.findall(_NUMBER, sentence)[:1] if before else []) or re.findall(_NUMBER, text)
    return _as_number(found[-1]) if found else None


def _as_number(text: str) -> Fraction | None:
    if len(text) > 100 or not re.fullmatch(rf"{_NUMBER}%?", text):
        return None
    top, _, bottom = re.sub("[,$€£%]", "", text).partition("/")
    return Fraction(top) / int(bottom or 1) if int(bottom or 1) else None


def _plain(text: str) -> str:
    """Without case, articles or the punctuation around words: `C++` is still not `C`."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    words = [bare for word in words if (bare := word.strip(".,;:!?\"'“”‘’(){}"))]  # noqa: RUF001
    return " ".join([word for word in words if word not in ("a", "an", "the")] or words)
