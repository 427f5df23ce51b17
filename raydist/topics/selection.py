"""Cutting a tree down to `--include` less `--exclude`."""

from collections.abc import Sequence

from raydist.errors import InputError
from raydist.topics import icd10
from raydist.topics.tree import TopicTree


def cut(
    tree: TopicTree,
    include: str | Sequence[str],
    exclude: str | Sequence[str],
    *,
    nonspecific: bool,
) -> TopicTree:
    if nonspecific and not (include or exclude):
        return tree
    chosen = [_select(tree, term) for term in _terms(tree, include)]
    kept = {leaf for leaves in chosen for leaf in leaves} or set(tree.leaves)
    if not nonspecific:
        named = {leaves[0] for leaves in chosen if len(leaves) == 1}
        kept = {leaf for leaf in kept if leaf in named or icd10.is_specific(tree.name(leaf))}
    for term in _terms(tree, exclude):
        kept.difference_update(_select(tree, term))
    if not kept:
        raise InputError(
            "No topic is left. Widen --include, narrow --exclude, or add --nonspecific."
        )
    return tree.restrict(kept)


def _terms(tree: TopicTree, given: str | Sequence[str]) -> list[str]:
    items = [given] if isinstance(given, str) else given
    split = (term for item in items for term in ([item] if tree.find(item) else item.split(",")))
    return [term.strip() for term in split if term.strip()]


def _select(tree: TopicTree, term: str) -> list[str]:
    leaves = [leaf for id in tree.find(term) for leaf in tree.leaves_under(id)]
    if tree.about.clinical:
        by_code = icd10.select(term, tree.leaves)
        # A bare number may be a chapter's, and a name may be one of several.
        leaves = leaves if term in tree else by_code or leaves
    if not leaves:
        forms = "a chapter (IX), a block (I20-I25), a category (E11) or a rising range (A00-B49)"
        raise InputError(
            f"{term!r} matches nothing in the topics. Give "
            f"{forms if tree.about.clinical else 'an id or a name'}; `raydist topics` lists them."
        )
    return leaves
