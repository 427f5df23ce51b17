"""The answers that a comparison's page shows, and the topics by which to filter them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from raydist.cases import Episodes
from raydist.evidence.table import Evidence
from raydist.report.wording import shortened
from raydist.results.comparison import Comparison

_MOST, _MOST_FILTERS, _LONGEST = 300, 400, 8000


class Side(NamedTuple):
    label: str
    shared: str
    parting: str
    """The first word that differs. Empty if this answer ends there, or both do."""
    rest: str
    remark: str


class ShownCase(NamedTuple):
    question: str
    topics: list[str]
    distance: float | None
    sides: list[Side]
    filters: list[int]


class SideBySide(NamedTuple):
    exchanges: list[ShownCase]
    filters: list[tuple[int, str, int]]
    """Each one's depth in the tree, its name, and the exchanges that it shows."""
    total: int


def parted(texts: Sequence[str]) -> list[tuple[str, str, str]]:
    """Each text, cut before and after the word at which they first differ."""
    words = [re.findall(r"\s+|\w+|\S", text) for text in texts]
    differing = (at for at, both in enumerate(zip(*words, strict=False)) if len(set(both)) > 1)
    at = next(differing, min(map(len, words)))
    ends = [at + 1 + "".join(each[at : at + 1]).isspace() for each in words]
    return [
        ("".join(each[:at]), "".join(each[at:end]), "".join(each[end:]))
        for each, end in zip(words, ends, strict=True)
    ]


def side_by_side(result: Comparison, evidence: Evidence) -> SideBySide:
    """The most different come first. Of many, it keeps those and an even spread of the rest."""
    tree, distances = evidence.tree, evidence.distances()
    questions = [case.question for case in evidence.cases]
    order = np.argsort(-distances, kind="stable")  # A case with no distance comes last.
    rows = fresh = [case for case in order.tolist() if questions[case].purpose != "search"]
    if len(rows) > _MOST:
        head, rest = rows[: _MOST // 3], rows[_MOST // 3 :]
        rows = head + rest[:: -(-len(rest) // (_MOST - len(head)))]
    within = [tree.sum_encoding(questions[row].topics) for row in rows]
    counts = Counter(id for ids in within for id in ids)
    themes = {theme.id for theme in result.themes}
    # In a large tree, a leaf with one question is not worth a place in the list.
    fewest = 1 if len(counts) < _MOST_FILTERS / 4 else 3
    useful = {id for id, n in counts.items() if n >= fewest or len(tree.path(id)) == 1} | themes
    ids = [node.id for node in tree.nodes if node.id in useful and counts[node.id]]
    ids = (
        sorted(ids, key=lambda id: id not in themes)[:_MOST_FILTERS]
        if len(ids) > _MOST_FILTERS
        else ids
    )
    places = {id: place for place, id in enumerate(ids)}
    exchanges = [
        ShownCase(
            shortened(questions[row].in_brief, _LONGEST, "the export"),
            [tree.name(id) for id in questions[row].topics],
            None if np.isnan(distances[row]) else distances[row],
            _sides(evidence.episodes[row]),
            [places[id] for id in own if id in places],
        )
        for row, own in zip(rows, within, strict=True)
    ]
    filters = [(len(tree.path(id)) - 1, tree.name(id), counts[id]) for id in ids]
    return SideBySide(exchanges, filters, len(fresh))


def _sides(episodes: Episodes) -> list[Side]:
    answers = {model: [episode.answer for episode in each] for model, each in episodes.items()}
    firsts = {m: next((a for a in each if a.text), each[0]) for m, each in answers.items()}
    cuts = parted([shortened(answer.text, _LONGEST, "the export") for answer in firsts.values()])
    remarks = [
        f"unanswered: {a.unanswered.replace('_', ' ')}"
        if a.unanswered
        else ("cut off" if a.cut_off else "")
        for a in firsts.values()
    ]
    return [Side(m, *cut, remark) for m, cut, remark in zip(firsts, cuts, remarks, strict=True)]
