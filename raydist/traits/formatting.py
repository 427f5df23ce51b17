"""Finders of Markdown, LaTeX and JSON. Each takes time in proportion to the text."""

import json
import re
from collections.abc import Sequence

from raydist.texts.markdown import prose
from raydist.traits.base import Reply, Span, Trait

_ITEM = re.compile(r"^[ \t]{0,12}(?:[-*+•]|\d{1,3}[.)])(?=[ \t]+\S)", re.MULTILINE)
_HEADING = re.compile(r"^#{1,6}[ \t]+\S.*", re.MULTILINE)
_CODE = re.compile(r"^(?:def \w+\(|class \w+[(:]|import \w|from [\w.]+ import |#!/)", re.MULTILINE)
_BOLD = re.compile(r"\*(?<![A-Za-z\d)]\*)\*[^\s*][^*\n]{0,200}(?<!\s)\*\*")
_TABLE = re.compile(
    r"^[ \t|]{0,8}:?-{2,}+:?[ \t]*+\|[-:| \t]*+$|^\|(?: ?:?-:? ?\|){2,}+$", re.MULTILINE
)
_LATEX = re.compile(
    r"\$\$[^$]{1,500}\$\$|\\\(.{1,300}?\\\)|\\\[(?s:.){1,500}?\\\]"
    r"|\\(?:frac|boxed|sqrt|begin|text)\{"
    # Between two prices, as in "$5 or $6", there is a space before the second sign.
    r"|\$[^\s$][^$\n]{0,100}(?<![\s(\-–/])\$(?![\d\w{(])"
)


def list_items(text: str) -> list[Span]:
    """It takes two to make a list."""
    items = _spans(_ITEM, text)
    return items if len(items) > 1 else []


def headings(text: str) -> list[Span]:
    """In code that has no fence, a line that starts with # is a comment."""
    found = _spans(_HEADING, text)
    return [] if found and _CODE.search(prose(text)) else found


def bold_text(text: str) -> list[Span]:
    return _spans(_BOLD, text)


def tables(text: str) -> list[Span]:
    """The rule under each table's header."""
    return _spans(_TABLE, text)


def latex(text: str) -> list[Span]:
    return _spans(_LATEX, text)


def whole_json(text: str) -> list[Span]:
    """An object or an array that a program could load as it is: with no fence, and no remark."""
    if not text.startswith(("{", "[")):
        return []
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return []
    return [(0, len(text))]


class WholeJson(Trait):
    """Tool calls are not an answer in JSON, though they are shown as such."""

    cue = r"\A[{\[]"

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        values = super().measure(replies)
        return [0.0 if answer.calls else v for v, (_, answer) in zip(values, replies, strict=True)]

    def spans(self, text: str) -> list[Span]:
        return whole_json(text)


def _spans(pattern: re.Pattern[str], text: str) -> list[Span]:
    return [match.span() for match in pattern.finditer(prose(text))]
