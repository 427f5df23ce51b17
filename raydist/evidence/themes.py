"""Testing whether the nominated topics are further apart than the others, on fresh cases."""

from collections.abc import Sequence
from statistics import fmean, median_low
from typing import Any

import numpy as np
from scipy import sparse

from raydist.evidence.changes import Claim
from raydist.evidence.difference import excess_gaps
from raydist.evidence.error_rate import ErrorRate
from raydist.evidence.fresh import FreshCases
from raydist.evidence.places import Place
from raydist.evidence.roles import Proof, Roles
from raydist.evidence.table import Evidence
from raydist.hashing import seed_of
from raydist.questions.drawing import Nominee
from raydist.results.comparison import Distinguisher, Theme
from raydist.stats.intervals import estimate, span_of
from raydist.stats.permutation import (
    REST,
    Array,
    Indices,
    PermutationTest,
    known,
    own_p_values,
    step_down,
)
from raydist.stats.power import detectable_effect


def tested_nominees(
    fresh: FreshCases, changes: Sequence[Claim], rate: ErrorRate, seed: int
) -> tuple[list[Theme], list[Distinguisher]]:
    """The findings on the nominees that have any distance: subtrees, and tuples of topics.

    One is confirmed if it is above the baseline, and also shows what equal models could not: by
    its distances, or else by one of the confirmed `changes` there.
    """
    evidence, roles, distances = fresh.evidence, fresh.roles, fresh.evidence.distances()
    values = {n: known(distances[cases]) for n, cases in roles.confirmation.items()}
    if not (nominees := [nominee for nominee in values if len(values[nominee])]):
        return [], []
    proofs = [
        1.0 if nominee in roles.dropped else min(p, _least_p_near(fresh, changes, nominee))
        for nominee, p in zip(nominees, _proof_p(fresh, nominees, rate, seed), strict=True)
    ]
    above = _above_p(fresh, nominees, seed, rate.spent) if min(proofs) < 1 else proofs
    baseline = known(distances[: roles.baseline]).tolist()
    themes, distinguishers = [], []
    for nominee, above_p, proof_p in zip(nominees, above, proofs, strict=True):
        # Without proof of their own, themes are confirmed within the changes' share.
        alone = min(1.0, above_p / rate.look)
        p = max(alone if roles.proof is Proof.NONE else rate.adjusted(above_p), proof_p)
        own = values[nominee].tolist()
        distance = estimate(own, span_of([*own, *baseline]))
        finding: dict[str, Any] = {
            "distance": distance,
            "confirmed": p <= rate.alpha and distance.mean > fmean(baseline),
            "p_value": p,
            "dropped": nominee in roles.dropped,
        }
        if isinstance(nominee, str):
            themes.append(Theme(id=nominee, name=evidence.tree.name(nominee), **finding))
        else:
            distinguishers.append(Distinguisher(topics=evidence.topics(nominee), **finding))
    for findings in (themes, distinguishers):
        findings.sort(key=lambda finding: (not finding.confirmed, -finding.distance.mean))
    return themes, distinguishers


def control_for(
    evidence: Evidence, nominee: Nominee, values: Array, baseline: int, held_out: Indices | None
) -> Array:
    """The `values` against which a nominee is tested: for a theme, the baseline's outside it.

    A large theme lifts the baseline itself, which is a mixture of the two parts. So to be above
    the part outside is to be above the whole.
    """
    whole = known(values[:baseline])
    if not isinstance(nominee, str):
        return whole
    cases = range(baseline) if held_out is None else held_out
    within = (evidence.tree.sum_encoding(evidence.cases[case].question.topics) for case in cases)
    outside = known(
        values[[case for case, ids in zip(cases, within, strict=True) if nominee not in ids]]
    )
    return outside if held_out is not None or len(outside) >= len(whole) / 8 else whole


