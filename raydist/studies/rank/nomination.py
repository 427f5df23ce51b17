"""After a ranking's search: each pair's best tuples, and a shortlist that it shares with others."""

import copy
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, pstdev
from typing import Any, NamedTuple

import numpy as np

from raydist.cases import Pair
from raydist.lab.workers import Workers
from raydist.ranking import sharing
from raydist.search.strategy import QUESTIONS_PER_EVALUATION, Strategy
from raydist.topics import Topics

SHARING_PRICE = 0.08
"""The distance, in standard deviations, that a pair gives up to save a generation a question."""
_PAIRS_IN_FULL, _LEAST_SHARE = 10, 0.235
_SPARE, _MOST_CONSIDERED = 1.3, 150


class Nomination(NamedTuple):
    """The tuples that a search suggests for one pair."""

    top: Sequence[Topics]
    """The pair's own best tuples."""
    share: float = 1
    """Its confirmation may take this share of the generations that `top` would take alone."""
    shortlist: Sequence[tuple[Topics, float]] = ()
    """With less than a whole share: tuples, and the distances to expect there, over `noise`."""
    noise: float = 1

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Nomination":
        found = cls(**{name: record[name] for name in cls._fields if name in record})
        shortlist = [(tuple(topics), rating) for topics, rating in found.shortlist]
        return found._replace(top=[*map(tuple, found.top)], shortlist=shortlist)


def share_for(models: int) -> float:
    """A nomination's `share`, by which confirmation costs what five models' does, up to nine."""
    return min(1, max(_LEAST_SHARE, _PAIRS_IN_FULL / math.comb(models, 2)))


def nominate(
    strategies: Mapping[Pair, Strategy], top: int, share: float, workers: Workers
) -> dict[Pair, Nomination]:
    """Each pair's nomination.

    A model's weak tuples are the same against most others, so every pair rates those too.
    """
    weak: list[Topics] = []
    if share < 1:
        by_model = workers.map(_best, [(each, 2 * top) for each in _by_model(strategies)])
        weak = list(dict.fromkeys(topics for own in by_model for topics in own))
    rated = workers.map(_rated, [(strategy, top, weak) for strategy in strategies.values()])
    found = dict(zip(strategies, rated, strict=True))
    if share == 1:
        return {pair: Nomination(own.top) for pair, own in found.items()}
    ratings = {pair: dict(own.shortlist) for pair, own in found.items()}
    return {
        pair: found[pair]._replace(share=share, shortlist=[(t, ratings[pair][t]) for t in own])
        for pair, own in sharing.choose(
            ratings, max(top + 1, int(_SPARE * top)), SHARING_PRICE
        ).items()
    }


def _by_model(strategies: Mapping[Pair, Strategy]) -> list[Strategy]:
    """For each model, a strategy that was told its mean distance from the others."""
    tables = defaultdict(list)
    for pair, strategy in strategies.items():
        padded = [[*own, *[np.nan] * QUESTIONS_PER_EVALUATION] for _, own in strategy.history]
        table = np.ma.masked_invalid([row[:QUESTIONS_PER_EVALUATION] for row in padded])
        for model in pair:
            tables[model].append(table - table.mean())
    first, pooled = next(iter(strategies.values())), []
    for own in tables.values():
        pooled.append(strategy := copy.copy(first))
        strategy.history, strategy.observations = [], {}
        means = np.ma.stack(own).mean(axis=0).filled(np.nan).round(12).tolist()
        strategy.tell(zip((topics for topics, _ in first.history), means, strict=True))
    return pooled


def _best(task: tuple[Strategy, int]) -> list[Topics]:
    strategy, count = task
    return strategy.best(count)


def _rated(task: tuple[Strategy, int, Sequence[Topics]]) -> Nomination:
    strategy, count, others = task
    if not (top := strategy.best(count)) or not others:
        return Nomination(top, shortlist=[(topics, 0) for topics in top])
    repeats = [pstdev(own) ** 2 * 2 for _, own in strategy.history if len(own) > 1]
    values = [value for own in strategy.observations.values() for value in own]
    noise = max(fmean(repeats or [0]) ** 0.5, pstdev(values) / 4) or 1
    tuples = list(dict.fromkeys([*top, *others]))
    ratings = zip(
        tuples, (np.array(strategy.expected(tuples)) / noise).round(6).tolist(), strict=True
    )
    considered = sorted(ratings, key=lambda each: -each[1])[: _MOST_CONSIDERED + count]
    return Nomination(top, shortlist=considered, noise=noise)
