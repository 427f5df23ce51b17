"""When a study that may stop early looks at its results."""

import math
import random
from collections.abc import Sequence
from typing import TypeVar

from raydist.hashing import seed_of
from raydist.stats.permutation import ALPHA

T = TypeVar("T")
_FIRST = 40
_GROWTH = 1.6


def looks(questions: int) -> list[int]:
    """Counts of questions that grow geometrically, up to all of them.

    They are fixed before any answer is seen, and the error rate is split between them. So
    all of their intervals hold together, and the one at which a study stops holds too.
    """
    steps = max(0, math.floor(math.log(questions / _FIRST, _GROWTH) - 0.3) + 1)
    return [*(round(_FIRST * _GROWTH**step) for step in range(steps)), questions]


def with_shares(ends: Sequence[int]) -> list[tuple[int, float]]:
    """Each look with its share of the error rate. The last has half, so waiting costs little."""
    early = [(end, 0.5 / len(ends[:-1])) for end in ends[:-1]]
    return [*early, (ends[-1], 0.5 if early else 1)]


def in_parts(questions: Sequence[T], seed: int, stop_early: bool) -> tuple[list[list[T]], float]:
    """The questions in a seeded order, cut at the looks; and the error rate for each look."""
    order = random.Random(seed_of("order", seed)).sample(questions, len(questions))
    ends = looks(len(questions)) if stop_early else [len(questions)]
    return [order[a:b] for a, b in zip([0, *ends], ends, strict=False)], ALPHA / len(ends)
