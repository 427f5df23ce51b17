"""Telling the fenced code in a text from its prose."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r"^[ \t]{0,12}(?:```|~~~).*|```\w*[ \t]*$", re.MULTILINE)


def code_blocks(text: str) -> Iterator[tuple[int, int]]:
    if "```" in text or "~~~" in text:
        yield from (match.span() for match in _FENCE.finditer(text))


def prose(text: str) -> str:
    """The text with spaces in place of its fenced code, so that all else keeps its place."""
    if "```" not in text and "~~~" not in text:
        return text
    edges = [end if n % 2 else start for n, (start, end) in enumerate(code_blocks(text))]
    cuts = zip([0, *edges], [*edges, len(text)], strict=True)
    return "".join(" " * (b - a) if n % 2 else text[a:b] for n, (a, b) in enumerate(cuts))
