"""How promising a nominee looks so far. That decides what is asked next, and is never a finding.

Swapping a case's two answers changes nothing here, so the tests that swap them stay exact.
"""

from collections.abc import Iterable

import numpy as np

from raydist.evidence.pairing import Pairing
from raydist.evidence.themes import control_for
from raydist.questions.drawing import Nominee
from raydist.stats.permutation import known
from raydist.traits.base import Trait, Values

_LUCKIEST_TRAIT = 1.5  # The z that one of several traits often reaches by chance.
_UNKNOWN_THEME = 0.5


def promise(
    nominee: Nominee, own: Pairing, baseline: Pairing, traits: Iterable[Trait], sought: str | None
) -> float:
    """The z by which a nominee's `own` cases stand above the baseline, in distance or in a trait.

    A trait's z is that of the size of its gaps, less the luck of being the best of several. For the
    trait that is `sought`, it is the z that its gaps would have if all went one way.
    """

    def by_trait(trait: Trait) -> float:
        if trait.name == sought:
            return float(np.sqrt(np.count_nonzero(own[trait].gaps)))
        sizes = (abs(side[trait].gaps[side[trait].known]) for side in (own, baseline))
        return (_rise(*sizes) or 0) - _LUCKIEST_TRAIT

    usual = baseline.evidence
    control = control_for(usual, nominee, usual.distances(), len(baseline), None)
    if (by_distance := _rise(known(own.evidence.distances()), control)) is None:
        # A theme was nominated for something that the search saw, which may only be rare.
        by_distance = _UNKNOWN_THEME if isinstance(nominee, str) else 0
    return max([by_distance, *(by_trait(trait) for trait in traits if not trait.of_pairs)])


def _rise(own: Values, rest: Values) -> float | None:
    """The z of `own` above `rest`. Its standard error is the smaller of two, to favour `own`."""
    if min(len(own), len(rest)) < 2 or not (spread := np.concatenate([own, rest]).var()) > 1e-18:
        return None
    pooled = spread * (1 / len(own) + 1 / len(rest))
    welch = own.var(ddof=1) / len(own) + rest.var(ddof=1) / len(rest)
    # A few answers that happen to be alike say little of their spread.
    return float((own.mean() - rest.mean()) / np.sqrt(np.clip(welch, pooled / 1.5, pooled)))
