"""Marking an expression, an equation, a tuple, a set or an interval, by math-verify."""

import logging
import signal
import threading
from dataclasses import replace
from functools import lru_cache
from typing import Any

import regex

from raydist.grading.replies import Reply, sentences

FUNCTIONS = "sqrt|pi|ln|log|exp|sin|cos|tan|sec|csc|cot|arcsin|arccos|arctan"
_SPELLINGS = {
    r"\b(?:math|np|numpy|sympy)\.": "",
    r"(?:the )?square root of ([\d.]+|[a-z]\b)|\broot ([\d.]+)": r"\\sqrt{\1\2}",
    r" (?:times|multiplied by) ": " * ",
    r" (?:over|divided by) ": " / ",
    " plus ": " + ",
    " minus ": " - ",
    " squared": "^2",
    " cubed": "^3",
    " factorial": "!",
    r" to the power(?: of)? ([\d.]+)": r"^{\1}",
    r"∞|(?<!\\)\binf(?:inity)?\b": r"\\infty ",
    r"(?:√|(?<!\\)sqrt) ?(\d+|[a-z]\b)": r"\\sqrt{\1}",
    r"(?:√|(?<!\\)sqrt) ?\(([^()]*)\)": r"\\sqrt{\1}",
    rf"(?<![\\a-z])({FUNCTIONS})(?![a-z])": r"\\\1 ",
    r"\\(?:left|right)\b|\$|°": "",
    r"(?<=[)\]]) ?U ?(?=[(\[])": r"\\cup ",
    "±": r"\\pm ",
    r"[×·⋅∙]|(?<=\d) x (?=\d)": r"\\cdot ",
    "÷": "/",
    r"\\?π|\\pi(?![a-z])": r"\\pi ",
    r"^\{(.*,.*|)\}$": r"\\{\1\\}",
    r"^\\\{ ?\\\}$": r"\\emptyset",
}
_WORD = regex.compile(
    rf"(?<![\\\p{{L}}]|\\(?:begin|end|text|mathrm|operatorname)\{{[^{{}}]*)"
    rf"(?!(?:{FUNCTIONS}|and|inf|infinity)\b)(?:\p{{L}}{{3,}}|(?i:i[stnf]|so|we|to|of|at|as|be|es)\b)"
    r"(?!\p{L})|[\p{Han}\p{Hiragana}]+"
)
_ASIDE = regex.compile(
    r"(?:\bnot|n't)\b.*?(?:\bbut\b|$)"
    r"|(?<=\d.*), (?:by|using|since|because|where|which)\b(?:(?!=|\b(?:is|get|have)\b).)*$"
)
_ENORMOUS = regex.compile(r"\d\^[{(]*(?:\d{6}|\d+\^[{(]*(?:[5-9]|\d\d|\d[})]*\^))|\d{6}!")
_LONGEST, _SECONDS = 300, 5


def is_mathematics(gold: str) -> bool:
    """Not a name such as `C++` or `B12`, a date or a time."""
    if has_words(gold) or regex.fullmatch(
        r"\\text\{.*\}|\d+([-/.:])\d+\1\d+|\d+:\d\d.*|\d+-\d+", gold
    ):
        return False
    signs = r"\\[a-z{]|[=<>^π√∞≤≥∅]|[\d)] ?[-+*/,:!]|[-+*/] ?[\w(]|\d[a-z(]|^[(\[{]|\w\("
    return bool(regex.search(signs, gold) and _parsed(gold))


def mark_mathematics(gold: str, reply: Reply) -> bool | None:
    """By the last stated answer that can be parsed; or else by the formula in the last sentence."""
    candidates = [s.text if s.boxed else _formula(s.text, 0) for s in reply.statements()]
    if not (reply.is_unfinished or reply.gives_up):
        candidates += [_formula(sentence, -1) for sentence in sentences(reply.text)[:-4:-1]]
    return next((mark for c in candidates if (mark := same_value(gold, c)) is not None), None)


def same_value(gold: str, given: str, *, has_units: bool = True) -> bool | None:
    """None if `given` is no mathematics, or offers a choice where one value is wanted.

    Where it `has_units`, math-verify drops those, and takes letters such as "ab" for one.
    """
    from math_verify import verify
    from math_verify.errors import TimeoutException

    wanted, found = _parsed(gold), _parsed(given, has_units)
    if not found or (regex.search(r"\bor\b", given) and not regex.search(r",|\bor\b|\\pm|±", gold)):
        return None
    # math-verify takes the set {3, 7} for the pair or the interval (3, 7).
    if {_latex(side)[:2].rstrip("0123456789- ") for side in (gold, given)} == {"(", "\\{"}:
        return False
    options = {"allow_set_relation_comp": True, "raise_on_error": True}
    try:
        return bool(verify(wanted, found, timeout_seconds=_patience(), **options))
    except (Exception, TimeoutException):
        return None


def has_words(text: str) -> bool:
    return bool(_WORD.search(text))


def _formula(sentence: str, place: int) -> str:
    """The first or the last stretch of a sentence that has no words."""
    stretches = (part.strip(" ,:;.") for part in _WORD.split(_ASIDE.sub(" but ", sentence)))
    stretches = (regex.sub(r"^(?:and|or)\b|\b(?:and|or)$|\($", "", s).strip() for s in stretches)
    found = [part for part in stretches if regex.search(r"[\d\\=^π∅]|[a-z] ?[-+/] ?[a-z]", part)]
    return found[place] if found else ""


def _latex(text: str) -> str:
    for pattern, spelling in _SPELLINGS.items():
        text = regex.sub(pattern, spelling, text.strip())
    return text


@lru_cache(maxsize=5000)
def _parsed(text: str, has_units: bool = True) -> list[Any]:
    from math_verify import LatexExtractionConfig, parse  # It loads sympy.

    logging.getLogger("math_verify").setLevel(logging.ERROR)
    if not 0 < len(text) <= _LONGEST or _ENORMOUS.search(text):
        return []
    boxed, options = f"\\boxed{{{_latex(text)}}}", ("no_fallback", "first_match", _patience())
    normalisation = replace(LatexExtractionConfig().normalization_config, units=has_units)
    return list(parse(boxed, [LatexExtractionConfig(normalization_config=normalisation)], *options))


def _patience() -> int:
    """math-verify's time limit is a signal, which only the main thread can take. 0 is no limit."""
    is_main = threading.current_thread() is threading.main_thread()
    return _SECONDS if is_main and hasattr(signal, "SIGALRM") else 0
