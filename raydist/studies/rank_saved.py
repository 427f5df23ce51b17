"""Ranking saved answers. No model is loaded, so no Ray is started."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from pathlib import Path
from statistics import fmean

import numpy as np

from raydist.cluster.progress import Progress, Status
from raydist.cluster.work import Pair
from raydist.distances import Distance
from raydist.distances.kde import total_variation
from raydist.errors import InputError
from raydist.ranking.blocks import BlockMeans
from raydist.ranking.pairs import check_connected, choose_pairs, within
from raydist.ranking.words import WordOverlap
from raydist.report import wording
from raydist.results import ModelInfo, PairResult, Ranking, Tally
from raydist.stats.intervals import estimate_mean
from raydist.studies.forecast import dry_run
from raydist.studies.publishing import folder_for, publish, with_transcript
from raydist.studies.saved import read_saved, saved_questions, saved_replies
from raydist.studies.settings import RankSettings
from raydist.studies.setup import distance_of
from raydist.studies.standings import Cells, check_order, pairs_floor, standings

Question = Mapping[str, Sequence[str]]
"""Each model's usable answers."""


def rank_saved(settings: RankSettings, progress: Progress) -> Ranking:
    assert settings.answers
    if settings.models:
        raise InputError("--answers ranks the models in its file. Leave out the other models.")
    progress.stage("Reading")
    saved = read_saved(settings)
    models = saved.models
    check_order(models, settings, has_answers=True)
    own = saved_questions(saved, settings)
    questions = [
        {model: [a.text for a in answers if a.text] for model, answers in entry.answers.items()}
        for entry in own.entries
    ]
    if silent := [model for model in models if not any(q[model] for q in questions)]:
        raise InputError(
            f"{silent[0]} has no usable answer in {settings.answers}. Remove its rows."
        )
    if settings.dry_run:
        return dry_run(Ranking, settings)
    spec, measure = distance_of(settings.distance or "lexical", settings.embedder, "raw")
    folder = folder_for("rank", settings, Path(settings.answers).stem)
    with folder.claim():
        progress.stage("Measuring", len(questions))
        possible = [
            p for p in combinations(models, 2) if any(q[p[0]] and q[p[1]] for q in questions)
        ]
        check_connected(models, possible, "They answered no question in common.")
        pairs = within(choose_pairs(models, settings.pairs, settings.seed), possible)
        values, distance = np.empty((len(questions), len(pairs))), spec.load()
        for number, question in enumerate(questions):
            values[number] = _distances(distance, spec.name, question, pairs)
            progress.update(Status(number + 1, number + 1, ""))

        progress.stage("Ranking")
        tally = Tally(unanswered=saved_replies(saved)[1])
        cells = _cells(models, questions, pairs, values)
        cells.notes.extend(own.notes + wording.tally_notes(tally, {}, None))
        fields = dict(tally) | {"measure": measure, "models": list(map(ModelInfo.named, models))}
        entries = [
            entry._replace(distances=[(*p, v) for p, v in zip(pairs, row, strict=True) if v == v])
            for entry, row in zip(own.entries, values.tolist(), strict=True)
        ]
        result = standings(cells, settings, settings.seed, fields)
        return publish(with_transcript(result, folder, entries, own.tree.nodes), folder, settings)


def _distances(
    distance: Distance, name: str, question: Question, pairs: Sequence[Pair]
) -> list[float]:
    if name == "kde":
        found = (total_variation(distance, question[a], question[b]) for a, b in pairs)
        return [np.nan if value is None else value for value in found]
    across = (distance.between(list(product(question[a], question[b]))) for a, b in pairs)
    return [fmean(values) if values else np.nan for values in across]


def _cells(
    models: list[str], questions: Sequence[Question], pairs: Sequence[Pair], values: np.ndarray
) -> Cells:
    rows, columns = np.array([[models.index(model) for model in pair] for pair in pairs]).T
    means = BlockMeans(len(models))
    for number, found in enumerate(values):
        matrix = np.full((len(models), len(models)), np.nan)
        matrix[rows, columns] = matrix[columns, rows] = found
        means.add(number, matrix)
    known = {p: c[~np.isnan(c)].tolist() for p, c in zip(pairs, values.T, strict=True)}
    results = [
        PairResult(a=a, b=b, distance=distance)
        for (a, b), found in known.items()
        if (distance := estimate_mean(found))
    ]
    first = ({model: texts[0] for model, texts in q.items() if texts} for q in questions)
    words, floor = WordOverlap(models, first), pairs_floor(known, signed=False)
    return Cells(models, means.mean(), lambda w, _: means.mean(w), results, words, floor=floor)
