"""A comparison's tree, with the mean distance of the questions on each topic."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

import numpy as np

from raydist.evidence.table import Evidence
from raydist.report.charts import Mark
from raydist.results.comparison import Comparison
from raydist.stats.permutation import known
from raydist.topics.tree import ROOT

_MOST_ROWS, _MOST_NAMED, _MOST_SQUARES, _MOST_PARTS = 60, 80, 4000, 150


class Patch(NamedTuple):
    id: str
    name: str
    n: int
    """0 if it was never examined."""
    mark: Mark


class TopicRow(NamedTuple):
    whole: Patch
    groups: list[list[Patch]]
    """Its leaves, by subtree."""
    parts: list[Patch]
    confirmed: bool


class TopicMap(NamedTuple):
    rows: list[TopicRow]
    named: bool
    """Whether there is room for each leaf's name."""
    top: float
    """The distance that has the darkest shade."""
    examined: int
    leaves: int


def topic_map(result: Comparison, evidence: Evidence) -> TopicMap | None:
    tree, found = evidence.tree, _by_topic(result, evidence)
    if not found:
        return None
    everything = known(evidence.distances()).tolist()
    top = abs(float(np.quantile(everything, 0.98))) or max(everything) or 1.0
    confirmed = {theme.id for theme in result.themes if theme.confirmed}

    def patch(id: str, name: str = "", values: list[float] | None = None) -> Patch:
        name, values = name or tree.name(id), values or found.get(id, [])
        mean = fmean(values) if values else 0.0
        about = f"{mean:.3f} over {len(values)} questions" if values else "not asked"
        shade = min(1.0, max(0.0, mean / top))
        return Patch(
            id, name, len(values), Mark(0, 0, mean, f"{name}: {about}", shade, bool(values))
        )

    # In a huge tree, a square is a subtree.
    depth = max(len(tree.path(leaf)) for leaf in tree.leaves)
    while depth > 1 and len({tree.path(leaf)[:depth] for leaf in tree.leaves}) > _MOST_SQUARES:
        depth -= 1

    def squares(id: str) -> list[Patch]:
        reach = max(depth, len(tree.path(id)))
        nodes = dict.fromkeys(tree.path(leaf)[:reach][-1] for leaf in tree.leaves_under(id))
        return [patch(node) for node in nodes]

    heads = tree.children(ROOT)
    while len(heads) == 1 and tree.children(heads[0]):
        heads = tree.children(heads[0])
    if len(heads) <= _MOST_ROWS:
        rows = []
        for head in heads:
            children = tree.children(head)
            flat = bool(children) and not any(map(tree.children, children))
            groups = [squares(head)] if flat else [squares(child) for child in children]
            parts = [patch(child) for child in children[:_MOST_PARTS]]
            rows.append(TopicRow(patch(head), groups, parts, head in confirmed))
    else:
        heads = sorted(heads, key=lambda id: id not in found)[:_MOST_SQUARES]
        rows = [TopicRow(patch("", "All topics", everything), [[*map(patch, heads)]], [], False)]
    examined = sum(leaf in found for leaf in tree.leaves)
    return TopicMap(rows, len(tree.leaves) <= _MOST_NAMED, top, examined, len(tree.leaves))


def _by_topic(result: Comparison, evidence: Evidence) -> dict[str, list[float]]:
    """A question in a confirmed theme counts there alone, or it would darken its other topics."""
    tree, found = evidence.tree, defaultdict[str, list[float]](list)
    themes = {theme.id for theme in result.themes if theme.confirmed}
    for case, distance in zip(evidence.cases, evidence.distances().tolist(), strict=True):
        topics = () if np.isnan(distance) else case.question.topics
        inside = [id for id in topics if not themes.isdisjoint(tree.path(id))]
        for id in tree.sum_encoding(inside or topics):
            found[id].append(distance)
    return dict(found)
