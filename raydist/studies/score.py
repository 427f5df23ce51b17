"""Which model gets more right, and by how much?"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from raydist.cluster.progress import Progress
from raydist.errors import DeadEndError, InputError
from raydist.grading.marking import mark, prompt_for
from raydist.models.spec import ModelLike
from raydist.readers.answers import read_answers
from raydist.readers.gold import final_gold
from raydist.readers.questions import Question, read_questions
from raydist.report import evaluation_wording, wording
from raydist.results import ModelInfo, ModelScore, ScoreDifference, Scores, Tally
from raydist.stats import paired
from raydist.store.transcript import Entry
from raydist.studies.asking import ask_all, convene, installments
from raydist.studies.forecast import Cost, dry_run
from raydist.studies.lab import Lab
from raydist.studies.publishing import folder_for, publish, with_transcript
from raydist.studies.run import run_study
from raydist.studies.saved import NOT_ASKED, Replies, joined, saved_entries, saved_replies
from raydist.studies.settings import EvaluationSettings


def score(*models: ModelLike, config: str | Path | None = None, **options: Any) -> Scores:
    """Score `models` on `questions=FILE`, against its gold answers, with coupled sampling.

    The options are those of `raydist score`, with underscores. With `answers=FILE` it scores saved
    answers, and loads no model. Raises `InputError` or `RunError`, as `compare` does.
    """
    return run_score(EvaluationSettings.gather(models, config, options), Progress())


def run_score(settings: EvaluationSettings, progress: Progress) -> Scores:
    if settings.answers:
        return _score_saved(settings, Path(settings.answers))
    if not (settings.models and settings.questions):
        raise InputError("score takes models and --questions FILE, or --answers FILE.")
    questions, notes = _questions_with_gold(settings, Path(settings.questions))
    entries = [Entry(q.id, prompt_for(q), gold=q.gold) for q in questions]
    panel = convene("score", settings, entries, [astuple(question) for question in questions])
    samples, labels = settings.samples or 1, panel.labels
    # What coupling saves shows only between two samples of a question, so some get a second.
    twice = set()
    if samples == 1 and len(labels) > 1 and not panel.obstacle and settings.temperature:
        first_asked = [q for part in installments(questions, settings)[0] for q in part]
        twice = set(first_asked[:50] + first_asked[50::5])
    total = len(labels) * (len(questions) * samples + len(twice))

    def method(lab: Lab) -> Scores:
        lab.stage("Answering", total)

        def ask(some: Sequence[Question]) -> list[Replies]:
            return ask_all(lab, labels, [(prompt_for(q), samples + (q in twice)) for q in some])

        sheet, alpha = mark_until_settled(questions, ask, labels, settings, samples)
        tally = lab.tally()
        if not sheet.answered:
            raise DeadEndError(wording.nothing_answered(tally))
        infos = [panel.plan.models[label].info for label in labels]
        said = notes + wording.tally_notes(tally, {}, panel.obstacle, blanks_count=True)
        return _result(sheet, alpha, infos, len(questions), not panel.obstacle, tally, said)

    text = f"{len(questions):,} questions: up to {total:,} generations."
    cost = Cost(text, dict.fromkeys(labels, total // len(labels)), obstacle=panel.obstacle)
    return run_study(Scores, method, settings, panel.plan, progress, cost)


class MarkSheet:
    """Only the first `samples` of a question count for the scores."""

    def __init__(self, labels: Sequence[str], samples: int | None) -> None:
        self._rows: dict[str, list[list[float]]] = {label: [] for label in labels}
        self._samples = samples
        self.unparsed: Counter[str] = Counter()
        self.questions = self.answered = 0

    def add(self, question: Question, replies: Replies) -> None:
        self.questions += 1
        for label, rows in self._rows.items():
            marks = [
                not reply.unanswered and mark(question, reply.text) for reply in replies[label]
            ]
            self.unparsed[label] += marks[: self._samples].count(None)
            self.answered += sum(not reply.unanswered for reply in replies[label])
            asked = (reply != NOT_ASKED for reply in replies[label])
            rows.append(
                [float(bool(m)) if a else np.nan for m, a in zip(marks, asked, strict=True)]
            )

    def marks(self, label: str, *, extra: bool = False) -> paired.Marks:
        width = max(len(row) for rows in self._rows.values() for row in rows)
        table = np.array([row + [np.nan] * (width - len(row)) for row in self._rows[label]])
        return table if extra else table[:, : self._samples]


def mark_until_settled(
    questions: Sequence[Question],
    ask: Callable[[Sequence[Question]], Sequence[Replies]],
    labels: Sequence[str],
    settings: EvaluationSettings,
    samples: int | None,
) -> tuple[MarkSheet, float]:
    """The marks, and the error rate that makes their intervals hold despite the looks."""
    sheet, pairs = MarkSheet(labels, samples), list(combinations(labels, 2))
    parts, alpha = installments(questions, settings)
    for part in parts:
        for question, replies in zip(part, ask(part), strict=True):
            sheet.add(question, replies)
        marks = {label: sheet.marks(label) for label in labels}
        gaps = (paired.difference(marks[a], marks[b], alpha / len(pairs)) for a, b in pairs)
        if pairs and all(gap and gap[0].excludes_zero for gap in gaps):
            break
    return sheet, alpha


def _result(
    sheet: MarkSheet,
    alpha: float,
    infos: Sequence[ModelInfo],
    available: int,
    coupled: bool | None,
    tally: Tally,
    notes: list[str],
) -> Scores:
    pairs = []
    for a, b in combinations([info.label for info in infos], 2):
        if gap := paired.difference(sheet.marks(a), sheet.marks(b), alpha):
            both = sheet.marks(a, extra=True), sheet.marks(b, extra=True)
            saved = None if coupled is False else paired.samples_saved(both[0], both[1], alpha)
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
            unparsed=sheet.unparsed[info.label],
        )
        for info in infos
        if not np.isnan(marks := sheet.marks(info.label)).all()
    ]
    result = Scores(
        **dict(tally),
        summary="",
        models=models,
        pairs=pairs,
        coupled=coupled,
        questions=sheet.questions,
        stopped_early=sheet.questions < available,
    )
    notes = evaluation_wording.score_notes(result, available, alpha) + notes
    return result.model_copy(update={"summary": evaluation_wording.scores(result), "notes": notes})


def _questions_with_gold(
    settings: EvaluationSettings, path: Path
) -> tuple[list[Question], list[str]]:
    questions, notes = read_questions(path, settings.question_reading, settings.gold_as)
    if lacking := [question.id for question in questions if not question.gold]:
        raise InputError(
            f"{len(lacking)} of the {len(questions)} questions in {path} have no gold answer, the "
            f"first being {lacking[0]!r}. Add them, give --column gold=NAME, or use winrate."
        )
    return questions, notes


def _score_saved(settings: EvaluationSettings, path: Path) -> Scores:
    if settings.models:
        raise InputError("--answers scores the models in its file. Leave out the other models.")
    saved = read_answers(path, settings.reading, fewest=1)
    listed, notes = list[Question](), saved.notes
    if settings.questions:
        listed, more = _questions_with_gold(settings, Path(settings.questions))
        notes = notes + more
    elif settings.gold_as:
        raise InputError("--gold-as is for the choices in --questions FILE. Give that too.")
    known, questions = joined(saved, listed), []
    for key in saved.answers:
        gold = final_gold(saved.gold.get(key, ""))
        if key not in known and not gold:
            raise InputError(
                f"{path} has no gold answer for the question {key[:40]!r}. Add a column `gold`, "
                "or give --questions FILE with the same ids."
            )
        questions.append(known.get(key) or Question(key, "", gold=gold))
        if gold and mark(questions[-1], gold) is False:
            raise InputError(f"The two files give {key[:40]!r} different golds. Check their ids.")
    if settings.dry_run:
        return dry_run(Scores, settings)
    replies, blanks = saved_replies(saved)
    sheet, alpha = mark_until_settled(
        questions,
        lambda some: [replies[question.id] for question in some],
        saved.models,
        settings,
        settings.samples,
    )
    tally = Tally(unanswered=blanks)
    notes += wording.tally_notes(tally, {}, None, blanks_count=True)
    infos = [ModelInfo.named(model) for model in saved.models]
    result = _result(sheet, alpha, infos, len(questions), None, tally, notes)
    with (folder := folder_for("score", settings, path.stem)).claim():
        return publish(with_transcript(result, folder, saved_entries(saved)), folder, settings)
