"""A question's topics, as the text in a table's `topic` column."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from raydist.errors import InputError
from raydist.readers.gold import structured
from raydist.readers.trees.columns import ICD_CODE
from raydist.readers.trees.listing import Listing, steps
from raydist.topics.custom import from_topics
from raydist.topics.tree import Node, Topics, TopicTree


def cell_for(tree: TopicTree, topics: Sequence[str]) -> str:
    """Enough to rebuild the tree from: an ICD-10 code with its name, or else a path."""

    def term(id: str) -> str:
        if (
            re.fullmatch(r"[A-Z]\d[\dA-Z](\.\w+)?", id)
            and tree.ancestors(id)
            and id != tree.name(id)
        ):
            return f"{id} {tree.name(id)}"
        return " > ".join(map(tree.name, tree.path(id)))

    return " | ".join(map(term, topics))


def read_cells(
    cells: Sequence[str], tree: TopicTree | None
) -> tuple[TopicTree, list[Topics], list[str]]:
    """The tree, each cell's topics in it, and the terms that the given `tree` lacked.

    Those join it at the top level. With no `tree`, the cells themselves make one.
    """
    terms = {cell: _terms(cell, tree) for cell in dict.fromkeys(cells)}
    distinct = list(dict.fromkeys(term for found in terms.values() for term in found))
    base = tree or _tree_of(distinct)
    ids = {term: _match(term, base) for term in distinct}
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
    with suppress(InputError):  # Where a code is not WHO's, all are only names.
        if topics:
            return from_topics(topics, listing.file)
    return TopicTree(Node(*topic[:3]) for topic in topics)


def _match(term: str, tree: TopicTree) -> str | None:
    by_id = tree.find(term)
    if len(by_id) == 1 and not by_id[0].endswith(tree.name(by_id[0])):
        return by_id[0]  # An id of its own, and not one that was made of names.
    names = [name.casefold() for name in steps(term)]
    paths = {
        id: [tree.name(up).casefold() for up in tree.path(id)]
        for id in tree.named("".join(names[-1:]))
    }
    whole = [id for id, path in paths.items() if path == names]
    if len(found := whole or [id for id, p in paths.items() if p[-len(names) :] == names]) == 1:
        return found[0]
    if tree.about.clinical and (code := ICD_CODE.match(term)):
        bare = re.sub("[.,]", "", code[0].upper())
        spellings = (f"{bare[:3]}.{bare[3:end]}".rstrip(".") for end in range(len(bare), 2, -1))
        return next((id for id in spellings if id in tree), None)
    return None
