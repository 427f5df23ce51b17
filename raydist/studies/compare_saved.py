"""Comparing saved answers. No model is loaded, so no Ray is started."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from raydist.cluster.progress import Progress, Status
from raydist.distances.estimators import Measurement, Scoring, measure
from raydist.distances.kde import measure_kde
from raydist.errors import InputError, suggest
from raydist.questions.slot import Slot
from raydist.readers.answers import SavedAnswers
from raydist.results import Comparison, ModelInfo, Tally
from raydist.store.transcript import Entry
from raydist.studies.conclusion import conclude
from raydist.studies.confirmation import distances
from raydist.studies.forecast import dry_run
from raydist.studies.own_questions import split_for_themes
from raydist.studies.publishing import folder_for, publish, with_transcript
from raydist.studies.saved import read_saved, saved_questions
from raydist.studies.settings import CompareSettings
from raydist.studies.setup import Subject, distance_of

_ONE_ANSWER = (
    "With one answer from each model, sampling noise can't be told from a difference. Save two "
    "or more, numbered in a column `sample`, or sample at temperature 0."
)


def compare_saved(settings: CompareSettings, progress: Progress) -> Comparison:
    assert settings.answers
    progress.stage("Reading")
    saved = _two_models(read_saved(settings), settings)
    own, (a, b) = saved_questions(saved, settings), saved.models
    if settings.dry_run:
        return dry_run(Comparison, settings)
    sides = [
        [[x.text or None for x in entry.answers[m][: settings.samples]] for m in (a, b)]
        for entry in own.entries
    ]
    repeated = sum(all(sum(map(bool, side)) > 1 for side in both) for both in sides)
    scoring = Scoring("excess" if repeated > len(sides) / 2 else "raw", 1)
    spec, about = distance_of(
        settings.distance or "embedding", settings.embedder, scoring.estimator
    )
    notes = [_ONE_ANSWER] * (not repeated) + own.notes
    subject = Subject(own.tree, about, [ModelInfo.named(a), ModelInfo.named(b)], notes=notes)
    with (folder := folder_for("compare", settings, Path(settings.answers).stem)).claim():
        progress.stage("Measuring", len(sides))
        distance, method = spec.load(), measure_kde if spec.name == "kde" else measure
        found: dict[Slot, Measurement] = {}
        for slot in own.slots:
            size = max(map(len, sides[slot.number]))
            first, second = (side + [None] * (size - len(side)) for side in sides[slot.number])
            found[slot] = method(distance, first, second, replace(scoring, samples=size))
            if scoring.estimator == "raw":
                found[slot] = found[slot]._replace(excess=None)
            progress.update(Status(len(found), len(found), ""))
        if len(known := distances(found)) < 2:
            raise InputError(
                f"{a} and {b} both answered {len(known)} of the questions in {settings.answers}. "
                "It takes two or more: check that their ids agree."
            )
        measured = split_for_themes(own.tree, found, settings.themes, settings.seed)
        result = conclude(measured, _Records(own.entries), subject, settings)
        gaps = {slot.number: [(a, b, value)] for slot, value in known.items()}
        entries = [e._replace(distances=gaps.get(n, ())) for n, e in enumerate(own.entries)]
        return publish(with_transcript(result, folder, entries, own.tree.nodes), folder, settings)


def _two_models(saved: SavedAnswers, settings: CompareSettings) -> SavedAnswers:
    labels = [model.name for model in settings.models] or saved.models
    if unknown := [label for label in labels if label not in saved.models]:
        raise InputError(
            f"{settings.answers} has no model {unknown[0]!r}. {suggest(unknown[0], saved.models)}"
        )
    if len(set(labels)) != 2 or len(labels) != 2:
        raise InputError(
            f"compare takes two models. Name two of those in {settings.answers} "
            f"({', '.join(saved.models[:10])}), or use `raydist rank --answers`."
        )
    answers = {key: by for key, by in saved.answers.items() if not by.keys().isdisjoint(labels)}
    return _merged(replace(saved, models=labels, answers=answers))


def _merged(saved: SavedAnswers) -> SavedAnswers:
    """One question under several ids would count as several, and could confirm itself."""
    firsts: dict[str, str] = {}
    answers: dict[str, dict[str, list[str | None]]] = defaultdict(lambda: defaultdict(list))
    for key, by_model in saved.answers.items():
        first = firsts.setdefault(" ".join(saved.texts.get(key, key).split()), key)
        for model, samples in by_model.items():
            answers[first][model] += samples
    repeats = len(saved.answers) - len(answers)
    notes = [f"Ids that repeat a question's text count as its samples: {repeats}."] * bool(repeats)
    return replace(saved, answers=answers, notes=saved.notes + notes)


class _Records:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries

    def transcript(self, labels: Sequence[str], slot: Slot) -> tuple[str, dict[str, str]]:
        entry = self._entries[slot.number]
        texts = {m: next((a.text for a in entry.answers[m] if a.text), "") for m in labels}
        return entry.text or entry.id, texts

    def tally(self) -> Tally:
        totals: dict[str, Counter[str]] = {label: Counter() for label in self._entries[0].answers}
        by_topic: dict[str, dict[str, Counter[str]]] = {m: defaultdict(Counter) for m in totals}
        for entry in self._entries:
            for label, answers in entry.answers.items():
                if reasons := [answer.unanswered for answer in answers if answer.unanswered]:
                    for counts in (totals[label], *(by_topic[label][t] for t in entry.topics)):
                        counts.update(reasons)
        return Tally(unanswered=totals, unanswered_by_topic=by_topic)
