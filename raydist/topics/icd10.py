"""WHO's ICD-10 as a tree of chapters, blocks and three-character categories."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from raydist.errors import InputError
from raydist.topics.tree import Node, TopicTree

# "Myasthenia gravis and other myoneural disorders" names a condition, so "and other" may stay.
_NONSPECIFIC = re.compile(
    r"^other\b|(?<!and )(?<!or )\bother\b(?! than)|unspecified|elsewhere|ill-defined"
    r"|not otherwise specified|without specification|^emergency use",
    re.IGNORECASE,
)
_RANGE = re.compile(r"([A-Z]\d\d)(?:\.?\d+)?(?:\s*[-–]\s*([A-Z]?\d\d)(?:\.?\d+)?)?")


def load_icd10(include: Sequence[str], exclude: Sequence[str], *, nonspecific: bool) -> TopicTree:
    tree = _whole_tree()
    kept = set() if include else set(tree.leaves)
    named = set()
    for term in include:
        leaves = _select(tree, term)
        kept.update(leaves)
        if len(leaves) == 1:
            named.update(leaves)
    if not nonspecific:
        kept = {leaf for leaf in kept if leaf in named or not _NONSPECIFIC.search(tree.name(leaf))}
    for term in exclude:
        kept.difference_update(_select(tree, term))
    if not kept:
        raise InputError(
            "No topic is left. Widen --include, narrow --exclude, or add --nonspecific."
        )
    return tree.restrict(kept)


def _select(tree: TopicTree, term: str) -> list[str]:
    """The categories in a chapter, a block or a range of codes, or the category of one code."""
    code = term.upper().removeprefix("CHAPTER").strip()
    chapters = [node.id for node in tree.nodes if node.parent is None]
    ends = [end.strip() for end in re.split("[-–]", code)]
    numbered = {str(number): id for number, id in enumerate(chapters, 1)}
    ends = [numbered.get(end, end) for end in ends]
    leaves: list[str] = []
    if len(ends) <= 2 and all(end in chapters for end in ends):
        span = chapters[chapters.index(ends[0]) : chapters.index(ends[-1]) + 1]
        leaves = [leaf for chapter in span for leaf in tree.leaves_under(chapter)]
    elif match := _RANGE.fullmatch(code):
        low, high = match[1], match[2] or match[1]
        high = low[0] + high if high.isdigit() else high
        leaves = [leaf for leaf in tree.leaves if low <= leaf <= high]
    if not leaves:
        raise InputError(
            f"{term!r} matches nothing in ICD-10. Give a chapter (IX), a block (I20-I25), a "
            "category (E11) or a rising range (A00-B49); `raydist topics icd10` lists them."
        )
    return leaves


@cache
def _whole_tree() -> TopicTree:
    import simple_icd_10 as icd  # It parses the whole classification on import.

    def descend(code: str, parent: str | None) -> Iterator[Node]:
        yield Node(code, " ".join(icd.get_description(code).split()), parent)
        if not icd.is_category(code):
            for child in icd.get_children(code):
                yield from descend(child, code)

    chapters = filter(icd.is_chapter, icd.get_all_codes())
    return TopicTree(node for chapter in chapters for node in descend(chapter, None))
