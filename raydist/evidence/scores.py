"""Each model's score against the golds, and the differences between the models."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations, islice

import numpy as np

from raydist.evidence.table import Evidence
from raydist.results.common import ModelInfo
from raydist.results.evaluation import ModelScore, ScoreDifference, TopicScores, Unparsed
from raydist.stats import paired
from raydist.traits import CORRECT

UNPARSED = "unparsed"
_MOST_TOPICS, _MOST_UNPARSED = 60, 100

Marks = Mapping[str, Sequence[bool | None]]
"""Each model's samples of a case: whether each is right, or None if no answer could be read."""


def add_marks(evidence: Evidence, marks: Sequence[Marks]) -> None:
    """Put each case's marks in the columns `correct` and `unparsed`. Unparsed counts as wrong."""
    by_row = [mark for own in marks for samples in own.values() for mark in samples]
    was_asked = [not evidence.answer(row).is_missing for row in range(len(by_row))]
    evidence.put(CORRECT, np.where(was_asked, [bool(mark) for mark in by_row], np.nan))
    evidence.put(UNPARSED, np.where(was_asked, [mark is None for mark in by_row], np.nan))


def is_settled(evidence: Evidence, alpha: float) -> bool:
    """Whether every two models are told apart, at an error rate of `alpha` for all pairs."""
    marks = [evidence.by_sample(CORRECT, model) for model in evidence.models]
    pairs = list(combinations(marks, 2))
    gaps = (paired.difference(a, b, alpha / len(pairs)) for a, b in pairs)
    return bool(pairs) and all(gap and gap[0].excludes_zero for gap in gaps)


def model_scores(evidence: Evidence, models: Sequence[ModelInfo], alpha: float) -> list[ModelScore]:
    """The score of each model that was asked anything."""
    return [
        ModelScore(
            **dict(info),
            model=info.label,
            score=paired.score(marks, alpha),
            unparsed=np.nansum(evidence.by_sample(UNPARSED, info.label)),
        )
        for info in models
        if not np.isnan(marks := evidence.by_sample(CORRECT, info.label)).all()
    ]


def score_differences(
    evidence: Evidence, alpha: float, *, may_be_coupled: bool
) -> list[ScoreDifference]:
    """The difference within each pair that shares a case, and the samples that coupling saved."""
    counted, every = (
        {model: evidence.by_sample(CORRECT, model, extra=extra) for model in evidence.models}
        for extra in (False, True)
    )
    found = []
    for a, b in combinations(evidence.models, 2):
        if gap := paired.difference(counted[a], counted[b], alpha):
            saved = paired.samples_saved(every[a], every[b], alpha) if may_be_coupled else None
            found.append(
                ScoreDifference(
                    a=a,
                    b=b,
                    difference=gap[0],
                    standard_error=gap[1],
                    samples_saved=saved.mean if saved else None,
                    samples_saved_interval=saved,
                )
            )
    return found


def topic_scores(evidence: Evidence, alpha: float) -> list[TopicScores]:
    """The scores within each of the largest topics, if there are several."""
    topics, found = np.array([case.question.topic or "" for case in evidence.cases]), []
    largest = [topic for topic, _ in Counter(topics.tolist()).most_common(_MOST_TOPICS)]
    marks = {model: evidence.by_sample(CORRECT, model) for model in evidence.models}
    for topic in sorted(filter(None, largest)) if len(largest) > 1 else ():
        own = {model: table[topics == topic] for model, table in marks.items()}
        each = {m: paired.score(rows, alpha) for m, rows in own.items() if not np.isnan(rows).all()}
        found.append(TopicScores(topic=topic, scores=each))
    return found


def unparsed_answers(evidence: Evidence) -> list[Unparsed]:
    """An equal share of each model's answers that could not be read, in the questions' order."""
    is_unparsed, found = evidence.values(UNPARSED) == 1, list[Unparsed]()
    questions = sorted(enumerate(c.question for c in evidence.cases), key=lambda q: q[1].number)
    for model in evidence.models:
        own = (
            Unparsed(
                model=model, question_id=q.id, gold=q.gold or "", answer=evidence.answer(row).text
            )
            for case, q in questions
            for row in evidence.rows(case, model)
            if is_unparsed[row]
        )
        found += islice(own, max(1, _MOST_UNPARSED // len(evidence.models)))
    return found
