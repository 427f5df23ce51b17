"""Marking an answer whose gold is a number, with any unit."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import regex

from raydist.grading.formulas import FIGURE, formula_around
from raydist.grading.mathematics import has_words, same_value
from raydist.grading.replies import Reply, Statement, sentences, without_latex
from raydist.texts.numbers import in_digits, numbers_in
from raydist.texts.quantities import Quantity, has_decimal_comma, quantities_in

_LEAD = r"(?i)(?:[\s$\"'(\[≈]|about|approximately|roughly|exactly|around|\\approx)*"
# In these patterns, \0 stands for a number.
_BOUND = regex.compile(
    r"(?i)(?:\b(?:is|be) (?:(?:less|more|fewer|greater) than|[<>])|\b[a-z] [<>]|[≤≥±]|\\pm) ?$"
)
_GREEK_UNIT = regex.compile(r"Ω|\\(?:Omega|mu)(?![a-z])")
_SEVERAL_VALUES = regex.compile(r"=[^=]*, ?[a-z] ?=")
_GIVES = regex.compile(r"-+>|=>|[→⇒]|(?<=\S ?)≈|\\(?:approx|to|[rR]ightarrow|implies)(?![a-z])")
_RANGE = regex.compile(r"(?i)(?:between \0 and |(?<!from )\0(?: to |-))$")
_REASON = regex.compile(r"(?<=\d[^\n]{0,30})(?:,? (?:since|because|as|which)\b| \(\p{L}{3}|;)")
_WORKING = regex.compile(
    r"(?i)[=+*×√]|sqrt|\b(?:so|therefore|thus|then|but|now|actually|total|less|plus|minus|times)\b"
)
_HEDGE = regex.compile(r"(?i)[^\d,.;]{0,12}?(?:\bor\b|\boder\b|或)(?: maybe| perhaps| possibly)? ?")
_ASIDE = regex.compile(
    r"(?<=\d[^\n(]{0,30})(?<=[^-+*/×·] )\((?![^()\n]*(?:[√π]|sqrt|[-+] ?[a-z]\b))[^()\n]*\)"
    r"|,? \b(?:not|rather than|instead of) \S+"
    r"|(?<=\d[^\n,]{0,30}), (?:after|before|which|because|since|as|an?|with|given)\b[^,]*$"
)
_A_LAW = regex.compile(r"^[A-Za-z](?:_\S+)? ?=[^=]*(?<![\\\p{L}]|\d |\{ ?)[A-Za-z]\b[^=]*$")
_IN_PERCENT = regex.compile(r"(?i)%|per ?cent|prozent|por ?cent|pour ?cent|百分")


def as_quantity(gold: str) -> Quantity | None:
    """The gold's value, if it is one number with at most a unit."""
    text = regex.sub(r"^\$(.+)\$$", r"\1", without_latex(gold)).strip()
    found = quantities_in(text) if len(text) <= 100 else []
    is_all = (
        len(found) == 1 and not found[0].number.start and text[found[0].end :] in ("", "°", ".")
    )
    return found[0] if is_all else None


def mark_figure(gold: Quantity, reply: Reply) -> bool | None:
    for text, first, boxed in _candidates(reply):
        text = _GREEK_UNIT.sub(" unit ", _GIVES.sub("=", text))
        if boxed and _SEVERAL_VALUES.search(text):
            return None
        if boxed and _is_formula(result := text.rpartition("=")[2]):
            return _is_worth(gold, result)
        if found := _quantities(text, reply, first=first):
            asked = {number.value for number in numbers_in(in_digits(reply.question[-2000:]))}
            is_right = _mark(gold, *found, reply, asked, first=first)
            if is_right or first or gold.number.value in asked:
                return is_right
            return None if _may_open_with(gold, reply) else is_right
        if regex.search(r"\\[a-z]|π", text) and not regex.search("[a-z] [a-z]", text):
            return _is_worth(gold, text)
    return None


def _is_formula(boxed: str) -> bool:
    """Whether a box holds something other than a figure with its unit or with words."""
    has_a_factor = regex.search(r"\d(?!st|nd|rd|th|[ap]m)[a-z]", text := without_latex(boxed))
    return not as_quantity(text) and bool(has_a_factor or not has_words(text))


def _is_worth(gold: Quantity, formula: str) -> bool | None:
    return same_value(str(gold.number.value), formula, has_units="\\text" in formula)


class _Candidate(NamedTuple):
    text: str
    first: bool = False
    """The figure comes first in it."""
    boxed: bool = False


def _candidates(reply: Reply) -> Iterator[_Candidate]:
    """The texts that may hold the figure, the likeliest first."""
    # A box such as A = \pi r^2 shows the working, so any other statement comes before it.
    for statement in sorted(reply.statements(), key=lambda each: bool(_A_LAW.search(each.text))):
        if _opens_with_a_figure(statement, reply):
            yield _Candidate(statement.text, first=True, boxed=statement.boxed)
    if reply.gives_up:
        return
    ends = [] if reply.is_unfinished and len(reply.lines) > 1 else reply.lines[-1:]
    for text in (*ends, *reply.lines[:1]):
        if as_quantity(text.rstrip(".。")):
            yield _Candidate(text, first=True)
    if not reply.is_unfinished:
        said = [s for s in sentences(reply.text) if not regex.match(r"(?i)\W*(?:check|note)", s)]
        bold = [text for text in reply.bold[-1:] if any(text in s for s in said[-2:])]
        yield from (_Candidate(text) for text in (*bold, *said[::-1]) if regex.search(r"\d", text))
        yield from map(_Candidate, said[-1:])


