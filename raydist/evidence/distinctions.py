"""What sets each of many models apart: the traits that it shows more or less than the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from raydist.evidence.table import Evidence
from raydist.hashing import seed_of
from raydist.results.comparison import SHARE
from raydist.stats.paired import question_means
from raydist.stats.permutation import ALPHA, Array, PermutationTest, known, step_down, z_of
from raydist.traits import LENGTH
from raydist.traits.base import Trait

MOST_ANSWERS = 30_000
"""A ranking tests traits on as many cases as keep it within this many answers."""
_LEAST_LENGTH, _LEAST_ODDS, _LEAST_SHARE = 1.2, 1.5, 0.05
_WORTH_A_LOOK = 1.5  # A lower z is never confirmed.
_ENOUGH_TO_COMPARE = 15  # Against a model with fewer answers, next to nothing can be confirmed.


class Standout(NamedTuple):
    """A model's mean in a trait, beside the mean of the `rest` and that of their `median` model."""

    model: str
    trait: Trait
    value: float
    rest: float
    median: float
    n: int
    p_value: float

    @property
    def is_median_nearer(self) -> bool:
        """Whether odd models have drawn the rest's mean clearly further away than their median."""
        return _is_clear(self.trait, self.median, self.rest, np.sign(self.value - self.rest))


def standouts(
    evidence: Evidence, traits: Sequence[Trait], seed: int, alpha: float = ALPHA
) -> list[Standout]:
    """The confirmed traits of each model, its most telling first. One `alpha` covers them all.

    One answer of each model's to a case is a row, and the case is a block. One odd model draws the
    mean away from all the rest, so a model's z is the lesser of two: against the mean of the
    others, and against most of them. The cases must have been chosen without sight of the answers.
    """
    evidence.add(traits)
    cases, models = range(len(evidence.cases)), evidence.models
    # Samples take turns from case to case, so that what shows only in later ones is seen too.
    samples = [[evidence.answered_rows(case, m) or [-1] for m in models] for case in cases]
    rows = np.array([[own[case % len(own)] for own in samples[case]] for case in cases])
    tables = [np.append(evidence.values(trait.name), np.nan)[rows] for trait in traits]
    scaled = [np.log(x) if t.name == LENGTH else x for t, x in zip(traits, tables, strict=True)]
    gaps = [np.nan_to_num(table - question_means(table)[:, None]).round(12) for table in scaled]
    blocks, groups = (each.ravel() for each in np.indices(rows.shape))
    test = PermutationTest(np.column_stack([each.ravel() for each in gaps]), blocks, groups)

    z = test.observed.reshape(len(traits), len(models))
    lesser, medians = np.zeros(z.shape), {}
    for trait, model in np.argwhere(abs(z) > _WORTH_A_LOOK).tolist():
        table = np.sign(z[trait, model]) * scaled[trait]
        medians[trait, model], against_most = _against_most(table, model)
        lesser[trait, model] = min(abs(z[trait, model]), against_most)
    draws = map(np.abs, test.draws(seed_of("standouts", seed), alpha))
    p_values = step_down(draws, lesser.ravel()).reshape(z.shape)

    found = []
    for (trait, model), middle in medians.items():
        if p_values[trait, model] <= alpha:
            means = _means(tables[trait], model, middle)
            own = Standout(models[model], traits[trait], *means, p_values[trait, model])
            sign = np.sign(z[trait, model])
            if all(_is_clear(own.trait, own.value, x, sign) for x in (own.rest, own.median)):
                found.append(own)
    return sorted(found, key=lambda each: (models.index(each.model), -_size(each)))


def _against_most(table: Array, model: int) -> tuple[int, float]:
    """The median of the other models in a table of cases × models, and a z for being above it.

    The z is against the mean of those from the median to the upper quartile, which is steadier and
    no lower.
    """
    gaps = table[:, [model]] - table
    counts = (~np.isnan(gaps)).sum(axis=0)
    others = np.delete(counts, model)
    least = max(others.mean() / 2, min(others.max() / 2, _ENOUGH_TO_COMPARE))
    voters = np.setdiff1d(np.flatnonzero(counts >= least), [model])  # Few answers give a wild mean.
    rising = voters[np.argsort(-np.nanmean(gaps[:, voters], axis=0), kind="stable")]
    upper = rising[len(rising) // 2 :][: max(1, len(rising) // 4)]
    return int(upper[0]), z_of(known(question_means(gaps[:, upper])))


def _means(table: Array, model: int, middle: int) -> tuple[float, float, float, int]:
    """The means of a model, of the rest and of the `middle` model, on the n cases of those two."""
    shared = table[~np.isnan(table[:, model] + table[:, middle])]
    rest = question_means(np.delete(shared, model, axis=1))
    return shared[:, model].mean(), rest.mean(), shared[:, middle].mean(), len(shared)


def _size(found: Standout) -> float:
    gap = found.trait.gaps(np.array(found.rest), np.array(found.value))
    return float(abs(gap) * found.trait.weight)


def _is_clear(trait: Trait, value: float, other: float, sign: float) -> bool:
    """Whether a gap goes the way of the test, and is large enough to be worth a reader's time."""
    low, high = (other, value) if sign > 0 else (value, other)
    if trait.unit != SHARE:
        return high >= _LEAST_LENGTH * low and high > low
    return high - low >= _LEAST_SHARE and high * (1 - low) >= _LEAST_ODDS * low * (1 - high)
