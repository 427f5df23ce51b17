"""One matrix and one order, from stored runs and tables of distances."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from raydist.cluster.progress import Progress
from raydist.errors import InputError
from raydist.ranking.completion import Matrix
from raydist.readers.distances import PairDistance, read_distances
from raydist.readers.text import at_home
from raydist.results import Comparison, Estimate, Measure, ModelInfo, PairResult, Ranking
from raydist.store import open_folder
from raydist.studies.options import flag
from raydist.studies.publishing import folder_for, publish, stored_result
from raydist.studies.settings import CompleteSettings
from raydist.studies.standings import Cells, standings

_SCALE = ("topics", "include", "exclude", "k", "top", "temperature", "top_p", "max_tokens")
_WIDTH = 2 * 1.96  # Of a 95% interval, in standard errors.


def complete(*sources: str | Path, config: str | Path | None = None, **options: Any) -> Ranking:
    """Assemble a distance matrix from runs' folders or tables of distances, complete it, and rank.

    The options are those of `raydist complete`, with underscores.
    """
    options |= {"sources": list(sources) or None}
    return run_complete(CompleteSettings.gather([], config, options), Progress())


@dataclass
class _Source:
    pairs: list[tuple[PairDistance, int]]
    """With the questions behind each, or 0 if that is not known."""
    models: list[ModelInfo]
    measure: Measure | None = None
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)


def run_complete(settings: CompleteSettings, progress: Progress) -> Ranking:
    if not settings.sources:
        raise InputError("Name one or more runs' folders, or a table of distances.")
    progress.stage("Reading")
    sources = [_read(source, settings) for source in dict.fromkeys(settings.sources)]
    measures = {source.measure for source in sources if source.measure}
    if len(measures) > 1:
        named = sorted(f"{m.estimator} {m.embedder or m.distance}" for m in measures)
        raise InputError(
            f"The runs are on different scales ({'; '.join(named)}). Use runs with one --distance "
            "and one estimator; --independent makes local models use the excess."
        )
    models = _join_models(sources)
    if len(models) < 2:
        raise InputError("There is no pair of models to rank. Give distances between two or more.")
    folder = folder_for("complete", settings, Path(settings.sources[0]).stem)
    if folder.location in {open_folder(source).location for source in settings.sources}:
        raise InputError(
            "--out is one of the sources, whose result it would replace. Choose another."
        )
    with folder.claim():
        progress.stage("Ranking")
        unknown = Measure(distance="given", estimator="raw", embedder=None)
        fields = {
            "measure": next(iter(measures), unknown),
            "models": [models[label] for label in sorted(models)],
        }
        cells = _cells(sorted(models), sources)
        return publish(standings(cells, settings, settings.seed, fields), folder, settings)


def _join_models(sources: list[_Source]) -> dict[str, ModelInfo]:
    """A model keeps the label that it was first met under, and the sources' pairs are renamed."""
    models: dict[str, ModelInfo] = {}
    for source in sources:
        earlier = {model.identity: label for label, model in models.items() if model.identity}
        names = {}
        for model in source.models:
            namesake = models.get(model.label)
            same = namesake and namesake.identity == model.identity
            label = names[model.label] = (
                model.label if same else earlier.get(model.identity or "", model.label)
            )
            first = models.setdefault(label, model)
            if first.identity and model.identity and first.identity != model.identity:
                raise InputError(f"{label} is a different model in two runs. Give each a label=.")
        renamed = ((replace(p, a=names[p.a], b=names[p.b]), n) for p, n in source.pairs)
        source.pairs = [(pair, n) for pair, n in renamed if pair.a != pair.b]
    return models


def _read(source: str, settings: CompleteSettings) -> _Source:
    path = at_home(source)
    if path.name == "result.json":
        source = source.removesuffix("result.json") or "."
    elif "://" not in source and not path.is_dir():
        pairs, notes = read_distances(path, settings.reading)
        labels = sorted({label for pair in pairs for label in (pair.a, pair.b)})
        models = [ModelInfo.named(label) for label in labels]
        return _Source([(pair, 0) for pair in pairs], models, notes=notes)
    if not isinstance(run := stored_result(open_folder(source)), Comparison | Ranking):
        raise InputError(f"{source} holds no result of compare or rank. Check the path.")
    found = run.pairs if isinstance(run, Ranking) else _top_cell(run, source)
    cells = [
        (PairDistance(p.a, p.b, p.distance.mean, p.distance.high - p.distance.low), p.distance.n)
        for p in found
    ]
    measure = None if run.measure.distance == "given" else run.measure
    return _Source(cells, run.models, measure, settings=run.settings)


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


def _cells(models: list[str], sources: list[_Source]) -> Cells:
    given: dict[tuple[int, ...], list[tuple[float, float, int]]] = defaultdict(list)
    for pair, n in (cell for source in sources for cell in source.pairs):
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

    notes = [note for source in sources for note in source.notes]
    if differing := sum(len({mean for mean, _, _ in found}) > 1 for found in given.values()):
        notes.append(
            f"Pairs that were given more than one distance, and take their mean: {differing}."
        )
    if len({source.measure is None for source in sources}) > 1:
        notes.append("Warning: nothing shows that the tables are on the runs' scale.")
    scales = [source.settings for source in sources if source.measure]
    if unlike := [flag(name) for name in _SCALE if len({str(s.get(name)) for s in scales}) > 1]:
        notes.append(f"Warning: the runs differ in {', '.join(unlike)}, which moves their cells.")
    if not errors.any():
        notes.append("The distances have no intervals, so the ranks' ranges omit sampling error.")
    return Cells(models, distances, resample, results, notes=notes)
