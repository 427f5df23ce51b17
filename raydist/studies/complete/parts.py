"""Joining the distances of stored runs and of tables into one set of cells."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from raydist.errors import InputError
from raydist.evidence.matrix import Cells
from raydist.ranking.completion import Matrix
from raydist.readers.distances import PairDistance, read_distances
from raydist.readers.layout import Reading
from raydist.readers.text import at_home
from raydist.results.common import Estimate, Measure, ModelInfo
from raydist.results.comparison import Comparison
from raydist.results.ranking import PairResult, Ranking
from raydist.settings.commands import flag
from raydist.store import open_folder
from raydist.store.results import stored_result

_SCALE = ("topics", "include", "exclude", "k", "top", "temperature", "top_p", "max_tokens")
_WIDTH = 2 * 1.96  # Of a 95% interval, in standard errors.


@dataclass
class Part:
    """The distances from one run or table."""

    pairs: list[tuple[PairDistance, int]]
    """With the questions behind each, or 0 if that is not known."""
    models: list[ModelInfo]
    measure: Measure | None = None
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)


def read_part(source: str, reading: Reading) -> Part:
    """`source` is a run's folder, its result.json, or a table."""
    path = at_home(source)
    if path.name == "result.json":
        source = source.removesuffix("result.json") or "."
    elif "://" not in source and not path.is_dir():
        pairs, notes = read_distances(path, reading)
        labels = sorted({label for pair in pairs for label in (pair.a, pair.b)})
        models = [ModelInfo(label=label, spec=label, revision=None) for label in labels]
        return Part([(pair, 0) for pair in pairs], models, notes=notes)
    if not isinstance(run := stored_result(open_folder(source)), Comparison | Ranking):
        raise InputError(f"{source} holds no result of compare or rank. Check the path.")
    found = run.pairs if isinstance(run, Ranking) else _top_cell(run, source)
    cells = [
        (PairDistance(p.a, p.b, p.distance.mean, p.distance.high - p.distance.low), p.distance.n)
        for p in found
    ]
    measure = None if run.measure.distance == "given" else run.measure
    return Part(cells, run.models, measure, settings=run.settings)


def _top_cell(run: Comparison, source: str) -> list[PairResult]:
    """The mean over the distinguishers, confirmed or not, as in a cell of `rank`."""
    if not (tops := [found.distance for found in run.distinguishers]):
        raise InputError(
            f"{source} measured no top tuples. Run it with --budget and --top above 0."
        )
    mean = fmean(top.mean for top in tops)
    half = float(np.linalg.norm([top.high - top.low for top in tops])) / len(tops) / 2
    cell = Estimate(mean=mean, low=mean - half, high=mean + half, n=sum(top.n for top in tops))
    return [PairResult(a=run.models[0].label, b=run.models[1].label, distance=cell)]


def join(parts: list[Part]) -> tuple[Cells, dict[str, Any]]:
    """The cells, and the result's `measure`, `models` and `notes`."""
    measures = {part.measure for part in parts if part.measure}
    if len(measures) > 1:
        named = sorted(f"{m.estimator} {m.nli or m.embedder or m.distance}" for m in measures)
        raise InputError(
            f"The runs are on different scales ({'; '.join(named)}). Use runs with one --distance "
            "and one estimator; --independent makes local models use the excess."
        )
    models = _join_models(parts)
    if len(models) < 2:
        raise InputError("There is no pair of models to rank. Give distances between two or more.")
    cells, notes = _cells(sorted(models), parts)
    measure = next(iter(measures), Measure(distance="given", estimator="raw", embedder=None))
    return cells, {"measure": measure, "models": [models[m] for m in cells.models], "notes": notes}


def _join_models(parts: list[Part]) -> dict[str, ModelInfo]:
    """A model keeps the label that it was first met under, and the parts' pairs are renamed."""
    models: dict[str, ModelInfo] = {}
    for part in parts:
        earlier = {model.identity: label for label, model in models.items() if model.identity}
        names = {}
        for model in part.models:
            namesake = models.get(model.label)
            same = namesake and namesake.identity == model.identity
            label = names[model.label] = (
                model.label if same else earlier.get(model.identity or "", model.label)
            )
            first = models.setdefault(label, model)
            if first.identity and model.identity and first.identity != model.identity:
                raise InputError(f"{label} is a different model in two runs. Give each a label=.")
        renamed = ((replace(p, a=names[p.a], b=names[p.b]), n) for p, n in part.pairs)
        part.pairs = [(pair, n) for pair, n in renamed if pair.a != pair.b]
    return models


def _cells(models: list[str], parts: list[Part]) -> tuple[Cells, list[str]]:
    given: dict[tuple[int, ...], list[tuple[float, float, int]]] = defaultdict(list)
    for pair, n in (cell for part in parts for cell in part.pairs):
        if pair.mean is not None:
            place = tuple(sorted((models.index(pair.a), models.index(pair.b))))
            given[place].append((pair.mean, pair.width, n))
    distances, errors = np.full((len(models),) * 2, np.nan), np.zeros((len(models),) * 2)
    results = []
    for (i, j), found in sorted(given.items()):
        # Runs with one seed share their questions, so a second doesn't narrow the interval.
        mean, width, _ = np.average(found, axis=0, weights=[n or 1 for _, _, n in found])
        distances[i, j] = distances[j, i] = mean
        errors[i, j] = width / _WIDTH
        n = max(n for _, _, n in found)
        cell = Estimate(mean=mean, low=mean - width / 2, high=mean + width / 2, n=n)
        results.append(PairResult(a=models[i], b=models[j], distance=cell))

    def resample(_: Matrix, rng: np.random.Generator) -> Matrix:
        noise = errors * rng.standard_normal(errors.shape)
        return np.asarray(distances + noise + noise.T)

    notes = [note for part in parts for note in part.notes]
    if differing := sum(len({mean for mean, _, _ in found}) > 1 for found in given.values()):
        notes.append(
            f"Pairs that were given more than one distance, and take their mean: {differing}."
        )
    if len({part.measure is None for part in parts}) > 1:
        notes.append("Warning: nothing shows that the tables are on the runs' scale.")
    scales = [part.settings for part in parts if part.measure]
    if unlike := [flag(name) for name in _SCALE if len({str(s.get(name)) for s in scales}) > 1]:
        notes.append(f"Warning: the runs differ in {', '.join(unlike)}, which moves their cells.")
    if not errors.any():
        notes.append("The distances have no intervals, so the ranks' ranges omit sampling error.")
    return Cells(models, distances, resample, results), notes
