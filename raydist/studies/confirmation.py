"""Measuring the search's nominees again, on fresh questions, against the baseline."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from raydist.distances.estimators import Measurement
from raydist.keys import seed_of
from raydist.questions.slot import Slot, SlotCounter
from raydist.results import Distinguisher, Theme, Topic
from raydist.search.strategy import Evidence
from raydist.stats.intervals import estimate, span_of
from raydist.stats.significance import ALPHA, PERMUTATIONS, holm, permutation_p
from raydist.topics import Topics, TopicTree
from raydist.topics.sampling import random_tuple, tuple_in_theme

Nominee = Topics | str
"""A tuple, or the id of a theme."""

Measurements = Mapping[Slot, Measurement]


@dataclass(frozen=True)
class Measured:
    baseline: Measurements
    search: Evidence
    confirmation: Mapping[Nominee, Measurements]
    held_out: Measurements | None = None
    """Of the user's own questions, which are all in the baseline: those that nominated nothing."""

    @property
    def fresh(self) -> dict[Slot, float]:
        """Every distance that no search has seen."""
        groups = (self.baseline, *self.confirmation.values())
        return {slot: value for group in groups for slot, value in distances(group).items()}

    def values(self, nominee: Nominee) -> list[float]:
        return list(distances(self.confirmation[nominee]).values())

    def findings(self, tree: TopicTree, seed: int) -> tuple[list[Theme], list[Distinguisher]]:
        fresh = {nominee: self.values(nominee) for nominee in self.confirmation}
        held_out = None if self.held_out is None else distances(self.held_out)
        return judge(tree, fresh, distances(self.baseline), seed, held_out)


def distances(measurements: Measurements) -> dict[Slot, float]:
    return {slot: m.distance for slot, m in measurements.items() if m.distance is not None}


def baseline_slots(tree: TopicTree, k: int, count: int, seed: int) -> list[Slot]:
    rng, slots = random.Random(seed_of("baseline", seed)), SlotCounter("baseline")
    return [slots.take(random_tuple(tree, k, rng)) for _ in range(count)]


def fresh_slots(
    tree: TopicTree, k: int, nominees: Sequence[Nominee], count: int, seed: int
) -> dict[Nominee, list[Slot]]:
    """A theme gets random tuples with one topic inside it, one question each."""
    slots, fresh = SlotCounter("confirmation"), {}
    for nominee in nominees:
        rng = random.Random(seed_of("theme", seed, nominee))
        fresh[nominee] = [
            slots.take(
                tuple_in_theme(tree, nominee, k, rng) if isinstance(nominee, str) else nominee
            )
            for _ in range(count)
        ]
    return fresh


def topics_of(tree: TopicTree, topics: Topics) -> list[Topic]:
    return [Topic(id=id, name=tree.name(id)) for id in topics]


def judge(
    tree: TopicTree,
    fresh: Mapping[Nominee, Sequence[float]],
    baseline: Mapping[Slot, float],
    seed: int,
    held_out: Mapping[Slot, float] | None = None,
) -> tuple[list[Theme], list[Distinguisher]]:
    """Test each nominee, with Holm's correction over all. Those with no distance are left out."""
    measured = {nominee: values for nominee, values in fresh.items() if values}
    draws = max(PERMUTATIONS, round(20 * len(measured) / ALPHA))
    p_values = [
        permutation_p(
            values, _control(tree, nominee, baseline, held_out), seed_of(seed, nominee), draws
        )
        for nominee, values in measured.items()
    ]
    usual = fmean(baseline.values())
    themes, distinguishers = [], []
    for (nominee, values), p in zip(measured.items(), holm(p_values), strict=True):
        distance = estimate(values, span_of([*values, *baseline.values()]))
        confirmed = p <= ALPHA and distance.mean > usual
        finding: dict[str, Any] = {"distance": distance, "confirmed": confirmed, "p_value": p}
        if isinstance(nominee, str):
            themes.append(Theme(id=nominee, name=tree.name(nominee), **finding))
        else:
            distinguishers.append(Distinguisher(topics=topics_of(tree, nominee), **finding))
    for findings in (themes, distinguishers):
        findings.sort(key=lambda finding: (not finding.confirmed, -finding.distance.mean))
    return themes, distinguishers


def _control(
    tree: TopicTree,
    nominee: Nominee,
    baseline: Mapping[Slot, float],
    held_out: Mapping[Slot, float] | None,
) -> list[float]:
    """A large theme lifts the baseline itself, so it is tested against the part outside it.

    The baseline is a mixture of the two parts: to be above one is to be above the whole.
    """
    if isinstance(nominee, str):
        pool = (held_out or baseline).items()
        outside = [value for slot, value in pool if nominee not in tree.sum_encoding(slot.topics)]
        if held_out or len(outside) >= len(baseline) / 8:
            return outside
    return list(baseline.values())
