"""Finding the formula of which a figure is only a part, so that it is never read alone."""

import regex

from raydist.grading.mathematics import FUNCTIONS

FIGURE = "\0"
"""Stands for the figure, with any unit."""

_REACH = 300  # Characters.
_LETTER = r"[\p{Latin}\p{Greek}]"
_FUNCTION = rf"(?:(?:math|np)\.)?(?:{FUNCTIONS})(?![a-z])"
# Two letters are a product only where they touch a figure. "a" and "I" are words, unless they do.
_VARIABLE = (
    rf"(?<![\p{{L}}'])(?:(?<=[\d\0])(?!st|nd|rd|th|[ap]m){_LETTER}{{2}}|(?![aI] \p{{L}}){_LETTER}"
    rf"|(?<! )[aI])(?![\p{{L}}']|-\p{{L}}{{2}})"
)
_OPERAND = (
    r"(?:\0|\d[\d.]*(?<!\.)|\\(?!quad|text|right)[a-zA-Z]+|(?:(?:math|np)\.)?pi\b|∞"
    rf"|{_VARIABLE})"
)
_TERM = (
    rf"(?:[-(\[{{]|(?:[√∛]|(?!pi){_FUNCTION}) ?|(?:the )?square root of |root )*+{_OPERAND}"
    r"(?:[)\]}]|!(?!\s*$| +\p{Lu})| squared| cubed| factorial)*+"
)
_OPERATOR = (
    r"(?: ?[*/^×·⋅∙÷±+<>≤≥_] ?| - |-|(?<=[\d\0]):(?=[\d\0])| x (?=[\d\0])|(?<=\\[a-z]+) "
    rf"| (?=[\\√∛π(]|{_FUNCTION}|root )"
    r"| (?:times|over|plus|minus|(?:multiplied|divided) by|to the power(?: of)?) "
    r"|(?:,|,? and) (?=[-\d\0][\d.]*+(?!%| ?\p{L}{2}(?<!an)))|)"
)
_FORMULA = regex.compile(rf"{_TERM}(?:{_OPERATOR}{_TERM})*")
_GOES_ON = regex.compile(r" ?[*^×·⋅∙÷±+√∛]|,? times (?:the )?(?:square |cube )?root")
_MAY_BE_PROSE = regex.compile(r"(?: - | over )[\d.]+ \p{L}{2}")


def formula_around(before: str, after: str) -> str | None:
    """The formula that holds the `FIGURE` between two texts. None if that stands alone.

    It is empty where the figure is part of something that can't be told, as in "5 * height".
    """
    text = f"{before[-_REACH:]}{FIGURE}{after[:_REACH]}"
    found = next(each for each in _FORMULA.finditer(text) if FIGURE in each[0])
    if _GOES_ON.match(text, found.end()) or _MAY_BE_PROSE.match(after):
        return ""
    return None if found[0].strip("-()[]{}") == FIGURE else str(found[0])
