"""From a comparison's measurements to its verdict and its result."""

from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import median_low
from typing import Any

from raydist.analysis import verdicts
from raydist.analysis.changes import Claim, confirmed_claims, detectable_change, unconfirmed_claim
from raydist.analysis.confirmation import Measured, Proof, distances, topics_of
from raydist.analysis.conflicts import conflicts_of
from raydist.analysis.describing import describe, left_out_note, trait_grid
from raydist.analysis.difference import difference_p
from raydist.analysis.error_rate import ErrorRate
from raydist.analysis.floors import comparison_floor
from raydist.analysis.fresh import FreshAnswers
from raydist.analysis.parts import disagreements, unseen_parts
from raydist.analysis.shortlist import shortlist
from raydist.analysis.turns import turns_of
from raydist.dialogue import Question
from raydist.questions.drawing import Nominee
from raydist.results import Comparison, Difference, Distinguisher, Example, Theme, Verdict
from raydist.results.changes import SHARE, covers
from raydist.settings import Settings
from raydist.stats.intervals import estimate_mean
from raydist.stats.significance import detectable_effect
from raydist.topics import TopicTree
from raydist.traits import CONTRADICTS, CORRECT
from raydist.traits.base import Trait
from raydist.traits.correct import Correct

FirstAnswers = Callable[[Question], tuple[str, dict[str, str]]]
"""Gives a question's text, and each model's answer to it."""

_EXAMPLES, _TOPICS_IN_THE_DIFFERENCE = 20, 30


def conclude(
    measured: Measured,
    fresh: FreshAnswers,
    traits: Sequence[Trait],
    first_answers: FirstAnswers,
    fields: Mapping[str, Any],
    settings: Settings,
) -> Comparison:
    """Test whether, how and where the models differ. `fields` are those that every result has."""
    tree, seed, named = fresh.places.tree, settings.seed, settings.named_traits
    fixed = [trait for trait in traits if not trait.nominated]
    topics = [place.rows for place in fresh.places.broadest(_TOPICS_IN_THE_DIFFERENCE)]
    single = [trait for trait in fixed if not trait.of_pairs]
    rate = measured.error_rate(difference_p(fresh.answered, single, topics, seed), seed)

    claims = confirmed_claims(fresh, traits, rate.adjusted, seed)
    listed, left_out = shortlist(fresh, claims, named)
    themes, distinguishers = measured.findings(tree, seed, rate, _support(fresh, listed))
    findings: list[Theme | Distinguisher] = [*themes, *distinguishers]

    labels = [model.label for model in fields["models"]]
    turns = next((turns_of(fresh, t, labels) for t in fixed if isinstance(t, Correct)), None)
    conflicts = conflicts_of(measured, fresh.answered.exchanges, tree, labels)
    moved = [CORRECT] * bool(turns and turns.examples) + [CONTRADICTS] * bool(
        conflicts and conflicts.count
    )
    listed += _unconfirmed(fresh, fixed, [*named, *moved], listed)
    answered = [m for m in measured.baseline.values() if m.distance is not None]
    signed = fields["measure"].estimator == "excess"
    control = list(distances(measured.held_out or measured.baseline).values())
    size = median_low([*filter(None, map(measured.planned, measured.confirmation))] or [0])
    ordered = len(settings.models) == 2 or isinstance(settings.answers, tuple)
    exact = measured.proof is Proof.DISTANCE
    result = Comparison(
        **fields,
        summary="",
        verdict=_verdict(rate, listed, findings),
        difference=Difference(p_value=rate.difference_p, n=fresh.answered.shared),
        changes=[change for claim in listed if (change := describe(fresh, claim, labels))],
        detectable_change=detectable_change(fresh, fixed, rate.share, any_answer_shows=exact),
        trait_grid=trait_grid(fresh, fixed, listed),
        turns=turns,
        conflicts=conflicts,
        units={trait.name: trait.unit for trait in fixed if trait.unit != SHARE},
        pool=measured.pool,
        baseline=estimate_mean((m.distance for m in answered), signed=signed),
        self_distance=estimate_mean(m.self_distance for m in measured.baseline.values()),
        identical=sum(m.identical for m in answered) / len(answered),
        detectable_effect=detectable_effect(control, size, len(findings), rate.level),
        themes=themes,
        distinguishers=distinguishers,
        floor=comparison_floor(
            measured, findings, fresh, listed, labels, signed=signed, ordered=ordered
        ),
        examples=_examples(measured, tree, first_answers),
    )
    notes = [left_out_note(fresh, left_out)] if left_out else []
    notes += [each.sentence for each in (turns, conflicts) if each]
    counted, disagreement = disagreements(fresh)
    notes += unseen_parts(fresh, (trait for trait in fixed if trait.name in named)) + counted
    if measured.pool:
        notes.append(
            f"Of the {measured.pool:,} questions, {len(measured.baseline):,} were picked at "
            f"random, {len(measured.searched):,} by the search, and "
            f"{len(measured.all_fresh) - len(measured.baseline):,} to confirm what it found."
        )
    if settings.explainer:
        marked = {t: bool(fresh.tested(t).known.any()) for t in traits if t.in_words}
        notes.append(verdicts.explainer_note(result, marked))
    if any(claim.trait.nominated for claim in listed):
        notes.append(verdicts.HELD_OUT)
    notes += verdicts.notes(result, measured, rate) + result.notes
    if conflicts and conflicts.count and not conflicts.tested:
        disagreement = f"Their answers seem to conflict on {conflicts.count:,} of the questions."
    summary = verdicts.summary(result, disagreement, measured.proof)
    return result.model_copy(update={"summary": summary, "notes": notes})


def _verdict(
    rate: ErrorRate, listed: Sequence[Claim], findings: Sequence[Theme | Distinguisher]
) -> Verdict:
    confirmed = [claim for claim in listed if claim.p_value < 1]
    if any(f.confirmed for f in findings) or any(claim.place.topics for claim in confirmed):
        return "differ_by_topic"
    return "differ_evenly" if confirmed or rate.differ else "no_difference_found"


def _support(fresh: FreshAnswers, listed: Sequence[Claim]) -> Callable[[Nominee], float]:
    """Gives the least p-value of a change that is placed in a nominee, or around it."""

    def least_p(nominee: Nominee) -> float:
        topics = (nominee,) if isinstance(nominee, str) else nominee
        placed = (claim for claim in listed if claim.place.topics)
        near = (c.p_value for c in placed if fresh.places.related(c.place.topics, topics))
        return min(near, default=1.0)

    return least_p


def _unconfirmed(
    fresh: FreshAnswers, fixed: Sequence[Trait], named: Collection[str], listed: Sequence[Claim]
) -> list[Claim]:
    """The user asked about these traits, so their values are given though nothing changed."""
    silent = {name for name in named if not any(covers(name, c.trait.name) for c in listed)}
    return [unconfirmed_claim(fresh, trait) for trait in fixed if trait.name in silent]


def _examples(measured: Measured, tree: TopicTree, first_answers: FirstAnswers) -> list[Example]:
    examples = []
    for question, value in sorted(measured.fresh.items(), key=lambda item: -item[1])[:_EXAMPLES]:
        if value > 0:
            (text, answers), topics = first_answers(question), topics_of(tree, question.topics)
            examples.append(Example(topics=topics, question=text, answers=answers, distance=value))
    return examples
