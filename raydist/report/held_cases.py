"""Which of a run's cases its page holds, and under which topics and segments."""

from collections.abc import Iterator, Sequence

import numpy as np

from raydist.evidence.table import Evidence
from raydist.report.views import FELL, IN_FIRST, IN_SECOND, ROSE, View, leading_views
from raydist.results.common import Result
from raydist.stats.permutation import Array
from raydist.traits import CORRECT

MOST_CASES = 25_000
MOST_CHARACTERS = {"compare": 60_000_000}
MOST_CHARACTERS_OTHERWISE = 20_000_000
"""The other studies measure few traits by themselves, and the page would keep them waiting."""


def places_of(result: Result, evidence: Evidence) -> list[list[str]]:
    """For each case, the ids of its topics with their ancestors, and of its segments."""
    segments, places = result.settings.get("by") or (), []
    for case in evidence.cases:
        question = case.question
        topics = [id for topic in question.topics for id in evidence.tree.path(topic)]
        own = case.segments(segments)
        places.append([*dict.fromkeys(filter(None, [*(topics or [question.topic or ""]), *own]))])
    return places


def held_cases(result: Result, evidence: Evidence) -> Evidence:
    """All of the evidence; or past the page's limits, that of the cases that matter most.

    Each rule and each change has its cases in order, the plainest first, and so has the distance.
    They take turns, so that a rare change keeps all of its cases beside a common one.
    """
    sizes = np.array([*_sizes(evidence)])
    room = MOST_CHARACTERS.get(result.study, MOST_CHARACTERS_OTHERWISE)
    if len(sizes) <= MOST_CASES and sizes.sum() <= room:
        return evidence
    ids = np.array([case.question.id for case in evidence.cases], dtype=object).argsort().argsort()
    turns = np.full(len(sizes), np.inf)
    for scores in _orders(result, evidence):
        order = np.lexsort((ids, -scores))[: np.count_nonzero(scores > 0)]
        turns[order] = np.minimum(turns[order], np.arange(len(order)))
    order = np.lexsort((ids, turns))[:MOST_CASES]
    fitting = max(1, np.count_nonzero(sizes[order].cumsum() <= room))
    return evidence.among(sorted(order[:fitting].tolist()))


def _sizes(evidence: Evidence) -> Iterator[int]:
    """About how many characters each case takes."""
    for case, episodes, distances in zip(
        evidence.cases, evidence.episodes, evidence.measurements, strict=True
    ):
        own = [episode for samples in episodes.values() for episode in samples]
        seen = {m.content for each in own for asked in each.conversations for m in asked.messages}
        seen.update(message.content for message in case.question.messages)
        said = sum(len(step.abridged().text) for episode in own for step in episode.steps)
        yield said + sum(map(len, seen)) + 50 * len(own) + 20 * len(distances)


def _orders(result: Result, evidence: Evidence) -> Iterator[Array]:
    """Scores that are above 0 for the cases that a reader may look for, and higher for plainer."""
    places = places_of(result, evidence)
    for view in leading_views(result):
        if view.trait in evidence.traits:
            a, b = (evidence.means(view.trait, model.label) for model in result.models)
            yield np.nan_to_num(_moved(view, a, b)) * [_is_in(view, own) for own in places]
    if result.study == "score":
        shares = np.array([evidence.means(CORRECT, model) for model in evidence.models])
        yield np.nan_to_num(np.fmax.reduce(shares) - np.fmin.reduce(shares))
    yield np.array([sum(m.distance or 0 for m in own.values()) for own in evidence.measurements])


def _moved(view: View, a: Array, b: Array) -> Array:
    by_relation = {ROSE: b - a, FELL: a - b, IN_FIRST: a, IN_SECOND: b}
    return by_relation.get(view.relation, np.where(a == b, a / 2, np.fmax(a, b)))


def _is_in(view: View, places: Sequence[str]) -> bool:
    return all(id in places or {*id.split(" + ")} <= {*places} for id in view.topics)
