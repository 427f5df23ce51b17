"""From measured cells to a ranking: complete the matrix, order the models, and resample."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from raydist.errors import InputError, suggest
from raydist.evidence.matrix import Cells
from raydist.hashing import seed_of
from raydist.ranking import kinship, orders
from raydist.ranking.blocks import resampled
from raydist.ranking.completion import Matrix, complete_matrix
from raydist.ranking.pairs import check_connected
from raydist.ranking.ranges import rank_ranges, reliability
from raydist.report.ranking import headline, notes_on
from raydist.results.ranking import (
    CompletionError,
    DistanceMatrix,
    MapPoint,
    OrderMethod,
    PairResult,
    Rank,
    Ranking,
)

_RESAMPLES = 200
_NEAR = 1 / 3  # Of the median distance.


class Order(NamedTuple):
    """How the user wants the models ordered: `--order`, `--strong` and `--weak`."""

    method: OrderMethod | None
    strong: Sequence[str]
    weak: Sequence[str]

    def method_for(self, models: Sequence[str], *, has_answers: bool) -> OrderMethod:
        """The method for these models. Raises if the options do not fit them or each other."""
        for side, names in (("--strong", self.strong), ("--weak", self.weak)):
            if unknown := [name for name in names if name not in models]:
                raise InputError(
                    f"{side} {unknown[0]} is none of the models. {suggest(unknown[0], models)}"
                )
        if both := set(self.strong) & set(self.weak):
            raise InputError(f"{min(both)} is both --strong and --weak. Keep one.")
        known = bool(self.strong or self.weak)
        method = self.method or ("consensus" if has_answers else "known" if known else "paper")
        if method == "known" and not known:
            raise InputError("--order known needs --strong or --weak.")
        if method in ("paper", "length") and known:
            raise InputError(f"--order {method} uses no known models. Leave out one or the other.")
        if method in ("consensus", "length") and not has_answers:
            raise InputError(
                f"--order {method} needs the answers. From distances, use paper or known."
            )
        return method


def standings(cells: Cells, order: Order, seed: int, fields: dict[str, Any]) -> Ranking:
    """The ranking. `fields` are the result's others, which depend on where the cells came from."""
    models, words = list(cells.models), cells.words
    method = order.method_for(models, has_answers=words is not None)
    np.fill_diagonal(cells.distances, 0)
    measured = ~np.isnan(cells.distances)
    linked = [(models[i], models[j]) for i, j in zip(*np.nonzero(measured), strict=True)]
    check_connected(models, linked, "Measure a pair across them, or rank each group alone.")
    completion = complete_matrix(cells.distances, seed)
    strong, weak = ([models.index(name) for name in side] for side in (order.strong, order.weak))
    # Resampling a handful of questions shows next to nothing of their luck.
    firm = [pair for pair in cells.pairs if not pair.is_thin]
    solid = {model for pair in firm for model in (pair.a, pair.b)}
    thin = [model for model in models if model not in solid]
    witnesses = sorted({*map(models.index, solid or models), *strong, *weak})

    def scores(how: OrderMethod, matrix: Matrix, weights: Matrix | None = None) -> Matrix:
        if how == "paper":
            return orders.paper_order(matrix)
        if how == "known":
            return orders.nearer_to(-matrix, strong, weak)
        assert words
        if how == "length":
            return np.nan_to_num(words.length.mean(weights).diagonal())
        overlap = words.similarity.mean(weights), words.coverage.mean(weights)
        return orders.consensus_of(witnesses, *overlap, strong, weak)

    def another_matrix(weights: Matrix) -> Matrix:
        drawn = cells.resample(weights, rng)
        noise = np.triu(rng.normal(0, completion.error or 0, drawn.shape), 1)
        drawn = np.where(measured, drawn, completion.matrix + noise + noise.T)
        np.fill_diagonal(drawn, 0)
        return np.asarray(drawn)

    rng = np.random.default_rng(seed_of("ranks", seed))
    weights = [resampled(rng) for _ in range(_RESAMPLES)]
    matrices = np.array([completion.matrix, *map(another_matrix, weights)])
    score, *samples = map(partial(scores, method), matrices, [None, *weights])
    if words:
        spread = orders.spread_of(words.coverage.mean()[np.ix_(witnesses, witnesses)])
        trust = reliability(method, len(solid), spread, words.shared_questions(witnesses))
    else:
        trust = reliability(method, len(solid))
    rank, low, high = rank_ranges(score, samples, trust, rng)
    ranks = [
        Rank(
            model=models[i],
            score=score[i].round(9),
            rank=rank[i],
            rank_low=low[i],
            rank_high=high[i],
        )
        for i in _best_first(score)
    ]
    others: list[OrderMethod] = ["paper", "length"] if words else ["paper"]
    anywhere = {"rank_low": 1, "rank_high": len(models)}
    doubtful = [{pair.a, pair.b} for pair in cells.pairs if pair.is_missed or pair.is_thin]
    is_known = measured.all() or completion.error is not None
    groups, outliers = _kinship(models, matrices, solid) if solid and is_known else ([], [])
    result = Ranking(
        **fields,
        floor=cells.floor,
        summary="",
        order=method,
        ranking=[r if r.model in solid else r.model_copy(update=anywhere) for r in ranks],
        other_orders={
            how: [models[i] for i in _best_first(scores(how, completion.matrix))]
            for how in others
            if how != method
        },
        matrix=_matrix(models, completion.matrix, measured),
        baseline_matrix=None if cells.baselines is None else _completed(models, cells.baselines),
        pairs=cells.pairs,
        completion=None
        if completion.error is None or completion.offsets_error is None
        else CompletionError(
            error=completion.error,
            offsets_error=completion.offsets_error,
            explained=completion.explained,
        ),
        map=[
            MapPoint(model=model, x=round(x, 9), y=round(y, 9))
            for model, (x, y) in zip(models, orders.paper_map(completion.matrix), strict=True)
        ],
        near_copies=_near_copies(firm or cells.pairs),
        reliability=round(trust, 9),
        groups=[group for group in groups if not any({*group} >= pair for pair in doubtful)],
        outliers=outliers,
    )
    notes = notes_on(result, thin) + result.notes
    summary = headline(result, thin, is_steered=any(order))
    return result.model_copy(update={"summary": summary, "notes": notes})


