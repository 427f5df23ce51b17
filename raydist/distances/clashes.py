"""From the conflicts between single answers to those between two models, on one question."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import combinations, product
from statistics import fmean

from raydist.distances.base import AnswerPair, texts
from raydist.distances.estimators import Clash, Clashes, Measurement, Scoring, estimate_distance
from raydist.distances.structured import by_structure
from raydist.structure import is_prose, structure_of
from raydist.texts.numbers import ordinary
from raydist.texts.quantities import quantities_in

FLAGGED = 0.5
"""Two answers conflict if they are further apart than this."""

_SHOWN = 600  # Characters of an answer that has no sentences, such as a tool call.

Pair = tuple[str, str]


def measure_clashes(
    case: AnswerPair, scoring: Scoring, clash: Callable[[str, str], Clash]
) -> Measurement:
    """The usual estimate, and the shares of the pairs of answers that conflict.

    A conflict need not pass from one pair to the next, so equal models' excess may lean either way,
    and its sign can't be flipped. The tests therefore set each model's early samples against both
    models' later ones. That gap is the excess on average, and a swap changes only its sign.
    """
    between = by_structure(lambda pairs: [clash(*pair).distance for pair in pairs], _is_claim)
    measured = estimate_distance(between, texts(case.a), texts(case.b), scoring)
    if measured.distance is None:
        return measured
    a, b = texts(case.a), texts(case.b)
    if scoring.estimator == "coupled" and scoring.samples == 1:
        a, b = a[:1], b[:1]
    distance = cache(lambda x, y: between([(x, y)])[0])

    def whole(*groups: Iterable[tuple[str | None, str | None]]) -> list[Pair]:
        return [(x, y) for group in groups for x, y in group if x and y]

    def share(pairs: Iterable[Pair]) -> float:
        return fmean(distance(*pair) > FLAGGED for pair in pairs)

    both = whole(zip(a, b, strict=False))
    across, gap, lean = whole(product(a, b)), None, measured.lean
    own = share(within) if (within := whole(combinations(a, 2), combinations(b, 2))) else None
    if len(both) > 1:
        (early_a, early_b), (late_a, late_b) = (
            zip(*half, strict=True) for half in (both[::2], both[1::2])
        )
        same = whole(product(early_a, late_a), product(early_b, late_b))
        crossed = whole(product(early_a, late_b), product(late_a, early_b))
        gap = share(crossed) - share(same)
        lean = fmean(distance(*pair) for pair in crossed) - fmean(distance(*pair) for pair in same)
        across = crossed if scoring.estimator == "coupled" else across
    elif scoring.estimator == "coupled" and scoring.samples == 1:
        own, gap = 0.0, share(across)  # With the same noise, a model gives the same answer.
    elif measured.excess is not None:
        lean = 0.0

    worst = max([*across, *both], key=lambda pair: distance(*pair))
    found = None
    if distance(*worst) > FLAGGED:
        is_plain = not any(map(structure_of, worst))
        sentences = clash(*worst).sentences if is_plain else [text[:_SHOWN] for text in worst]
        found = Clash(distance(*worst), sentences)
    lean = None if lean is None else round(lean, 12)
    return measured._replace(lean=lean, clashes=Clashes(own, share(across), gap, found))


def _is_claim(value: object) -> bool:
    """Prose, or an amount with its unit, which has other spellings."""
    if not isinstance(value, str):
        return False
    return is_prose(value) or any(
        each.kind and not value[: each.number.start] and not value[each.end :]
        for each in quantities_in(ordinary(value[:100]))
    )
