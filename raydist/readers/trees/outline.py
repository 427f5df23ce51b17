"""Topics as people type them: indented or Markdown lists, and `A > B > C` lines."""

import re
from typing import NamedTuple

from raydist.readers.trees.listing import Listing, step_in, steps

_DRAWING = str.maketrans("│├└─\u00a0\u3000", "      ")
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_BULLET = re.compile(
    r"(?:[-*+]\s+|[•◦▪‣·–—]\s*|(?P<number>\d{1,3}(?:\.\d{1,3})+\.?|\d{1,3}[.)])\s+|[a-z]\)\s+)"
    r"(?:\[[ xX]\]\s+)?"
)
_NUMBERED = re.compile(r"^\d+ - ")  # As before each path of Google's product taxonomy.
_RULE = re.compile(r"[-=_*\s]{3,}|```.*|<!--.*-->|[-*+]")
_MARKUP = re.compile(r"\[([^\][]*)\]\([^()]*\)|\*\*([^*]+)\*\*|`([^`]+)`")


class _Item(NamedTuple):
    depth: tuple[int, ...]
    """An item is under the nearest one above it that has a lesser depth."""
    text: str
    line: int


def from_outline(listing: Listing, text: str) -> None:
    items = _items(listing, text)
    if len(items) > 1 and items[0].depth == (1,) and all(i.depth != (1,) for i in items[1:]):
        listing.file.skipped("a title", [items.pop(0).line])
    step = step_in([item.text for item in items])
    if all(_NUMBERED.match(item.text) for item in items) and any(
        ">" in item.text for item in items
    ):
        items = [item._replace(text=_NUMBERED.sub("", item.text)) for item in items]
    above: list[tuple[tuple[int, ...], int | None]] = []
    for depth, name, line in items:
        while above and above[-1][0] >= depth:
            above.pop()
        parent = above[-1][1] if above else None
        above.append((depth, listing.add_path(steps(name, step), parent, line)))


def _items(listing: Listing, text: str) -> list[_Item]:
    lines = [line.translate(_DRAWING).expandtabs(4).rstrip() for line in text.split("\n")]
    bullets = any(_BULLET.match(line.lstrip()) for line in lines)
    headings = [match[1] for line in lines if (match := _HEADING.match(line))]
    # Elsewhere a # starts a comment.
    markdown = listing.file.path.suffix.lower() in (".md", ".markdown") or "##" in headings
    markdown = markdown or (bullets and len(headings) > 1)
    comments, prose, items = [], [], list[_Item]()
    for number, line in enumerate(lines, 1):
        content = line.lstrip()
        indent, bullet = len(line) - len(content), _BULLET.match(content)
        if not content or _RULE.fullmatch(content):
            continue
        last = items[-1] if items else _Item((0,), "", 0)
        wrapped = last.depth[2:] > (0,) and indent > last.depth[1] and lines[number - 2].strip()
        sentence = content.endswith((".", "!", ":")) and len(content.split()) > 3
        under_heading = markdown and len(last.depth) == 1 and items and content[-1] not in ":*"
        if markdown and (heading := _HEADING.match(content)):
            items.append(_Item((len(heading[1]),), _plain(heading[2].rstrip("# ")), number))
        elif content.startswith(("#", "//")):
            comments.append(number)
        elif bullet:
            sections = len(re.findall(r"\d+", bullet["number"] or "")) or 9
            items.append(_Item((7, indent, sections), _plain(content[bullet.end() :]), number))
        elif wrapped and content[0].islower():
            items[-1] = last._replace(text=f"{last.text[:10_000]} {_plain(content)}")
        elif bullets and (sentence or under_heading or content.startswith(">")):
            prose.append(number)
        else:
            items.append(_Item((7, indent, 0), _plain(content), number))
    listing.file.skipped("comments", comments)
    listing.file.skipped("prose between the lists", prose)
    return items


def _plain(text: str) -> str:
    bare = _MARKUP.sub(lambda match: match[1] or match[2] or match[3] or "", text)
    return bare.partition("  # ")[0].rstrip(":,; ")
