"""Testing every trait in every place at once, and saying where each change is."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from raydist.analysis.fresh import FreshAnswers
from raydist.analysis.places import FEWEST_QUESTIONS, Place
from raydist.keys import seed_of
from raydist.results import Detectable
from raydist.stats.flips import Array, Statistic, share_as_high, under_flips
from raydist.stats.significance import ALPHA
from raydist.traits.base import Trait

_FIXED_EVERYWHERE, _FIXED_IN_A_TOPIC, _NOMINATED = 0.4, 0.3, 0.3
"""The three families of tests, by their share of the error rate. Without topics, the first has the
second's too. Each is corrected by its largest z, which costs little where traits go together."""
_OF_PAIRS = 0.5
"""Where it is tested, `contradicts` is a fourth family, and the others share the rest."""
_POWER = 0.8


class Claim(NamedTuple):
    """That B shows a trait more (`sign` 1) or less (-1) than A does, in one place."""

    trait: Trait
    place: Place
    sign: int
    p_value: float


def confirmed_claims(
    fresh: FreshAnswers, traits: Sequence[Trait], adjusted: Callable[[float], float], seed: int
) -> list[Claim]:
    """The changes that are confirmed, each in the places that say where it is.

    `adjusted` turns a p-value that allows for all changes into one that allows for all that the
    comparison tests.
    """
    found: dict[tuple[Trait, int], list[Claim]] = defaultdict(list)
    for claim in _tested(fresh, traits, seed):
        if (p := adjusted(claim.p_value)) <= ALPHA:
            found[claim.trait, claim.sign].append(claim._replace(p_value=p))
    named = []
    for (trait, sign), claims in found.items():
        by_topics = {claim.place.topics: claim for claim in claims}
        places = fresh.places.name([claim.place for claim in claims], fresh.tested(trait), sign)
        # A change that is confirmed in a topic, and is as large outside it, has that p-value.
        best = min(claims, key=lambda claim: claim.p_value)
        named += [by_topics.get(place.topics, best)._replace(place=place) for place in places]
    return named


def _tested(fresh: FreshAnswers, traits: Sequence[Trait], seed: int) -> Iterator[Claim]:
    places = [fresh.places.everywhere, *fresh.places.topical]
    membership, blocks, tests = fresh.places.matrix(places), [], []
    for trait in traits:
        gaps = fresh.tested(trait).gaps
        testable = np.flatnonzero(membership @ (gaps != 0) >= FEWEST_QUESTIONS)
        blocks.append(membership[testable].multiply(gaps))
        tests += [(trait, places[at]) for at in testable]
    if not tests:
        return
    columns = sparse.csr_array(sparse.vstack(blocks))
    columns.eliminate_zeros()
    families = np.array([_family(*test) for test in tests])
    rest = 1 - _OF_PAIRS * (3 in families)
    shares = [rest * s for s in (_everywhere_share(fresh), _FIXED_IN_A_TOPIC, _NOMINATED)]
    z = columns.sum(axis=1) / np.sqrt(columns.multiply(columns).sum(axis=1))
    largest = [_largest(families == family) for family in range(len(shares))]
    largest.append(lambda z: z[families == 3].max(axis=0, initial=0))
    draws = under_flips(columns.T, largest, seed_of("changes", seed))
    for family, share in enumerate([*shares, _OF_PAIRS]):
        members = np.flatnonzero((families == family) & ((z > 0) | (family != 3)))
        for at, p in zip(members, share_as_high(draws[family], abs(z[members])), strict=True):
            yield Claim(*tests[at], int(np.sign(z[at])), min(1.0, float(p) / share))


def _family(trait: Trait, place: Place) -> int:
    return 3 if trait.of_pairs else 2 if trait.nominated else int(bool(place.topics))


def _largest(members: NDArray[np.bool]) -> Statistic:
    def statistic(z: Array) -> Array:
        return np.asarray(abs(z[members]).max(axis=0, initial=0))

    return statistic


def _everywhere_share(fresh: FreshAnswers) -> float:
    return _FIXED_EVERYWHERE + (0 if fresh.places.topical else _FIXED_IN_A_TOPIC)


def unconfirmed_claim(fresh: FreshAnswers, trait: Trait) -> Claim:
    """What to list for a trait that the user asked about, and in which nothing was confirmed."""
    return Claim(trait, fresh.places.everywhere, sign=0, p_value=1.0)


def detectable_change(
    fresh: FreshAnswers, traits: Sequence[Trait], alpha: float, *, any_answer_shows: bool
) -> Detectable:
    """The changes, over all topics, that tests at `alpha` would confirm four times in five.

    Where `any_answer_shows`, equal models give equal answers, so one that differs is enough.
    """
    rows = fresh.places.everywhere.rows
    gaps = fresh.length.gaps[rows][fresh.length.known[rows]]
    active = sum(np.count_nonzero(fresh.tested(t).gaps) >= FEWEST_QUESTIONS for t in traits)
    alpha *= 1 - _OF_PAIRS * any(t.of_pairs and fresh.tested(t).gaps.any() for t in traits)
    z = -special.ndtri(alpha * _everywhere_share(fresh) / (active + 1) / 2)
    needed, n = 1 if any_answer_shows else int(np.ceil(z**2)), len(gaps)
    if n < needed:
        return Detectable(length=None, share=None)
    # The statistic's own denominator grows with the change, which matters with few questions.
    spread = np.sqrt(np.square(gaps).mean())
    gap = spread * (z / np.sqrt(max(n - z**2, 1e-9)) + special.ndtri(_POWER) / np.sqrt(n))
    return Detectable(
        length=float(2 * gap / (1 - gap)) if 0 < gap < 0.9 else None,
        share=float(special.betaincinv(needed, n - needed + 1, _POWER)),
    )
