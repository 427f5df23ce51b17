"""From a comparison's measurements to its result."""

from collections.abc import Mapping
from dataclasses import dataclass

from raydist.distances.estimators import Measurement
from raydist.errors import DeadEndError
from raydist.questions.slot import Slot
from raydist.report import wording
from raydist.results import Comparison, Distinguisher, Example, Theme, Verdict
from raydist.search.strategy import Evidence
from raydist.stats.intervals import estimate_mean
from raydist.stats.significance import detectable_effect
from raydist.studies.confirmation import Nominee, judge, topics_of
from raydist.studies.lab import Lab
from raydist.studies.settings import CompareSettings
from raydist.studies.setup import Setup
from raydist.topics import TopicTree

_EXAMPLES = 20

Measurements = Mapping[Slot, Measurement]


@dataclass(frozen=True)
class Measured:
    baseline: Measurements
    search: Evidence
    confirmation: Mapping[Nominee, Measurements]

    @property
    def fresh(self) -> dict[Slot, float]:
        """Every distance that no search has seen."""
        groups = (self.baseline, *self.confirmation.values())
        return {slot: value for group in groups for slot, value in _distances(group).items()}

    def findings(self, tree: TopicTree, seed: int) -> tuple[list[Theme], list[Distinguisher]]:
        fresh = {name: [*_distances(found).values()] for name, found in self.confirmation.items()}
        return judge(tree, fresh, _distances(self.baseline), seed)


def check_baseline(baseline: Measurements, lab: Lab) -> None:
    """Stop before the search pays for more of what gave nothing."""
    if len(_distances(baseline)) < 2:
        raise DeadEndError(wording.nothing_measured(lab.tally()))


def conclude(measured: Measured, lab: Lab, setup: Setup, settings: CompareSettings) -> Comparison:
    themes, distinguishers = measured.findings(setup.tree, settings.seed)
    findings = [*themes, *distinguishers]
    answered = [m for m in measured.baseline.values() if m.distance is not None]
    usual = list(_distances(measured.baseline).values())
    verdict: Verdict = "differ_evenly" if _differ(measured, setup) else "no_difference_found"
    tally = lab.tally()
    result = Comparison(
        **setup.about,
        **dict(tally),
        summary="",
        verdict="differ_by_topic" if any(f.confirmed for f in findings) else verdict,
        baseline=estimate_mean(usual, signed=setup.signed),
        self_distance=estimate_mean(m.self_distance for m in measured.baseline.values()),
        identical=sum(m.identical for m in answered) / len(answered),
        detectable_effect=detectable_effect(usual, settings.confirm, len(findings)),
        themes=themes,
        distinguishers=distinguishers,
        examples=_examples(measured, lab, setup),
        topic_names=setup.names_in(tally),
    )
    notes = wording.comparison_notes(result, setup.coupling.obstacle, len(measured.confirmation))
    notes += [wording.TRY_TOKENS] * setup.could_use_tokens
    return result.model_copy(update={"summary": wording.verdict(result), "notes": notes})


def _differ(measured: Measured, setup: Setup) -> bool:
    if setup.measure.estimator == "coupled":
        # Equal models give equal answers, so any distance at all is a difference.
        searched = (value for values in measured.search.values() for value in values)
        return any(measured.fresh.values()) or any(searched)
    excess = estimate_mean((m.excess for m in measured.baseline.values()), signed=True)
    return excess is not None and excess.low > 0


def _examples(measured: Measured, lab: Lab, setup: Setup) -> list[Example]:
    ranked = sorted(measured.fresh.items(), key=lambda item: -item[1])
    examples = []
    for slot, distance in ranked[:_EXAMPLES]:
        if distance > 0:
            question, answers = lab.transcript(list(setup.plan.models), slot)
            topics = topics_of(setup.tree, slot.topics)
            examples.append(
                Example(topics=topics, question=question, answers=answers, distance=distance)
            )
    return examples


def _distances(measurements: Measurements) -> dict[Slot, float]:
    return {slot: m.distance for slot, m in measurements.items() if m.distance is not None}
