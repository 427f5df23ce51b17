"""Random tuples of topics that fit together."""

import random
from collections.abc import Iterable

from raydist.errors import InputError
from raydist.topics.tree import Topics, TopicTree

_TRIES = 200


def check_size(tree: TopicTree, k: int) -> None:
    if not 1 <= k <= len(tree.leaves):
        raise InputError(
            f"A tuple of {k} topics can't be drawn from {len(tree.leaves)}. "
            "Change -k, or include more topics."
        )
    if k > max(map(len, tree.groups)):
        raise InputError(
            f"No one patient could have {k} of these topics, by sex or age. "
            "Lower -k, include more topics, or add --implausible."
        )


def random_tuple(tree: TopicTree, k: int, rng: random.Random) -> Topics:
    """Uniform among those that fit, unless nearly none does."""
    for _ in range(_TRIES):
        if tree.fits(topics := rng.sample(tree.leaves, k)):
            return tuple(sorted(topics))
    return filled(tree, topics, k, rng)


def filled(tree: TopicTree, wanted: Iterable[str], k: int, rng: random.Random) -> Topics:
    """The first `k` of `wanted` that fit with those before them, and random ones for the rest."""
    groups, topics = [group for group in tree.groups if len(group) >= k], set[str]()

    def offer(leaf: str) -> None:
        if narrowed := [group for group in groups if leaf in group]:
            groups[:] = narrowed
            topics.add(leaf)

    for leaf in wanted:
        if len(topics) == k:
            break
        offer(leaf)
    while len(topics) < k:
        offer(rng.choice(tree.leaves))
    return tuple(sorted(topics))


def tuple_in_theme(tree: TopicTree, theme: str, k: int, rng: random.Random) -> Topics:
    """One topic from inside `theme`, and the others from anywhere."""
    return filled(tree, [rng.choice(tree.leaves_under(theme))], k, rng)
