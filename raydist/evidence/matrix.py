"""The measured cells of a matrix of distances between models, in a form that can be resampled."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from raydist.cases import Pair
from raydist.distances.estimators import known_distances
from raydist.evidence.floors import ranking_floor
from raydist.evidence.table import Evidence
from raydist.hashing import seed_of
from raydist.ranking.blocks import BlockMeans
from raydist.ranking.completion import Matrix
from raydist.ranking.words import WordOverlap
from raydist.results.common import Floor
from raydist.results.ranking import PairResult
from raydist.stats.intervals import estimate_mean
from raydist.topics import Topics


@dataclass(frozen=True)
class Cells:
    """A matrix of distances between models, as far as it was measured."""

    models: Sequence[str]
    distances: Matrix
    """NaN where a pair was not measured."""
    resample: Callable[[Matrix, np.random.Generator], Matrix]
    """The distances as other questions might have given them, under these bootstrap weights."""
    pairs: list[PairResult]
    words: WordOverlap | None = None
    baselines: Matrix | None = None
    floor: Floor | None = None


def measured_cells(
    baseline: Evidence,
    fresh: Evidence,
    tuples: Mapping[Pair, Sequence[Topics]],
    alpha: float,
    *,
    signed: bool,
    with_baselines: bool,
) -> Cells:
    """The matrix whose cells are each pair's mean distance in `fresh`, on its `tuples`.

    With no search, `fresh` is the `baseline` itself, and each pair has no tuples.
    """
    found, usual = distances_by_pair(fresh), distances_by_pair(baseline) if with_baselines else {}
    cells = {pair: [*found.get(pair, {}).values()] for pair in tuples}
    results = [
        PairResult(
            a=a,
            b=b,
            distance=distance,
            baseline=estimate_mean(usual.get((a, b), {}).values(), signed=signed),
            tuples=[fresh.topics(topics) for topics in tuples[a, b]],
        )
        for (a, b), values in cells.items()
        if (distance := estimate_mean(values, signed=signed))
    ]
    means = _means(fresh, found)
    return Cells(
        fresh.models,
        means.mean(),
        lambda weights, _: means.mean(weights),
        results,
        _word_overlap(baseline),
        _means(baseline, usual).mean() if with_baselines else None,
        ranking_floor(baseline, cells, alpha, signed=signed),
    )


def distances_by_pair(evidence: Evidence) -> dict[Pair, dict[int, float]]:
    """Each pair's known distances, by case."""
    found: dict[Pair, dict[int, float]] = defaultdict(dict)
    for case, measurements in enumerate(evidence.measurements):
        for pair, distance in known_distances(measurements).items():
            found[pair][case] = distance
    return found


def _means(evidence: Evidence, found: Mapping[Pair, Mapping[int, float]]) -> BlockMeans:
    questions = (case.question for case in evidence.cases)
    blocks = [q.number + (0 if q.purpose == "given" else seed_of(q.topics)) for q in questions]
    means = BlockMeans(len(evidence.models))
    for pair, own in found.items():
        i, j = map(evidence.models.index, pair)
        means.add_pair(i, j, [blocks[case] for case in own], [*own.values()])
    return means


def _word_overlap(evidence: Evidence) -> WordOverlap:
    """The overlap of the models' words. The user's cases go by number, whatever a file's order."""
    questions = [case.question for case in evidence.cases]
    numbers = [q.number if q.purpose == "given" else 0 for q in questions]
    order = sorted(range(len(questions)), key=numbers.__getitem__)
    return WordOverlap(evidence.models, order, evidence.first_texts)
