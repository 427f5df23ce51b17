"""The measured cells of a distance matrix, in a form that can be resampled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from raydist.analysis.comparison import FirstAnswers
from raydist.analysis.confirmation import ByQuestion, distances, topics_of
from raydist.dialogue import Question
from raydist.keys import seed_of
from raydist.ranking.blocks import BlockMeans
from raydist.ranking.completion import Matrix
from raydist.ranking.pairs import Pair
from raydist.ranking.words import WordOverlap
from raydist.results import Floor, PairResult
from raydist.stats.intervals import Groups, estimate_mean, floor_of, span_of
from raydist.topics import Topics, TopicTree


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
    models: Sequence[str],
    found: Mapping[Pair, ByQuestion],
    baseline: Mapping[Pair, ByQuestion],
    tops: Mapping[Pair, Sequence[Topics]],
    tree: TopicTree,
    words: WordOverlap,
    blanks: Groups,
    *,
    signed: bool,
) -> Cells:
    """A cell is the mean of a pair's distances in `found`. `baseline` and `tops` may be empty.

    `blanks` are the rises in blank answers, which the gate reads too.
    """
    values = {pair: list(distances(each).values()) for pair, each in found.items()}
    results = [
        PairResult(
            a=a,
            b=b,
            distance=distance,
            baseline=estimate_mean(distances(baseline.get((a, b), {})).values(), signed=signed),
            tuples=[topics_of(tree, topics) for topics in tops.get((a, b), ())],
        )
        for a, b in found
        if (distance := estimate_mean(values[a, b], signed=signed))
    ]
    groups = {f"{a} and {b}": each for (a, b), each in values.items() if each}
    ends = [end(each) for each in groups.values() for end in (min, max)]
    tests = len(groups) + len(blanks)
    floor = floor_of(groups, span_of(ends, signed=signed), tests, blanks) if groups else None
    means, usual = _means(models, found), _means(models, baseline).mean() if baseline else None
    return Cells(models, means.mean(), lambda w, _: means.mean(w), results, words, usual, floor)


def word_overlap(
    models: Sequence[str], questions: Sequence[Question], first_answers: FirstAnswers
) -> WordOverlap:
    """The overlap of the models' words. Given questions go by number, whatever a file's order."""
    ordered = sorted(questions, key=lambda q: q.number if q.purpose == "given" else 0)
    return WordOverlap(models, ordered, lambda question: first_answers(question)[1])


def _means(models: Sequence[str], found: Mapping[Pair, ByQuestion]) -> BlockMeans:
    @cache
    def block(question: Question) -> int:
        return question.number + (0 if question.purpose == "given" else seed_of(question.topics))

    means = BlockMeans(len(models))
    for (a, b), measured in found.items():
        known = distances(measured)
        means.add_pair(models.index(a), models.index(b), [*map(block, known)], [*known.values()])
    return means
