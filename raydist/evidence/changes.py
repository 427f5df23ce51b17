"""Testing every trait in every place at once, and finding where each change is."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from raydist.evidence.error_rate import ErrorRate
from raydist.evidence.fresh import FreshCases
from raydist.evidence.places import FEWEST_QUESTIONS, Place
from raydist.evidence.roles import Proof
from raydist.hashing import seed_of
from raydist.results.comparison import Detectable, covers
from raydist.stats.permutation import ALPHA, Array, PermutationTest, step_down
from raydist.stats.power import detectable_change
from raydist.traits.base import Trait

_FIXED_EVERYWHERE, _FIXED_IN_A_TOPIC, _NOMINATED, _OF_PAIRS = range(4)
_SHARES = np.array([0.4, 0.3, 0.3, 1.0])
"""Each kind of claim's share of the error rate, against the other kinds that a run tests. So the
few fixed traits overall are not drowned by the many in topics."""
_WITHIN_REACH = 3.0
"""A claim whose gaps could not give this z, even if all went one way, takes none of its share."""


class Claim(NamedTuple):
    """That B shows a trait more (`sign` 1) or less (-1) than A does, in one place."""

    trait: Trait
    place: Place
    sign: int
    p_value: float


def confirmed_claims(
    fresh: FreshCases, traits: Sequence[Trait], rate: ErrorRate, seed: int
) -> list[Claim]:
    """The changes that are confirmed, each in the places that say where it is."""
    found: dict[tuple[Trait, int], list[Claim]] = defaultdict(list)
    for claim in _tested(fresh, traits, seed):
        if (p := rate.adjusted(claim.p_value)) <= ALPHA:
            found[claim.trait, claim.sign].append(claim._replace(p_value=p))
    named = []
    for (trait, sign), claims in found.items():
        by_topics = {claim.place.topics: claim for claim in claims}
        places = fresh.places.name([claim.place for claim in claims], fresh.tested(trait), sign)
        # A change that is confirmed in a topic, and is as large outside it, has that p-value.
        best = min(claims, key=lambda claim: claim.p_value)
        named += [by_topics.get(place.topics, best)._replace(place=place) for place in places]
    return named


def _tested(fresh: FreshCases, traits: Sequence[Trait], seed: int) -> list[Claim]:
    """A claim for each trait in each place where enough cases differ in it."""
    places = [fresh.places.everywhere, *fresh.places.topical]
    membership, blocks, tests = fresh.places.matrix(places), [], []
    for trait in traits:
        gaps = fresh.tested(trait).gaps
        testable = np.flatnonzero(membership @ (gaps != 0) >= FEWEST_QUESTIONS)
        blocks.append(membership[testable].multiply(gaps))
        tests += [(trait, places[at]) for at in testable]
    if not tests:
        return []
    columns = sparse.csr_array(sparse.vstack(blocks))
    columns.eliminate_zeros()
    kinds = np.array([_kind(*test) for test in tests])
    reach = abs(columns).sum(axis=1) / np.sqrt(columns.power(2).sum(axis=1))
    sizes = np.bincount(kinds, reach >= _WITHIN_REACH).clip(min=1)
    log_weights = np.log(_SHARES[kinds] / sizes[kinds])[:, None]
    only_rises = kinds == _OF_PAIRS

    def statistic(z: Array) -> Array:
        """About the logarithm of a claim's weight over its own p-value."""
        z[only_rises] = z[only_rises].clip(min=0)
        return np.asarray(z**2 / 2 + log_weights)

    test = PermutationTest.of_gaps(columns.T)
    p_values = step_down(map(statistic, test.draws(seed_of("changes", seed))))
    return [
        Claim(trait, place, int(np.sign(z)), float(p))
        for (trait, place), z, p in zip(tests, test.observed, p_values, strict=True)
        if z > 0 or (z < 0 and not trait.of_pairs)
    ]


def _kind(trait: Trait, place: Place) -> int:
    if trait.of_pairs:
        return _OF_PAIRS
    if trait.nominated:
        return _NOMINATED
    return _FIXED_IN_A_TOPIC if place.topics else _FIXED_EVERYWHERE


def unconfirmed_claims(
    fresh: FreshCases, traits: Sequence[Trait], named: Collection[str], listed: Sequence[Claim]
) -> list[Claim]:
    """Claims that only give the values of the `named` traits in which no change is `listed`."""
    silent = {name for name in named if not any(covers(name, c.trait.name) for c in listed)}
    return [
        Claim(trait, fresh.places.everywhere, 0, 1.0) for trait in traits if trait.name in silent
    ]


def smallest_change(fresh: FreshCases, fixed: Sequence[Trait], alpha: float) -> Detectable:
    """The changes over all topics that would be confirmed, if the changes had the rate `alpha`."""
    rows = fresh.places.everywhere.rows
    active = sum(np.count_nonzero(fresh.tested(t).gaps) >= FEWEST_QUESTIONS for t in fixed)
    share = _SHARES[_FIXED_EVERYWHERE] + (0 if fresh.places.topical else _SHARES[_FIXED_IN_A_TOPIC])
    if any(trait.of_pairs and fresh.tested(trait).gaps.any() for trait in fixed):
        share /= 1 + _SHARES[_OF_PAIRS]
    return detectable_change(
        fresh.length.gaps[rows][fresh.length.known[rows]],
        alpha * share / (active + 1),
        any_answer_shows=fresh.roles.proof is Proof.DISTANCE,
    )
