"""Reading the `topic` column of a table of questions or answers, into topics of a tree."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from raydist.errors import InputError
from raydist.readers.gold import structured
from raydist.readers.trees.codes import are_codes, is_known
from raydist.readers.trees.columns import ICD_CODE
from raydist.readers.trees.custom import from_topics
from raydist.readers.trees.listing import Listing, steps
from raydist.topics.tree import Node, Topics, TopicTree


def read_cells(
    cells: Sequence[str], tree: TopicTree | None
) -> tuple[TopicTree, list[Topics], list[str]]:
    """The tree, each cell's topics in it, and the terms that the given `tree` lacked.

    Those join it at the top level. With no `tree`, the cells themselves make one.
    """
    terms = {cell: _terms(cell, tree) for cell in dict.fromkeys(cells)}
    distinct = list(dict.fromkeys(term for found in terms.values() for term in found))
    base = tree or _tree_of(distinct)
    ends = _ends_of_paths(base)
    ids = {term: _match(term, base, ends) for term in distinct}
    if strays := [term for term, id in ids.items() if id is None]:
        added = {term.casefold(): Node(term, term, None) for term in reversed(strays)}
        base = TopicTree([*base.nodes, *added.values()], about=base.about)
        ids |= {term: added[term.casefold()].id for term in strays}
    found = {cell: tuple(sorted({str(ids[term]) for term in terms[cell]})) for cell in terms}
    return base, [found[cell] for cell in cells], strays if tree else []


def _terms(cell: str, tree: TopicTree | None) -> list[str]:
    if isinstance(listed := structured(cell), list):
        return [text for item in listed if (text := str(item).strip())]
    if tree and tree.find(cell):
        return [cell]
    parts = [part for part in map(str.strip, cell.split("|")) if part]
    finer = [piece.strip() for part in parts for piece in re.split("[;,]", part)]
    return finer if all(tree.find(p) if tree else ICD_CODE.fullmatch(p) for p in finer) else parts


def _tree_of(terms: Sequence[str]) -> TopicTree:
    listing, spellings = Listing(Path("topic")), dict[str, str]()
    for number, term in enumerate(terms):
        names = [spellings.setdefault(name.casefold(), name) for name in steps(term)]
        listing.add_path(names, None, number)
    topics = listing.topics()
    with suppress(InputError):  # Where the codes are amiss, all are only names.
        if usable := [t for t in topics if is_known(t)] if are_codes(topics) else topics:
            tree = from_topics(usable, listing)
            tree.about = tree.about._replace(
                notes=["The topics were read as ICD-10 codes."] if tree.about.clinical else []
            )
            return tree
    return TopicTree(Node(*topic[:3]) for topic in topics)


def _ends_of_paths(tree: TopicTree) -> dict[tuple[str, ...], list[str]]:
    """Topics by their last few names, and by their whole path after a blank."""
    found = defaultdict(list)
    for node in tree.nodes:
        names = ("", *(tree.name(id).casefold() for id in tree.path(node.id)))
        for end in {names, names[-1:], names[-2:], names[-3:]}:
            found[end].append(node.id)
    return found


def _match(term: str, tree: TopicTree, ends: Mapping[tuple[str, ...], list[str]]) -> str | None:
    if term in tree and not term.endswith(tree.name(term)):
        return term  # An id of its own, and not one that was made of names.
    names = tuple(name.casefold() for name in steps(term))
    if len(found := ends.get(("", *names)) or ends.get(names) or tree.named(term)) == 1:
        return found[0]
    code = re.split(r"[\s:]", term.upper())[0]
    if tree.about.clinical and ICD_CODE.fullmatch(code):
        bare = re.sub("[.,]", "", code)
        spellings = (f"{bare[:3]}.{bare[3:end]}".rstrip(".") for end in range(len(bare), 2, -1))
        return next((id for id in spellings if id in tree), None)
    return code if tree.about.clinical and code in tree else None