def _may_open_with(gold: Quantity, reply: Reply) -> bool:
    """With no working, a figure of the first sentence is as likely the answer as the last."""
    if _WORKING.search(reply.text) or not (said := sentences(reply.text[:300])):
        return False
    found = quantities_in(_ASIDE.sub("", _spelt(said[0], reply)))
    return any(map(gold.equals, found)) and len(quantities_in(_spelt(reply.text, reply))) > 1


def _opens_with_a_figure(statement: Statement, reply: Reply) -> bool:
    """A long sentence after "Answer:" may be the working, and not the result."""
    text = _REASON.split(_spelt(statement.text, reply))[0].rpartition("=")[2]
    return statement.boxed or bool(
        regex.match(rf"{_LEAD}(?:[-\d\\π√.\p{{Sc}}]|minus|negative)", text)
    )


def _spelt(text: str, reply: Reply) -> str:
    text = regex.sub(r"(?<=\d) and a half\b", " 1/2", without_latex(text))
    if regex.search(r"\d", text) or regex.search(
        r"(?i)\b(?:no|this|that|the|which|any) one\b", text
    ):
        return text
    han = "zh" if regex.search(r"\p{Han}", text) else None
    return in_digits(text, han or reply.language or "en")


def _quantities(text: str, reply: Reply, *, first: bool) -> tuple[str, list[Quantity]] | None:
    """The side of an equation that is its result, without asides, and the quantities in it."""
    text = _spelt(text, reply)
    sides = (_REASON.split(text)[0] if first else text).split("=")
    opening, last = sides[0], sides[-1]
    if as_quantity(opening) and len(quantities_in(last)) > 1:
        text = opening
    elif regex.search(r"\d", last):
        text = last
    text = _ASIDE.sub("", text)
    is_unclear = regex.search(r"\d[.,]\d{3}\b", text)
    found = quantities_in(
        text, decimal_comma=bool(is_unclear and has_decimal_comma(reply.language))
    )
    return (text, found) if found else None


def _mark(
    gold: Quantity,
    text: str,
    found: Sequence[Quantity],
    reply: Reply,
    asked: set[Fraction],
    *,
    first: bool,
) -> bool | None:
    """A sentence often ends by repeating one of the numbers `asked`, so those come last."""
    new = [at for at, each in enumerate(found) if each.number.value not in asked]
    at = 0 if first else (new or [len(found) - 1])[-1]
    given = found[at]
    for left, right in zip(
        found[max(0, at - 1) : at + 1], found[max(1, at) : at + 2], strict=False
    ):
        between = text[left.number.end : right.number.start]
        is_open = _HEDGE.fullmatch(between) or _RANGE.search(
            f"{text[: left.number.start]} \0{between}".replace("  ", " ")
        )
        if is_open and not (left.equals(right) or _is_right(left, right, reply)):
            return None
    start, end = given.number.start, given.number.end
    if _BOUND.search(text[:start]):
        return None
    after = text[given.end :]
    is_a_rate = given.kind and regex.match(r" ?/ ?(?!sqrt|pi\b|[a-z]\$)[a-z]", after)
    if (formula := formula_around(text[:start], "" if is_a_rate else after)) is not None:
        return _is_worth(gold, formula.replace(FIGURE, text[start:end]))
    return _is_right(gold, given, reply)


def _is_right(gold: Quantity, given: Quantity, reply: Reply) -> bool:
    """15% is right for 0.15 and for 15, but 0.05% is not for 0.05, unless a percentage is asked."""
    if not gold.unit and len(given.unit) > 1:
        gold = _in_asked_unit(gold, given, reply.question)
    if not {gold.kind, given.kind} & {"", "%"}:
        if gold.kind != given.kind:
            return gold.equals(given)
        if gold.unit != given.unit:
            return abs(given.size - gold.size) <= abs(gold.size) / 10**6
    wanted, number = gold.number, given.number
    values = [number.value]
    if number.percent and not wanted.percent:
        is_figure = abs(number.value) >= 1 or _IN_PERCENT.search(reply.question)
        values = [number.value / 100, *values * bool(is_figure)]
    elif wanted.percent and not number.percent:
        values.append(100 * number.value)
    if number.scale and regex.search(rf"(?i)\b(?:in|many) {number.scale}", reply.question):
        values.append(number.unscaled)
    return any(_is_near(wanted.value, value) for value in values)


def _in_asked_unit(gold: Quantity, given: Quantity, question: str) -> Quantity:
    """The gold with the unit that the question's last sentence asks for, if it is of that kind."""
    asking = regex.split(r"\. ", question)[-1]
    units = regex.findall(r"(?i)\b(?:many|in) (?=(\p{L}[^,.?]{0,30}))", asking)
    found = [quantities_in(f"{gold.number.value} {unit}")[0] for unit in units]
    is_copied = any(
        each.unit == given.unit and each.equals(given) for each in quantities_in(asking)
    )
    return gold if is_copied else next((each for each in found if each.kind == given.kind), gold)


def _is_near(wanted: Fraction, value: Fraction) -> bool:
    return abs(value - wanted) <= min(abs(wanted), Fraction(1)) / 10**6 * (wanted.denominator > 1)
