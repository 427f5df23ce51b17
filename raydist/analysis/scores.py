"""From marked answers to each model's score, and the differences between them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from raydist.analysis import summaries
from raydist.dialogue import MISSING, Answer, Question
from raydist.grading.marking import Marker
from raydist.results import ModelScore, ScoreDifference, Scores, TopicScores, Unparsed
from raydist.settings import Settings
from raydist.stats import paired
from raydist.stats.looks import in_parts, shuffled

Answered = Mapping[Question, Mapping[str, Sequence[Answer]]]
"""Each model's samples, for each question."""
_MOST_TOPICS, _MOST_UNPARSED = 60, 100


class MarkSheet:
    """Each model's marks, of which the first `samples` on a question count for its score."""

    def __init__(self, labels: Sequence[str], questions: Sequence[Question], samples: int) -> None:
        self._rows: dict[str, dict[Question, list[float]]] = {label: {} for label in labels}
        self.questions, self._samples = questions, samples
        self.unparsed: dict[str, list[tuple[Question, str]]] = {label: [] for label in labels}
        self.asked = self.answered = 0

    def add(self, question: Question, answers: Mapping[str, Sequence[Answer]]) -> None:
        self.asked += 1
        mark = Marker()
        for label, rows in self._rows.items():
            samples = answers[label]
            marks = [not answer.unanswered and mark(question, answer) for answer in samples]
            counted = zip(marks[: self._samples], samples, strict=False)
            self.unparsed[label] += [(question, a.text) for m, a in counted if m is None]
            self.answered += sum(not answer.unanswered for answer in samples)
            both = zip(marks, samples, strict=True)
            rows[question] = [np.nan if a == MISSING else float(bool(m)) for m, a in both]

    def marks(self, label: str, *, extra: bool = False) -> paired.Marks:
        """A row for each question that was asked. With `extra`, it has all of the samples."""
        width = max(len(row) for rows in self._rows.values() for row in rows.values())
        rows = filter(None, map(self._rows[label].get, self.questions))
        table = np.array([row + [np.nan] * (width - len(row)) for row in rows])
        return table if extra else table[:, : self._samples]

    @property
    def topics(self) -> list[str]:
        """The topic of each row of `marks`."""
        asked = next(iter(self._rows.values()))
        return [question.topic or "" for question in self.questions if asked.get(question)]


def mark_until_settled(
    questions: Sequence[Question],
    ask: Callable[[Sequence[Question]], Answered],
    labels: Sequence[str],
    samples: int,
    settings: Settings,
) -> tuple[MarkSheet, float]:
    """The marks, and the error rate at which their intervals hold despite any early stop."""
    # The rows' order decides the bootstrap's draws, so it must not be that of a file.
    rows = shuffled(sorted(questions, key=lambda question: question.number), settings.seed)
    sheet, pairs = MarkSheet(labels, rows, samples), list(combinations(labels, 2))
    parts, alpha = in_parts(questions, settings.seed, settings.stop_early)
    for part in parts:
        for question, answers in ask(part).items():
            sheet.add(question, answers)
        marks = {label: sheet.marks(label) for label in labels}
        gaps = (paired.difference(marks[a], marks[b], alpha / len(pairs)) for a, b in pairs)
        if pairs and all(gap and gap[0].excludes_zero for gap in gaps):
            break
    return sheet, alpha


def scores(
    sheet: MarkSheet, alpha: float, coupled: bool | None, fields: Mapping[str, Any]
) -> Scores:
    """The result. `fields` are those that every result has."""
    pairs = []
    for a, b in combinations([info.label for info in fields["models"]], 2):
        if gap := paired.difference(sheet.marks(a), sheet.marks(b), alpha):
            both = sheet.marks(a, extra=True), sheet.marks(b, extra=True)
            saved = None if coupled is False else paired.samples_saved(*both, alpha)
            pairs.append(
                ScoreDifference(
                    a=a,
                    b=b,
                    difference=gap[0],
                    standard_error=gap[1],
                    samples_saved=saved.mean if saved else None,
                    samples_saved_interval=saved,
                )
            )
    models = [
        ModelScore(
            **dict(info),
            model=info.label,
            score=paired.score(marks, alpha),
            unparsed=len(sheet.unparsed[info.label]),
        )
        for info in fields["models"]
        if not np.isnan(marks := sheet.marks(info.label)).all()
    ]
    result = Scores(
        **{**fields, "models": models},
        summary="",
        pairs=pairs,
        topics=_by_topic(sheet, [model.label for model in models], alpha),
        unparsed_answers=_unparsed(sheet),
        coupled=coupled,
        questions=sheet.asked,
        stopped_early=sheet.asked < len(sheet.questions),
    )
    notes = summaries.score_notes(result, len(sheet.questions), alpha) + result.notes
    return result.model_copy(update={"summary": summaries.scores(result), "notes": notes})


def _by_topic(sheet: MarkSheet, labels: Sequence[str], alpha: float) -> list[TopicScores]:
    topics, found = np.array(sheet.topics), []
    largest = [topic for topic, _ in Counter(sheet.topics).most_common(_MOST_TOPICS)]
    marks = {label: sheet.marks(label) for label in labels}
    for topic in sorted(filter(None, largest)) if len(largest) > 1 else ():
        own = {label: table[topics == topic] for label, table in marks.items()}
        each = {m: paired.score(rows, alpha) for m, rows in own.items() if not np.isnan(rows).all()}
        found.append(TopicScores(topic=topic, scores=each))
    return found


def _unparsed(sheet: MarkSheet) -> list[Unparsed]:
    """As many of each model's as its share allows, in the order of the questions."""
    share = max(1, _MOST_UNPARSED // len(sheet.unparsed))
    return [
        Unparsed(model=label, question_id=question.id, gold=question.gold or "", answer=text)
        for label, each in sheet.unparsed.items()
        for question, text in sorted(each, key=lambda item: item[0].number)[:share]
    ]
