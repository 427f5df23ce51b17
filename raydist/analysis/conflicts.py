"""The answers whose claims conflict: as the trait `contradicts`, and as a list to read."""

from collections.abc import Mapping, Sequence

import numpy as np

from raydist.analysis.answered import Exchange, Paired
from raydist.analysis.confirmation import Measured, topics_of
from raydist.dialogue import Question
from raydist.distances.estimators import Clash, Measurement
from raydist.results import Conflict, Conflicts, Illustration
from raydist.topics import TopicTree

_LISTED = 50


def contradictions(measured: Mapping[Question, Measurement]) -> Paired:
    """On each question, the share of a model's own pairs that conflict, and of those between."""
    rows = [m.clashes[:3] if m.clashes else (None,) * 3 for m in measured.values()]
    own, between, gaps = np.array(rows, dtype=float).reshape(-1, 3).T
    return Paired(own, between, np.nan_to_num(gaps).round(12), ~np.isnan(gaps))


def clash_in(measurement: Measurement) -> Clash | None:
    return measurement.clashes.worst if measurement.clashes else None


def illustration(
    clash: Clash, exchange: Exchange, tree: TopicTree, labels: Sequence[str]
) -> Illustration:
    """The two answers, with the sentences that conflict marked."""
    answers, marks = {}, {}
    for label, samples, sentence in zip(labels, exchange[1:], clash.sentences, strict=True):
        texts = [answer.text for answer in samples]
        answers[label] = text = next((text for text in texts if sentence in text), sentence)
        marks[label] = [(start := text.index(sentence), start + len(sentence))]
    question = exchange.question
    topics = topics_of(tree, question.topics)
    return Illustration(topics=topics, question=question.in_brief, answers=answers, marks=marks)


def conflicts_of(
    measured: Measured, exchanges: Sequence[Exchange], tree: TopicTree, labels: Sequence[str]
) -> Conflicts | None:
    """Those on which each model agrees with itself come first. None for another distance."""
    fresh = [(e, m.clashes) for e, m in zip(exchanges, measured.all_fresh.values(), strict=True)]
    if not (read := [(exchange, clashes) for exchange, clashes in fresh if clashes]):
        return None
    found = [(e.question, c.own or 0, c.between, c.worst) for e, c in read if c.worst]
    found.sort(key=lambda each: (each[1] - each[2], -each[3].distance))
    return Conflicts(
        n=len(read),
        count=len(found),
        tested=any(clashes.gap is not None for _, clashes in read),
        examples=[
            Conflict(
                topics=topics_of(tree, question.topics),
                question=question.in_brief,
                answers=dict(zip(labels, clash.sentences, strict=True)),
                distance=clash.distance,
            )
            for question, _, _, clash in found[:_LISTED]
        ],
    )
