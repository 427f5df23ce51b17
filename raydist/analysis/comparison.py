"""From a comparison's measurements to its verdict and its result."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median_low
from typing import Any

from raydist.analysis import summaries
from raydist.analysis.confirmation import Measured, distances, topics_of
from raydist.dialogue import Question
from raydist.results import Comparison, Distinguisher, Example, Floor, Theme, Verdict
from raydist.stats.intervals import estimate_mean, floor_of, span_of
from raydist.stats.significance import detectable_effect
from raydist.topics import TopicTree

FirstAnswers = Callable[[Question], tuple[str, dict[str, str]]]
"""Gives a question's text, and each model's answer to it."""

_EXAMPLES = 20


def conclude(
    measured: Measured,
    tree: TopicTree,
    first_answers: FirstAnswers,
    fields: Mapping[str, Any],
    seed: int,
    *,
    by_excess: bool,
) -> Comparison:
    """The comparison. `fields` are those that every result has.

    With `by_excess`, the models differ only if they are further apart than sampling noise explains.
    """
    themes, distinguishers = measured.findings(tree, seed)
    findings: list[Theme | Distinguisher] = [*themes, *distinguishers]
    answered = [m for m in measured.baseline.values() if m.distance is not None]
    signed = fields["measure"].estimator == "excess"
    verdict: Verdict = "differ_evenly" if _differ(measured, by_excess) else "no_difference_found"
    control = list(distances(measured.held_out or measured.baseline).values())
    size = median_low([finding.distance.n for finding in findings] or [0])
    result = Comparison(
        **fields,
        summary="",
        verdict="differ_by_topic" if any(f.confirmed for f in findings) else verdict,
        baseline=estimate_mean((m.distance for m in answered), signed=signed),
        self_distance=estimate_mean(m.self_distance for m in measured.baseline.values()),
        identical=sum(m.identical for m in answered) / len(answered),
        detectable_effect=detectable_effect(control, size, len(findings)),
        themes=themes,
        distinguishers=distinguishers,
        floor=_floor(measured, findings, signed),
        examples=_examples(measured, tree, first_answers),
    )
    notes = summaries.comparison_notes(result, len(measured.confirmation)) + result.notes
    return result.model_copy(update={"summary": summaries.verdict(result), "notes": notes})


def _differ(measured: Measured, by_excess: bool) -> bool:
    """Whether the models differ at all, on any topic."""
    excess = estimate_mean((m.excess for m in measured.baseline.values()), signed=True)
    if excess and by_excess:
        return excess.low > 0
    # Equal models give equal answers, or there is no second answer by which to tell.
    searched = (value for values in measured.search.values() for value in values)
    return any(measured.fresh.values()) or any(searched)


def _floor(
    measured: Measured, findings: Sequence[Theme | Distinguisher], signed: bool
) -> Floor | None:
    """The lower bound that the gate reads. Every nominee shares in its 5%, confirmed or not."""
    groups = {"the baseline": list(distances(measured.baseline).values())}
    for found in findings:
        if found.confirmed:
            nominee = found.id if isinstance(found, Theme) else tuple(t.id for t in found.topics)
            groups[found.title] = measured.values(nominee)
    span = span_of([value for values in groups.values() for value in values], signed=signed)
    return floor_of(groups, span, 1 + len(findings))


def _examples(measured: Measured, tree: TopicTree, first_answers: FirstAnswers) -> list[Example]:
    examples = []
    for question, value in sorted(measured.fresh.items(), key=lambda item: -item[1])[:_EXAMPLES]:
        if value > 0:
            (text, answers), topics = first_answers(question), topics_of(tree, question.topics)
            examples.append(Example(topics=topics, question=text, answers=answers, distance=value))
    return examples
