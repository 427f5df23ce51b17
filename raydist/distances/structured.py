"""The distance between tool calls, or between JSON answers, by their structure."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from statistics import fmean
from typing import Any

from raydist.dialogue import to_json
from raydist.distances.estimators import Between
from raydist.structure import Structure, is_prose, leaves, structure_of

_PROSE_WEIGHT = 0.25  # Of what is said beside tool calls.
_ORDER_WEIGHT = 0.5  # Of the order in which an episode calls them.
_MOST_MATCHED = 50

Leaf = Callable[[Any, Any], float]


def by_structure(between: Between, is_read: Callable[[Any], bool] = is_prose) -> Between:
    """The distance `between`, which is left to prose and to the values that it can read."""

    def leaf(a: Any, b: Any) -> float:
        if to_json(a) == to_json(b):
            return 0.0
        return min(1.0, between([(a, b)])[0]) if is_read(a) and is_read(b) else 1.0

    def distance(first: str, second: str) -> float:
        a, b = structure_of(first), structure_of(second)
        if bool(a and a.is_calls) != bool(b and b.is_calls):
            return 1.0
        if not (a and b):
            return between([(first, second)])[0]
        return _calls(a, b, leaf, between) if a.is_calls else _values(a.value, b.value, leaf)

    def each(pairs: Sequence[tuple[str, str]]) -> list[float]:
        if not any(structure_of(text) for pair in pairs for text in pair):
            return between(pairs)
        return [distance(*sorted(pair)) for pair in pairs]

    return each


def _overall(parts: Sequence[float]) -> float:
    """Halfway between the worst part and the mean, so that one wrong field of many still counts."""
    return (max(parts) + fmean(parts)) / 2


def _values(a: Any, b: Any, leaf: Leaf) -> float:
    first, second = dict(leaves(a)), dict(leaves(b))
    parts = [leaf(first[path], second[path]) for path in first if path in second]
    return _overall(parts + [1.0] * len(first.keys() ^ second.keys()))


def _calls(a: Structure, b: Structure, leaf: Leaf, between: Between) -> float:
    """Calls of one tool are paired, the closest first. Any that is left over is at 1."""
    left, right = a.value[:_MOST_MATCHED], b.value[:_MOST_MATCHED]
    candidates = sorted(
        (_values(x["arguments"], y["arguments"], leaf), i, j)
        for i, x in enumerate(left)
        for j, y in enumerate(right)
        if x["name"] == y["name"]
    )
    paired: dict[int, int] = {}
    parts = []
    for distance, i, j in candidates:
        if i not in paired and j not in paired.values():
            paired[i] = j
            parts.append(distance)
    rest = zip(a.value[_MOST_MATCHED:], b.value[_MOST_MATCHED:], strict=False)
    parts += [float(x != y) for x, y in rest]
    parts += [1.0] * (max(len(a.value), len(b.value)) - len(parts))
    said = between([(a.prose, b.prose)])[0] if a.prose and b.prose else float(a.prose != b.prose)
    return max(_overall(parts), _PROSE_WEIGHT * said, _ORDER_WEIGHT * _reordering(a, b))


def _reordering(a: Structure, b: Structure) -> float:
    """The share of two episodes' steps with calls that can't be lined up."""
    if not (a.sequence or b.sequence):
        return 0.0
    first, second = (x.sequence or [tuple(call["name"] for call in x.value)] for x in (a, b))
    return 1 - SequenceMatcher(None, first, second).ratio()
