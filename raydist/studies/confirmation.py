"""Measuring the search's nominees again, on fresh questions, against the baseline."""

import random
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from raydist.keys import seed_of
from raydist.questions.slot import Slot, SlotCounter
from raydist.results import Distinguisher, Theme, Topic
from raydist.stats.intervals import estimate, span_of
from raydist.stats.significance import ALPHA, PERMUTATIONS, holm, permutation_p
from raydist.topics import Topics, TopicTree
from raydist.topics.sampling import random_tuple, tuple_in_theme

Nominee = Topics | str
"""A tuple, or the id of a theme."""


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
) -> tuple[list[Theme], list[Distinguisher]]:
    """Test each nominee, with Holm's correction over all. Those with no distance are left out."""
    measured = {nominee: values for nominee, values in fresh.items() if values}
    draws = max(PERMUTATIONS, round(20 * len(measured) / ALPHA))
    p_values = [
        permutation_p(values, _control(tree, nominee, baseline), seed_of(seed, nominee), draws)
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


def _control(tree: TopicTree, nominee: Nominee, baseline: Mapping[Slot, float]) -> list[float]:
    """A large theme lifts the baseline itself, so it is tested against the part outside it.

    The baseline is a mixture of the two parts: to be above one is to be above the whole.
    """
    if isinstance(nominee, str):
        inside = set(tree.leaves_under(nominee))
        outside = [value for slot, value in baseline.items() if inside.isdisjoint(slot.topics)]
        if len(outside) >= len(baseline) / 8:
            return outside
    return list(baseline.values())
