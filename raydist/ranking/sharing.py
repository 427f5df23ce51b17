"""Choosing each pair's tuples so that many pairs can use the same questions and answers."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from raydist.cases import Pair
from raydist.topics import Topics

Ratings = Mapping[Topics, float]
"""A pair's expected distance on some tuples, in standard deviations of one question's."""

_SWEEPS = 3


def choose(ratings: Mapping[Pair, Ratings], count: int, price: float) -> dict[Pair, list[Topics]]:
    """Each pair's `count` best tuples, after a `price` for each generation that it alone needs.

    Pairs choose in turn, and then again in the light of all others' choices.
    """
    askers: dict[Topics, Counter[str | None]] = defaultdict(Counter)  # None is the writer.
    chosen: dict[Pair, list[Topics]] = {pair: [] for pair in ratings}
    for pair in [*ratings] * _SWEEPS:
        needed = (None, *pair)
        for topics in chosen[pair]:
            askers[topics].subtract(needed)
        worth = {
            topics: rating - price * sum(not askers[topics][who] for who in needed)
            for topics, rating in ratings[pair].items()
        }
        chosen[pair] = heapq.nlargest(count, worth, key=worth.__getitem__)
        for topics in chosen[pair]:
            askers[topics].update(needed)
    return {
        pair: sorted(own, key=ratings[pair].__getitem__, reverse=True)
        for pair, own in chosen.items()
    }


def generations(chosen: Mapping[Pair, Iterable[Topics]], samples: int) -> int:
    """What it takes to give each of these tuples one question."""
    models: dict[Topics, set[str]] = defaultdict(set)
    for pair, own in chosen.items():
        for topics in own:
            models[topics].update(pair)
    return sum(1 + samples * len(each) for each in models.values())
