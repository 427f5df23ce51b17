"""From a comparison's evidence to its result: whether the models differ, how, and where."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from raydist.evidence.changes import smallest_change, unconfirmed_claims
from raydist.evidence.findings import Findings
from raydist.evidence.floors import comparison_floor
from raydist.evidence.gate import comparison_gate
from raydist.evidence.themes import smallest_rise
from raydist.evidence.traffic import prompts_differ, prompts_p
from raydist.plan.plan import Plan
from raydist.report.changes import describe, left_out_note, slight_note, trait_grid
from raydist.report.gate import confounded, gate_of
from raydist.report.measures import on_saved_retries, on_versions, versions_of
from raydist.report.quotes import conflicts_of, furthest_apart, turns_of
from raydist.report.tools_and_fields import unseen_parts
from raydist.report.verdict import with_sentences
from raydist.results.common import Floor, Gate
from raydist.results.comparison import SHARE, Comparison, Difference, Split
from raydist.stats.intervals import estimate_mean
from raydist.traits import CONTRADICTS, CORRECT, PREFERRED
from raydist.traits.correct import Correct


def split_of(plan: Plan, found: Findings) -> Split | None:
    """The sides of an unpaired comparison, and whether their prompts differ."""
    if not plan.unpaired:
        return None
    p, sides = prompts_p(found.fresh, plan.seed), zip(*found.fresh.pairing.rows, strict=True)
    return Split(
        cases={m: sum(map(bool, own)) for m, own in zip(plan.sources, sides, strict=True)},
        prompts_p_value=p,
        prompts_differ=prompts_differ(p, answers_differ=found.verdict != "no_difference_found"),
    )


def judged(
    plan: Plan, found: Findings, split: Split | None, *, is_last: bool
) -> tuple[Floor | None, Gate | None]:
    """The result's floor, and its gate if it has rules. Unless it `is_last`, cases remain."""
    terms, signed = plan.gate, plan.scoring().estimator == "excess"
    floor = (
        None
        if split
        else comparison_floor(
            found.fresh,
            found.nominees,
            found.listed,
            found.rate.spent,
            signed=signed,
            ordered=terms.ordered,
        )
    )
    if not terms.rules:
        return floor, None
    decision = comparison_gate(terms, found, floor, [*plan.live], is_last=is_last)
    gate = gate_of(decision, terms.limit, floor, plan.sampling.max_tokens)
    return floor, confounded(gate) if split and split.prompts_differ else gate


def conclude(plan: Plan, found: Findings, fields: Mapping[str, Any]) -> Comparison:
    """Describe what the tests found. `fields` are the result's others."""
    fresh, fixed, rate, named = found.fresh, found.fixed, found.rate, plan.named_traits
    roles, changes = fresh.roles, [*found.listed]

    # These traits are listed with their values wherever anything moved, as named ones are.
    turns = next((turns_of(fresh, trait) for trait in fixed if isinstance(trait, Correct)), None)
    conflicts = conflicts_of(fresh)
    moved = {
        CORRECT: turns and turns.examples,
        CONTRADICTS: conflicts and conflicts.count,
        PREFERRED: found.judging,
    }
    changes += unconfirmed_claims(fresh, fixed, [*named, *filter(moved.get, moved)], changes)

    baseline = fresh.evidence.pair_measurements[: roles.baseline]
    answered = [each for each in baseline if each.distance is not None]
    signed = fields["measure"].estimator == "excess"
    result = Comparison(
        **fields,
        summary="",
        verdict=found.verdict,
        difference=Difference(
            p_value=rate.difference_p, n=fresh.pairing.shared, verdict_p_value=found.verdict_p
        ),
        changes=[change for claim in changes if (change := describe(fresh, claim))],
        detectable_change=smallest_change(fresh, fixed, rate.share),
        trait_grid=trait_grid(fresh, fixed, changes),
        turns=turns,
        conflicts=conflicts,
        judging=found.judging,
        units={t.name: unit for t in found.traits if (unit := fresh.evidence.unit(t)) != SHARE},
        versions=versions_of(fresh.evidence),
        pool=plan.picks.pool if plan.picks else None,
        baseline=estimate_mean((each.distance for each in answered), signed=signed),
        self_distance=estimate_mean(each.self_distance for each in baseline),
        identical=fmean(each.identical for each in answered) if answered else None,
        detectable_effect=smallest_rise(fresh, len(found.nominees), rate.level),
        themes=[*found.themes],
        distinguishers=[*found.distinguishers],
        examples=furthest_apart(fresh),
    )
    notes = [left_out_note(fresh, found.left_out)] if found.left_out else []
    notes += [slight_note(fresh, found.slight)] if found.slight and not found.listed else []
    notes += on_versions(result, plan.live) + on_saved_retries(result, fresh.evidence, plan.live)
    notes += unseen_parts(fresh, (trait for trait in fixed if trait.name in named))
    return with_sentences(result, found, notes, explained=bool(plan.explainer))
