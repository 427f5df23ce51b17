"""When a study that may stop early looks at its results."""

import math

_FIRST = 40
_GROWTH = 1.6


def looks(questions: int) -> list[int]:
    """Counts of questions that grow geometrically, up to all of them.

    They are fixed before any answer is seen, and the error rate is split evenly between them. So
    all of their intervals hold together, and the one at which a study stops holds too.
    """
    steps = max(0, math.floor(math.log(questions / _FIRST, _GROWTH) - 0.3) + 1)
    return [*(round(_FIRST * _GROWTH**step) for step in range(steps)), questions]
