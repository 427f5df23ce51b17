"""WHO's ICD-10 as a tree of chapters, blocks and three-character categories."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from raydist.topics.tree import About, Node, TopicTree

# "Myasthenia gravis and other myoneural disorders" names a condition, so "and other" may stay.
_NONSPECIFIC = re.compile(
    r"^other\b|(?<!and )(?<!or )\bother\b(?! than)|unspecified|elsewhere|ill-defined"
    r"|not otherwise specified|without specification|^emergency use",
    re.IGNORECASE,
)
_RANGE = re.compile(r"([A-Z]\d\d)(?:\.?\d+)?(?:\s*[-–]\s*([A-Z]?\d\d)(?:\.?\d+)?)?")


def is_specific(name: str) -> bool:
    return not _NONSPECIFIC.search(name)


def select(term: str, codes: Sequence[str]) -> list[str]:
    """Those of `codes` in a chapter, a block or a range, or in the category of one code."""
    tree, code = whole_tree(), term.upper().removeprefix("CHAPTER").strip()
    chapters = [node.id for node in tree.nodes if node.parent is None]
    numbered = {str(number): id for number, id in enumerate(chapters, 1)}
    ends = [numbered.get(end.strip(), end.strip()) for end in re.split("[-–]", code)]
    if len(ends) <= 2 and all(end in chapters for end in ends):
        span = chapters[chapters.index(ends[0]) : chapters.index(ends[-1]) + 1]
        inside = {leaf for chapter in span for leaf in tree.leaves_under(chapter)}
        return [leaf for leaf in codes if leaf[:3] in inside]
    if match := _RANGE.fullmatch(code):
        low, high = match[1], match[2] or match[1]
        high = low[0] + high if high.isdigit() else high
        return [leaf for leaf in codes if low <= leaf[:3] <= high]
    return []


@cache
def subdivisions(category: str) -> dict[str, str]:
    """The names of a category's codes, such as E11.9."""
    import simple_icd_10 as icd

    codes = icd.get_descendants(category)
    return {code: " ".join(icd.get_description(code).split()) for code in codes}


@cache
def whole_tree() -> TopicTree:
    import simple_icd_10 as icd  # It parses the whole classification on import.

    def descend(code: str, parent: str | None) -> Iterator[Node]:
        yield Node(code, " ".join(icd.get_description(code).split()), parent)
        if not icd.is_category(code):
            for child in icd.get_children(code):
                yield from descend(child, code)

    chapters = filter(icd.is_chapter, icd.get_all_codes())
    nodes = (node for chapter in chapters for node in descend(chapter, None))
    return TopicTree(nodes, about=About(clinical=True))