def _kinship(
    models: Sequence[str], matrices: Matrix, solid: Collection[str]
) -> tuple[list[list[str]], list[str]]:
    """Groups and outliers among the `solid` alone: no resampling would move the others' cells."""
    places = [at for at, model in enumerate(models) if model in solid]
    own, names = matrices[:, places][:, :, places], [models[at] for at in places]
    groups = [[names[at] for at in group] for group in kinship.groups(own)]
    return groups, [names[at] for at in kinship.outliers(own)]


def _best_first(scores: Matrix) -> list[int]:
    return [int(index) for index in np.argsort(-scores.round(9), kind="stable")]


def _matrix(models: list[str], values: Matrix, measured: Any) -> DistanceMatrix:
    return DistanceMatrix(
        models=models, distance=values.round(9).tolist(), measured=measured.tolist()
    )


def _completed(models: list[str], values: Matrix) -> DistanceMatrix:
    np.fill_diagonal(values, 0)
    return _matrix(models, complete_matrix(values).matrix, ~np.isnan(values))


def _near_copies(pairs: Sequence[PairResult]) -> list[tuple[str, str]]:
    """Pairs that are far closer than most. The whole interval must be, so that noise names none."""
    limit = _NEAR * float(np.median([pair.distance.mean for pair in pairs]))
    near = (p for p in pairs if p.distance.mean == 0 or p.distance.high <= limit)
    return [(p.a, p.b) for p in near if not (p.baseline and p.baseline.low > max(limit, 0))]
