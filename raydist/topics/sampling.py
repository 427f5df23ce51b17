"""Random tuples of topics."""

import random

from raydist.errors import InputError
from raydist.topics.tree import Topics, TopicTree


def check_size(tree: TopicTree, k: int) -> None:
    if not 1 <= k <= len(tree.leaves):
        raise InputError(
            f"A tuple of {k} topics can't be drawn from {len(tree.leaves)}. "
            "Change -k, or include more topics."
        )


def random_tuple(tree: TopicTree, k: int, rng: random.Random) -> Topics:
    return tuple(sorted(rng.sample(tree.leaves, k)))


def tuple_in_theme(tree: TopicTree, theme: str, k: int, rng: random.Random) -> Topics:
    """One topic from inside `theme`, and the others from anywhere."""
    topics = {rng.choice(tree.leaves_under(theme))}
    while len(topics) < k:
        topics.add(rng.choice(tree.leaves))
    return tuple(sorted(topics))
