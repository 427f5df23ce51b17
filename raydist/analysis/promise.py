"""How promising a nominee looks so far. It decides what is asked next, and is never a finding."""

from collections.abc import Iterable, Mapping

import numpy as np

from raydist.analysis.answered import Answered
from raydist.analysis.confirmation import ByQuestion, control_for, distances
from raydist.questions.drawing import Nominee
from raydist.topics import TopicTree
from raydist.traits.base import Trait, Values

_LUCKIEST_TRAIT = 1.7  # The z that one of several traits often reaches by chance, either way.


def by_distance(tree: TopicTree, nominee: Nominee, own: ByQuestion, baseline: ByQuestion) -> float:
    """The z of a nominee's distances above those against which it will be tested."""
    rest = control_for(tree, nominee, distances(baseline), None)
    return _rise(np.array([*distances(own).values()]), np.array(rest))


def by_traits(
    own: Answered, baseline: Answered, traits: Mapping[str, Trait], sought: str | None
) -> float:
    """The like for the trait whose gaps depart most from the baseline's, less its luck."""

    def each() -> Iterable[float]:
        for name, trait in traits.items():
            z = _rise(*(side[trait].gaps[side[trait].known] for side in (own, baseline)))
            yield max(z, -z - _LUCKIEST_TRAIT) if name == sought else abs(z) - _LUCKIEST_TRAIT

    return max(each(), default=-np.inf)


def _rise(own: Values, rest: Values) -> float:
    """With the smaller of two standard errors, so that a doubt favours the nominee."""
    if min(len(own), len(rest)) < 2 or not (spread := np.concatenate([own, rest]).var()) > 1e-18:
        return 0.0
    pooled = spread * (1 / len(own) + 1 / len(rest))
    welch = own.var(ddof=1) / len(own) + rest.var(ddof=1) / len(rest)
    # A few answers that happen to be alike say little of their spread.
    return float((own.mean() - rest.mean()) / np.sqrt(np.clip(welch, pooled / 1.5, pooled)))
