"""A list of ICD-10 codes, set in WHO's tree."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from raydist.readers.table import Table
from raydist.readers.trees.listing import Topic
from raydist.topics import icd10
from raydist.topics.tree import About, Node, TopicTree

_CODE = r"[A-Z]\d[\dA-Z](?:[.,](?=\d)[\dA-Z]{1,4}|\d[\dA-Z]{0,3})?"
_TERM = re.compile(
    rf"({_CODE})(?:\s*(?:[-–—]|\.\.|to\b)\s*({_CODE}\b|\d\d(?=$|[,;]))|[-–](\d\d)\b)?"
    r"(?:\.?[-x*†+!]|\.)?([\s,;:|]+|$)",
    re.IGNORECASE,
)
_TRAILING = re.compile(rf"(.+?) *\(({_CODE}(?:-{_CODE})?)\)")


class _Term(NamedTuple):
    low: str
    high: str | None
    name: str
    line: int


def _terms(topic: Topic) -> list[_Term]:
    """`E11.9, I10` is two codes. `S22.0 T12 fracture` is one and its name, like `Asthma (J45)`."""
    text = topic.name if topic.id.endswith(topic.name) else topic.id
    if trailing := _TRAILING.fullmatch(text[:500]):
        text = f"{trailing[2]} {trailing[1]}"
    at, found = 0, []
    while match := _TERM.match(text, at):
        found.append(match)
        at = match.end()
    if at < len(text) or not all(match[1][1:3].isdigit() for match in found):
        spaced = (n for n, match in enumerate(found) if not set(match[4]) & set(",;|"))
        found = found[: next(spaced, len(found)) + 1]
    rest = text[found[-1].end() :].lstrip("-–— ") if found else ""
    name = rest if topic.id.endswith(topic.name) else topic.name
    ends = ((match[1], match[2] or match[3]) for match in found)
    return [_Term(_dotted(low), high and _dotted(high), name, topic.line) for low, high in ends]


def _dotted(code: str) -> str:
    bare = re.sub("[.,]", "", code.upper())
    return f"{bare[:3]}.{bare[3:]}".rstrip(".")


def are_codes(topics: Sequence[Topic], *, said: bool = False) -> bool:
    """Whether most are ICD-10 codes, and not ids that look like them, such as `T01 Billing`."""
    terms = [term for topic in topics for term in _terms(topic)[:1]]
    if len(terms) <= len(topics) / 2:
        return False
    known = sum(term.low[:3] in icd10.whole_tree() for term in terms) >= len(terms) / 2
    # Ids are counted up from 01, and a list of diagnoses is not.
    counted = all(int(term.low[1]) < 2 for term in terms) and any(t.low[1:] == "01" for t in terms)
    scattered = len({term.low[0] for term in terms}) > min(2, len(terms) - 1) and not counted
    bare = not counted and not any(term.name for term in terms)
    dotted = any("." in term.low or term.high for term in terms)
    return said or (known and (dotted or scattered or bare or _likeness(terms) >= 1 / 4))


def _likeness(terms: Sequence[_Term]) -> float:
    """The share of the names beside codes that have a word of WHO's."""
    who = icd10.whole_tree()
    named = [term for term in terms if term.name and term.low[:3] in who]
    return sum(bool(_stems(t.name) & _stems(who.name(t.low[:3]))) for t in named) / max(
        1, len(named)
    )


def _stems(name: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", name.lower())} - {"other", "with"}


def code_nodes(topics: Sequence[Topic], file: Table, *, described: bool) -> list[list[Node]]:
    """For each topic, its codes with their names. A range stands for its categories.

    Unless the topics' names are known to describe them, they must be like WHO's to be used: they
    could be patients'.
    """
    parsed = [_terms(topic) for topic in topics]
    described = described or _likeness([term for terms in parsed for term in terms]) >= 1 / 2
    first = min((terms[0].line for terms in parsed if terms), default=0)
    found, shortened = [], set()
    for topic, terms in zip(topics, parsed, strict=True):
        if not terms and topic.line > first and re.match(r"\S*\d", topic.id):
            raise file.error(topic.line, f"{topic.id[:40]!r} is no ICD-10 code. Correct it.")
        found.append(nodes := list[Node]())
        for term in terms:
            term = term._replace(name=term.name if described else "")
            if not (own := [*filter(None, _range(term) if term.high else [_code(term)])]):
                raise file.error(
                    term.line,
                    f"WHO's ICD-10 has no {'-'.join(filter(None, term[:2]))}. Correct it, or give "
                    "a national code its description.",
                )
            nodes += own
            if not term.high and own[0].id != term.low:
                shortened.add(term.low)
    if shortened:
        file.note(f"Codes finer than WHO's stand for the one above them: {len(shortened)}.")
    return found


def is_known(topic: Topic) -> bool:
    return all(term.low[:3] in icd10.whole_tree() for term in _terms(topic))


def from_codes(topics: Sequence[Topic], file: Table, *, described: bool) -> TopicTree:
    """A code such as E11.9 is a leaf under its category."""
    who, found = icd10.whole_tree(), code_nodes(topics, file, described=described)
    file.skipped(
        "lines with no code", [t.line for t, own in zip(topics, found, strict=True) if not own]
    )
    nodes = {node.id: node for own in found for node in own}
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
