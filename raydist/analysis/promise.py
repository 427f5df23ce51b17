"""How promising a nominee looks so far. It decides what is asked next, and is never a finding.

Swapping a question's two answers changes nothing here, so the tests that flip signs stay exact.
"""

from collections.abc import Mapping

import numpy as np

from raydist.analysis.answered import Answered
from raydist.analysis.confirmation import ByQuestion, control_for, distances
from raydist.questions.drawing import Nominee
from raydist.topics import TopicTree
from raydist.traits.base import Trait, Values

_LUCKIEST_TRAIT = 1.5  # The z that one of several traits often reaches by chance.
_UNKNOWN_THEME = 0.5


def by_distance(tree: TopicTree, nominee: Nominee, own: ByQuestion, baseline: ByQuestion) -> float:
    """The z of a nominee's distances above those against which it will be tested."""
    rest = control_for(tree, nominee, distances(baseline), None)
    z = _rise(np.array([*distances(own).values()]), np.array(rest))
    # A theme was nominated for something that the search saw, which may only be rare.
    return _UNKNOWN_THEME * isinstance(nominee, str) if z is None else z


def by_traits(
    own: Answered, baseline: Answered, traits: Mapping[str, Trait], sought: str | None
) -> float:
    """The like for the trait whose gaps most outgrow the baseline's, less its luck.

    For the one that is `sought`, it is the z that its gaps would have if all went one way.
    """

    def z_of(name: str, trait: Trait) -> float:
        if name == sought:
            return float(np.sqrt(np.count_nonzero(own[trait].gaps)))
        sizes = (abs(side[trait].gaps[side[trait].known]) for side in (own, baseline))
        return (_rise(*sizes) or 0) - _LUCKIEST_TRAIT

    return max((z_of(name, trait) for name, trait in traits.items()), default=-np.inf)


def _rise(own: Values, rest: Values) -> float | None:
    """With the smaller of two standard errors, so that a doubt favours the nominee."""
    if min(len(own), len(rest)) < 2 or not (spread := np.concatenate([own, rest]).var()) > 1e-18:
        return None
    pooled = spread * (1 / len(own) + 1 / len(rest))
    welch = own.var(ddof=1) / len(own) + rest.var(ddof=1) / len(rest)
    # A few answers that happen to be alike say little of their spread.
    return float((own.mean() - rest.mean()) / np.sqrt(np.clip(welch, pooled / 1.5, pooled)))
