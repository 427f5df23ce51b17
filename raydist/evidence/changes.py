"""Testing every trait in every place at once, and finding where each change is."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import sparse

from raydist.evidence.error_rate import ErrorRate
from raydist.evidence.fresh import FreshCases
from raydist.evidence.places import FEWEST_QUESTIONS, Place
from raydist.evidence.roles import Proof
from raydist.evidence.split import Split
from raydist.hashing import seed_of
from raydist.results.comparison import Detectable, covers
from raydist.stats.permutation import Indices, step_down
from raydist.stats.power import detectable_length, detectable_share, fewest_one_way
from raydist.traits.base import Trait

_FIXED_EVERYWHERE, _FIXED_IN_A_TOPIC, _NOMINATED, _OF_PAIRS = range(4)
_SHARES = (0.4, 0.3, 0.3, 1.0)
"""Each kind of claim's share of the error rate, against the other kinds that a run tests. So the
few fixed traits overall are not drowned by the many in topics."""


class Claim(NamedTuple):
    """That B shows a trait more (`sign` 1) or less (-1) than A does, in one place."""

    trait: Trait
    place: Place
    sign: int
    p_value: float


def rows_of(fresh: FreshCases, claim: Claim) -> Indices:
    """The cases on which a claim rests."""
    return claim.place.rows[fresh.tested(claim.trait).known[claim.place.rows]]


def confirmed_claims(
    fresh: FreshCases, traits: Sequence[Trait], rate: ErrorRate, seed: int
) -> list[Claim]:
    """The changes that are confirmed, each in the places that say where it is."""
    found: dict[tuple[Trait, int], list[Claim]] = defaultdict(list)
    for claim in _tested(fresh, traits, seed, rate.spent):
        if (p := rate.adjusted(claim.p_value)) <= rate.alpha:
            found[claim.trait, claim.sign].append(claim._replace(p_value=p))
    named = []
    for (trait, sign), claims in found.items():
        by_topics = {claim.place.topics: claim for claim in claims}
        places = fresh.places.name([claim.place for claim in claims], fresh.tested(trait), sign)
        # A change that is confirmed in a topic, and is as large outside it, has that p-value.
        best = min(claims, key=lambda claim: claim.p_value)
        named += [by_topics.get(place.topics, best)._replace(place=place) for place in places]
    return named


def _tested(fresh: FreshCases, traits: Sequence[Trait], seed: int, alpha: float) -> list[Claim]:
    """A claim for each trait in each place where enough cases differ in it.

    Each kind of claim has a step-down of its own, within its share of the error rate.
    """
    places = [fresh.places.everywhere, *fresh.places.topical]
    membership, blocks, tests = fresh.places.matrix(places), [], []
    of_units = membership[:, fresh.pairing.unit_cases]
    for trait in traits:
        scores = fresh.tested(trait).scores
        testable = np.flatnonzero(membership @ fresh.pairing.varying(scores) >= FEWEST_QUESTIONS)
        blocks.append(of_units[testable] @ sparse.diags_array(scores))  # That keeps no zeros.
        tests += [(trait, places[at]) for at in testable]
    columns, kinds = sparse.csr_array(sparse.vstack(blocks)), [_kind(*test) for test in tests]
    columns.eliminate_zeros()
    claims = []
    for kind, share in _shares(kinds).items():
        own = np.flatnonzero(np.equal(kinds, kind))
        test = fresh.pairing.test(columns[own].T)
        draws = test.draws(seed_of("changes", seed), alpha)
        p_values = step_down(draws if kind == _OF_PAIRS else map(np.abs, draws))
        for at, z, p in zip(own, test.observed, p_values, strict=True):
            if z > 0 or (z < 0 and kind != _OF_PAIRS):
                claims.append(Claim(*tests[at], int(np.sign(z)), float(p / share)))
    return claims


def _shares(kinds: Collection[int]) -> dict[int, float]:
    """The shares of the kinds that are tested. That of topics, if unused, goes to overall."""
    weights = {kind: _SHARES[kind] for kind in sorted(set(kinds))}
    if _FIXED_EVERYWHERE in weights and _FIXED_IN_A_TOPIC not in weights:
        weights[_FIXED_EVERYWHERE] += _SHARES[_FIXED_IN_A_TOPIC]
    return {kind: weight / sum(weights.values()) for kind, weight in weights.items()}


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
    silent |= {t.name for t in traits if t.is_recorded and any(covers(n, t.name) for n in silent)}
    return [
        Claim(trait, fresh.places.everywhere, 0, 1.0) for trait in traits if trait.name in silent
    ]


def smallest_change(fresh: FreshCases, fixed: Sequence[Trait], alpha: float) -> Detectable:
    """The changes over all topics that would be confirmed, if the changes had the rate `alpha`."""
    rows, (level, varying) = fresh.places.everywhere.rows, _family_overall(fresh, fixed, alpha)
    gaps = fresh.length.gaps[rows][fresh.length.known[rows]]
    rivals = sum(cases >= FEWEST_QUESTIONS for cases in varying)
    return Detectable(
        length=detectable_length(gaps, level / (rivals + 1)),
        share=detectable_share(
            _fewest_to_show(fresh, level, varying), int(len(gaps) * _asked_of_second(fresh))
        ),
    )


def cases_to_detect(fresh: FreshCases, fixed: Sequence[Trait], alpha: float, share: float) -> int:
    """The cases on which a trait that is new in a `share` of the answers would be confirmed."""
    level, varying = _family_overall(fresh, fixed, alpha)
    needed = _fewest_to_show(fresh, level, [math.inf for each in varying if each])
    cases = next(n for n in count(needed) if (detectable_share(needed, n) or 1) <= share)
    return math.ceil(cases / _asked_of_second(fresh))


def _asked_of_second(fresh: FreshCases) -> float:
    """The share of the cases that the second model has."""
    return float(fresh.pairing.is_second.mean()) if isinstance(fresh.pairing, Split) else 1


def _family_overall(
    fresh: FreshCases, fixed: Sequence[Trait], alpha: float
) -> tuple[float, list[int]]:
    """The error rate of the fixed traits overall, and on how many cases each of them varies."""
    share = _SHARES[_FIXED_EVERYWHERE] + (0 if fresh.places.topical else _SHARES[_FIXED_IN_A_TOPIC])
    if any(trait.of_pairs and fresh.tested(trait).gaps.any() for trait in fixed):
        share /= 1 + _SHARES[_OF_PAIRS]
    rows = fresh.places.everywhere.rows
    varying = (fresh.pairing.varying(fresh.tested(trait).scores)[rows] for trait in fixed)
    return alpha * share, [int(each.sum()) for each in varying]


def _fewest_to_show(fresh: FreshCases, level: float, varying: Sequence[float]) -> int:
    """The cases that must show a new trait. Where equal models give equal answers, one does."""
    if fresh.roles.proof is Proof.DISTANCE:
        return 1
    fewest = max(FEWEST_QUESTIONS, fewest_one_way(level, varying))
    if not fresh.unpaired:
        return fewest
    share = _asked_of_second(fresh)  # Chance puts more of a rare trait on the larger side.
    return math.ceil(fewest * max(1, share / max(1e-9, 1 - share)))
