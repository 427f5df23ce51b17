"""A list of ICD-10 codes, set in WHO's tree."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from raydist.readers.table import Table
from raydist.readers.trees.listing import Topic
from raydist.topics import icd10
from raydist.topics.tree import About, Node, TopicTree

_CODE = r"[A-Z]\d[\dA-Z](?:[.,](?=\d)[\dA-Z]{1,4}|\d[\dA-Z]{0,3})?"
_TERM = re.compile(
    rf"({_CODE})(?:\s*(?:[-–—]|\.\.|to\b)\s*({_CODE}|\d\d)\b)?(?:\.?[-x*†+!]|\.)?(?:[\s,;:|]+|$)",
    re.IGNORECASE,
)


class _Term(NamedTuple):
    low: str
    high: str | None
    name: str
    line: int


def _terms(topic: Topic) -> Iterator[_Term]:
    """`E11.9, I10` is two codes, and `E11.9 Diabetes` is one with its name."""
    at, found = 0, []
    while match := _TERM.match(topic.id, at):
        found.append(match)
        at = match.end()
    name = topic.name if topic.name != topic.id else topic.id[at:].lstrip("-–— ")
    for match in found:
        yield _Term(_dotted(match[1]), match[2] and _dotted(match[2]), name, topic.line)


def _dotted(code: str) -> str:
    bare = re.sub("[.,]", "", code.upper())
    return f"{bare[:3]}.{bare[3:]}".rstrip(".")


def are_codes(topics: Sequence[Topic], *, said: bool = False) -> bool:
    """Whether most are ICD-10 codes, and not ids that look like them, such as `T01 Billing`."""
    terms, who = [term for t in topics if (term := next(_terms(t), None))], icd10.whole_tree()
    if len(terms) <= len(topics) / 2:
        return False
    named = [term for term in terms if term.name and term.low[:3] in who]
    alike = sum(bool(_stems(term.name) & _stems(who.name(term.low[:3]))) for term in named)
    dotted = any("." in term.low for term in terms)
    known = sum(term.low[:3] in who for term in terms) >= len(terms) / 2
    return said or (known and (dotted or alike >= len(named) / 4))


def _stems(name: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", name.lower())} - {"other", "with"}


def from_codes(topics: Sequence[Topic], file: Table) -> TopicTree:
    """A code such as E11.9 is a leaf under its category. A range stands for its categories."""
    who, nodes, remarks, shortened = icd10.whole_tree(), dict[str, Node](), [], []
    coded = [topic.line for topic in topics if _TERM.match(topic.id)]
    for topic in topics:
        if not (terms := list(_terms(topic))):
            if topic.line > min(coded) and re.match(r"\S*\d", topic.id):
                raise file.error(topic.line, f"{topic.id[:40]!r} is no ICD-10 code. Correct it.")
            remarks.append(topic.line)
        for term in terms:
            found = _range(term) if term.high else [_code(term)]
            if not found or not all(found):
                what = f"{term.low}-{term.high}" if term.high else term.low
                raise file.error(
                    term.line,
                    f"WHO's ICD-10 has no {what}. Correct it, or write its name beside a code "
                    "from a national version.",
                )
            nodes |= {node.id: node for node in found if node}
            shortened += [term.line] * (not term.high and term.low not in nodes)
    file.skipped("lines with no code", remarks)
    if shortened:
        file.note(
            f"Codes that are finer than WHO's stand for the one above them: {len(shortened)}."
        )
    above = who.sum_encoding(n.id if n.id in who else str(n.parent) for n in nodes.values())
    own = sorted(node for node in nodes.values() if node.id not in who)
    # "Spontaneous vertex delivery" stands alone, but "Upper lobe" needs its category.
    told = {
        node.id: f"{who.name(parent)}: {node.name}"
        for node in own
        if not who.level(parent := str(node.parent))
        and not _stems(node.name) & _stems(who.name(parent))
    }
    about = About(clinical=True, told=told, notes=file.notes)
    return TopicTree([*(node for node in who.nodes if node.id in above), *own], about=about)


def _range(term: _Term) -> list[Node | None]:
    who, category, high = icd10.whole_tree(), term.low[:3], str(term.high)
    if high[:3] == category and category in who and high != category:
        codes = icd10.subdivisions(category).items()
        return [Node(code, name, category) for code, name in codes if term.low <= code <= high]
    leaves = icd10.select(f"{category}-{high[:3]}", who.leaves)
    return [Node(leaf, who.name(leaf), None) for leaf in leaves]


def _code(term: _Term) -> Node | None:
    who, code, category = icd10.whole_tree(), term.low, term.low[:3]
    if category not in who:
        # A national category goes into the block of the last one before it.
        before = [leaf for leaf in who.leaves if leaf[0] == code[0] and leaf < category]
        block = who.ancestors(max(before))[0] if before else None
        return Node(code, term.name, block) if term.name and block else None
    known = icd10.subdivisions(category)
    if term.name and code != category and code not in known:
        return Node(code, term.name, category)
    while len(code) > 3 and code not in known:
        code = code[:-1]
    return Node(code, known[code], category) if code in known else Node(code, who.name(code), None)
