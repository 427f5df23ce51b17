"""From a comparison's measurements to its result."""

from collections.abc import Sequence
from statistics import median_low

from raydist.errors import DeadEndError
from raydist.report import wording
from raydist.results import Comparison, Distinguisher, Example, Floor, Theme, Verdict
from raydist.stats.intervals import estimate_mean, floor_of, span_of
from raydist.stats.significance import detectable_effect
from raydist.studies.confirmation import Measured, Measurements, Nominee, distances, topics_of
from raydist.studies.lab import Records
from raydist.studies.settings import CompareSettings
from raydist.studies.setup import Subject

_EXAMPLES = 20


def check_baseline(baseline: Measurements, records: Records) -> None:
    """Stop before the search pays for more of what gave nothing."""
    if len(distances(baseline)) < 2:
        raise DeadEndError(wording.nothing_measured(records.tally()))


def conclude(
    measured: Measured, records: Records, subject: Subject, settings: CompareSettings
) -> Comparison:
    themes, distinguishers = measured.findings(subject.tree, settings.seed)
    findings: list[Theme | Distinguisher] = [*themes, *distinguishers]
    answered = [m for m in measured.baseline.values() if m.distance is not None]
    usual = list(distances(measured.baseline).values())
    verdict: Verdict = "differ_evenly" if _differ(measured, subject) else "no_difference_found"
    control = list(distances(measured.held_out or measured.baseline).values())
    size = median_low([finding.distance.n for finding in findings] or [0])
    tally = records.tally()
    result = Comparison(
        **subject.about,
        **dict(tally),
        summary="",
        verdict="differ_by_topic" if any(f.confirmed for f in findings) else verdict,
        baseline=estimate_mean(usual, signed=subject.signed),
        self_distance=estimate_mean(m.self_distance for m in measured.baseline.values()),
        identical=sum(m.identical for m in answered) / len(answered),
        detectable_effect=detectable_effect(control, size, len(findings)),
        themes=themes,
        distinguishers=distinguishers,
        floor=_floor(measured, findings, subject),
        examples=_examples(measured, records, subject),
        topic_names=subject.names_in(tally),
    )
    notes = wording.comparison_notes(result, subject.obstacle, len(measured.confirmation))
    notes += [wording.TRY_TOKENS] * subject.could_use_tokens + list(subject.notes)
    return result.model_copy(update={"summary": wording.verdict(result), "notes": notes})


def _differ(measured: Measured, subject: Subject) -> bool:
    excess = estimate_mean((m.excess for m in measured.baseline.values()), signed=True)
    if excess and subject.measure.distance != "token":
        return excess.low > 0
    # Equal models give equal answers, or there is no second answer by which to tell.
    searched = (value for values in measured.search.values() for value in values)
    return any(measured.fresh.values()) or any(searched)


def _floor(
    measured: Measured, findings: Sequence[Theme | Distinguisher], subject: Subject
) -> Floor | None:
    """Every nominee shares in the 5%, since which of them are confirmed depends on their luck."""
    groups = {"the baseline": list(distances(measured.baseline).values())}
    for finding in findings:
        nominee: Nominee = (
            finding.id if isinstance(finding, Theme) else tuple(t.id for t in finding.topics)
        )
        if finding.confirmed:
            groups[finding.title] = measured.values(nominee)
    span = span_of([value for values in groups.values() for value in values], signed=subject.signed)
    return floor_of(groups, span, 1 + len(findings))


def _examples(measured: Measured, records: Records, subject: Subject) -> list[Example]:
    ranked = sorted(measured.fresh.items(), key=lambda item: -item[1])
    examples = []
    for slot, distance in ranked[:_EXAMPLES]:
        if distance > 0:
            question, answers = records.transcript([model.label for model in subject.models], slot)
            topics = topics_of(subject.tree, slot.topics)
            examples.append(
                Example(topics=topics, question=question, answers=answers, distance=distance)
            )
    return examples