def smallest_rise(fresh: FreshCases, findings: int, alpha: float) -> float | None:
    """The rise in distance by which a typical nominee would be confirmed, as one of `findings`."""
    roles, distances = fresh.roles, fresh.evidence.distances()
    control = distances[: roles.baseline] if roles.held_out is None else distances[roles.held_out]
    sizes = (
        roles.dropped.get(nominee) or len(known(distances[cases]))
        for nominee, cases in roles.confirmation.items()
    )
    size = median_low([*filter(None, sizes)] or [0])
    return detectable_effect(known(control).tolist(), size, findings, alpha)


def _above_p(
    fresh: FreshCases, nominees: Sequence[Nominee], seed: int, alpha: float
) -> list[float]:
    """Each nominee's p-value for being above its control. The two make a block of their own."""
    evidence, roles = fresh.evidence, fresh.roles
    values = evidence.distances("excess" if roles.proof is Proof.EXCESS else "distance")
    rows: list[tuple[float, int, int]] = []
    for block, nominee in enumerate(nominees):
        control = control_for(evidence, nominee, values, roles.baseline, roles.held_out)
        if min(len(own := known(values[roles.confirmation[nominee]])), len(control)) >= 2:
            rows += [(value, block, 0) for value in own] + [(v, block, REST) for v in control]
    if not rows:
        return [1.0] * len(nominees)
    cells, blocks, groups = map(np.array, zip(*rows, strict=True))
    columns = sparse.csr_array((cells, (np.arange(len(rows)), blocks)), (len(rows), len(nominees)))
    test = PermutationTest(columns, blocks, groups)
    return _p_values(test, roles, nominees, seed_of("themes", seed), alpha)[1]


def _proof_p(
    fresh: FreshCases, nominees: Sequence[Nominee], rate: ErrorRate, seed: int
) -> list[float]:
    """Each nominee's p-value for "equal models could not have given these distances".

    An excess must itself be above 0, since a wide spread alone can lift it over a narrow one. Once
    the models are shown to differ, that needs no correction for the other nominees.
    """
    roles = fresh.roles
    if roles.proof is not Proof.EXCESS:
        return [0.0 if roles.proof is Proof.DISTANCE else 1.0] * len(nominees)
    places = [Place((), roles.confirmation[nominee]) for nominee in nominees]
    gaps = np.nan_to_num(excess_gaps(fresh.evidence)[: roles.fresh])
    test = PermutationTest.of_gaps(sparse.csr_array(fresh.places.matrix(places).multiply(gaps).T))
    both = zip(*_p_values(test, roles, nominees, seed_of("excess", seed), rate.spent), strict=True)
    return [min(rate.after_difference(own), rate.adjusted(corrected)) for own, corrected in both]


def _p_values(
    test: PermutationTest, roles: Roles, nominees: Sequence[Nominee], seed: int, alpha: float
) -> tuple[list[float], list[float]]:
    """Each nominee's own one-sided p-value, and the one that allows for all the nominees.

    A search's favourite is the likeliest to be real, and has a quarter of the error rate. One that
    was dropped has too few cases to reach a small p-value, but could have with all of them. So it
    counts in the correction as a test that any p-value is open to.
    """
    weights = np.ones(len(nominees))
    if roles.search_scores and nominees[0] == next(iter(roles.confirmation)):
        weights[0] = max(1, (len(nominees) - 1) / 3)
    own = own_p_values(np.hstack([*test.draws(seed, alpha)]))
    dropped = [nominee in roles.dropped for nominee in nominees]
    own[dropped] = 1 - np.random.default_rng([seed, 1]).random(own[dropped].shape)
    own[dropped, 0] = 1
    return own[:, 0].tolist(), step_down([weights[:, None] / own]).tolist()


def _least_p_near(fresh: FreshCases, changes: Sequence[Claim], nominee: Nominee) -> float:
    """The least p-value of a change that is placed in a nominee, or in a topic around it."""
    topics = (nominee,) if isinstance(nominee, str) else nominee
    placed = (claim for claim in changes if claim.place.topics)
    return min(
        (c.p_value for c in placed if fresh.places.related(c.place.topics, topics)), default=1
    )
