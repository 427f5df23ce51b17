"""From a comparison's evidence to its result: whether the models differ, how, and where."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from raydist.evidence.changes import Claim, confirmed_claims, smallest_change, unconfirmed_claims
from raydist.evidence.difference import difference_p
from raydist.evidence.error_rate import ErrorRate
from raydist.evidence.fresh import FreshCases
from raydist.evidence.gate import comparison_floor
from raydist.evidence.roles import Proof
from raydist.evidence.shortlist import shortlist
from raydist.evidence.themes import smallest_rise, tested_nominees
from raydist.plan.plan import Plan
from raydist.report.changes import describe, left_out_note, trait_grid
from raydist.report.quotes import conflicts_of, furthest_apart, turns_of
from raydist.report.tools_and_fields import unseen_parts
from raydist.report.verdict import with_sentences
from raydist.results.comparison import SHARE, Comparison, Difference, Distinguisher, Theme, Verdict
from raydist.stats.intervals import estimate_mean
from raydist.traits import CONTRADICTS, CORRECT
from raydist.traits.base import Trait
from raydist.traits.correct import Correct


def conclude(
    plan: Plan,
    fresh: FreshCases,
    traits: Sequence[Trait],
    named: Collection[str],
    fields: Mapping[str, Any],
    *,
    ordered: bool,
) -> Comparison:
    """Run the tests, and describe what they found. `fields` are those that every result has."""
    roles, fixed = fresh.roles, [trait for trait in traits if not trait.nominated]
    whether = difference_p(fresh, [trait for trait in fixed if not trait.of_pairs], plan.seed)
    rate = ErrorRate(whether, 2 if roles.confirmation and roles.proof is not Proof.NONE else 1)
    changes, left_out = shortlist(fresh, confirmed_claims(fresh, traits, rate, plan.seed), named)
    themes, distinguishers = tested_nominees(fresh, changes, rate, plan.seed)
    findings: list[Theme | Distinguisher] = [*themes, *distinguishers]
    verdict = _verdict(rate, changes, findings)

    # These two traits are listed with their values wherever anything moved, as named ones are.
    turns = next((turns_of(fresh, trait) for trait in fixed if isinstance(trait, Correct)), None)
    conflicts = conflicts_of(fresh)
    moved = {CORRECT: turns and turns.examples, CONTRADICTS: conflicts and conflicts.count}
    changes += unconfirmed_claims(fresh, fixed, [*named, *filter(moved.get, moved)], changes)

    baseline = fresh.evidence.pair_measurements[: roles.baseline]
    answered = [each for each in baseline if each.distance is not None]
    signed = fields["measure"].estimator == "excess"
    result = Comparison(
        **fields,
        summary="",
        verdict=verdict,
        difference=Difference(p_value=whether, n=fresh.pairing.shared),
        changes=[change for claim in changes if (change := describe(fresh, claim))],
        detectable_change=smallest_change(fresh, fixed, rate.share),
        trait_grid=trait_grid(fresh, fixed, changes),
        turns=turns,
        conflicts=conflicts,
        units={trait.name: trait.unit for trait in fixed if trait.unit != SHARE},
        pool=plan.picks.pool if plan.picks else None,
        baseline=estimate_mean((each.distance for each in answered), signed=signed),
        self_distance=estimate_mean(each.self_distance for each in baseline),
        identical=sum(each.identical for each in answered) / len(answered),
        detectable_effect=smallest_rise(fresh, len(findings), rate.level),
        themes=themes,
        distinguishers=distinguishers,
        floor=comparison_floor(fresh, findings, changes, signed=signed, ordered=ordered),
        examples=furthest_apart(fresh),
    )
    notes = [left_out_note(fresh, left_out)] if left_out else []
    notes += unseen_parts(fresh, (trait for trait in fixed if trait.name in named))
    return with_sentences(result, fresh, traits, rate, notes, explained=bool(plan.explainer))


def _verdict(
    rate: ErrorRate, changes: Sequence[Claim], findings: Sequence[Theme | Distinguisher]
) -> Verdict:
    if any(found.confirmed for found in findings) or any(claim.place.topics for claim in changes):
        return "differ_by_topic"
    return "differ_evenly" if changes or rate.differ else "no_difference_found"
