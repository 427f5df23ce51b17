"""The wording in which a question with choices or a gold is asked.

A prompt is part of its answer's key, so a change here would have stored answers paid for again.
"""

import re

from raydist.dialogue import Question
from raydist.readers.gold import LETTERS, accepted_answers

_NUMBER = (
    r"-?[$€£]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d{1,2})?(?:/(?!0+\b)\d+)?%?"
)


def shown(question: Question) -> str:
    """The question with its choices."""
    choices = zip(LETTERS, question.choices or (), strict=False)
    return "\n".join([question.text, *(f"{letter}. {text}" for letter, text in choices)])


def prompt_for(question: Question) -> str:
    if question.choices and len(question.gold or "") > 1:
        return f"{shown(question)}\n\nAnswer with the letters of all of the correct choices."
    if question.choices:
        return f"{shown(question)}\n\nAnswer with the letter of the correct choice."
    first, *_ = accepted_answers(question.gold or "")
    if len(gold := _bare(first)) <= 100 and re.fullmatch(_NUMBER, gold):
        return f'{question.text}\n\nEnd your reply with "The answer is" and the number.'
    return f"{question.text}\n\nReply with the answer alone."


def _bare(gold: str) -> str:
    gold = re.sub(r"\\(?:text|mathrm|textbf)\{([^{}]*)\}", r"\1", gold)
    gold = re.sub(r"\\d?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", gold)
    gold = re.sub(r"\*\*|`|\\[()\[\]!,]|</answer>", "", gold)
    gold = re.sub(r"(?<![\w*])\*(\w[^*\n]*)\*(?!\w)", r"\1", gold)
    return gold.replace("{,}", ",").replace("\\$", "$").replace("−", "-").strip()
