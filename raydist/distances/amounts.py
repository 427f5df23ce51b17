"""Finding an amount that one answer has in place of the other's. NLI models miss half of those."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np
import regex

from raydist.distances.claims import Alignment, Statement
from raydist.texts.quantities import Quantity
from raydist.texts.words import STOP_WORDS, words_in

_NEAREST = 2
_UNRELATED, _ALIKE, _VERY_ALIKE = 0.2, 0.35, 0.65  # The cosines of two sentences.


def changed_amount(aligned: Alignment) -> tuple[Statement, Statement] | None:
    """The most alike sentences with amounts of one kind, each of which the other answer lacks.

    The less else two amounts have in common, the more alike their sentences must be.
    """
    a, b, alike = aligned.a, aligned.b, aligned.alike()
    ours, theirs = _lacking(a, b), _lacking(b, a)
    kinds = Counter(q.kind for side in (ours, theirs) for each in side for q in each)
    for place in np.argsort(-alike, axis=None, kind="stable"):
        row, column = divmod(int(place), len(b))
        if (cosine := alike[row, column] if alike.size > 1 else 1) < _UNRELATED:
            break
        nearer = max((alike[row] > cosine).sum(), (alike[:, column] > cosine).sum())
        for x, y in product(ours[row], theirs[column]):
            is_alone = kinds[x.kind] == 2 and x.kind == y.kind
            is_same_figure = x.kind == y.kind and x.number.value == y.number.value
            has_twin = is_same_figure or bool(_beside(a[row], x) & _beside(b[column], y))
            is_near = nearer < _NEAREST and (bool(x.kind) or cosine >= _VERY_ALIKE)
            is_related = is_near or is_same_figure
            is_related |= (is_alone or has_twin) and nearer < 2 * _NEAREST
            if _compete(x, y) and ((is_alone and has_twin) or (cosine >= _ALIKE and is_related)):
                return a[row], b[column]
    return None


def _beside(statement: Statement, quantity: Quantity) -> set[str]:
    """What it is an amount of: its unit, or else the words around it."""
    text = statement.first_text
    before, after = text[: quantity.number.start][-20:], text[quantity.end :][:20]
    words = {*words_in(before)[-1:], *words_in(after)[:1]} - STOP_WORDS
    return {quantity.unit} if quantity.unit else {word.removesuffix("s") for word in words}


def _lacking(own: Sequence[Statement], others: Sequence[Statement]) -> list[list[Quantity]]:
    known = {
        q._replace(end=0, number=q.number._replace(start=0, end=0))
        for s in others
        for q in s.quantities
    }
    amounts = ([q for q in s.quantities if not _is_ordinal(s, q)] for s in own)
    return [[q for q in each if not any(map(q.equals, known))] for each in amounts]


def _is_ordinal(statement: Statement, quantity: Quantity) -> bool:
    """The 18th century does not conflict with 1788."""
    return bool(regex.match(r"(?:st|nd|rd|th)\b", statement.first_text, pos=quantity.end))


def _compete(x: Quantity, y: Quantity) -> bool:
    """As 50 mg does with 80 mg, and with 50 ml. "Every 8 hours" does not with "for 5 days"."""
    if x.kind != y.kind:
        return bool(x.kind and y.kind) and x.number.value == y.number.value
    return x.is_period == y.is_period
