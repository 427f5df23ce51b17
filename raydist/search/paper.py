"""The paper's strategies: standard Bayesian optimisation over distributions of tuples.

A *query* is a point in a continuous space. Three tuples are drawn from it, and its value is the
mean of their six distances. Nominees are the tuples with the highest means, as in the paper.
"""

import random
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest
from statistics import fmean
from typing import ClassVar, NamedTuple

import torch
from botorch.acquisition import qLogExpectedImprovement
from botorch.generation import gen_candidates_torch
from botorch.models import SingleTaskGP
from botorch.optim.fit import fit_gpytorch_mll_scipy
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.mlls import ExactMarginalLogLikelihood
from gpytorch.settings import debug
from torch import Tensor

from raydist.hashing import seed_of
from raydist.search.siamese import repeatable
from raydist.search.spaces import LeafWeights, LearntEmbedding, Space
from raydist.search.strategy import Strategy
from raydist.topics import Topics, TopicTree
from raydist.topics.sampling import filled, random_tuple

TUPLES_PER_QUERY = 3
# Queries in a round. One at a time would leave the models' batches nearly empty.
_FIRST_ROUND, _ROUND = 10, 5


class _Query(NamedTuple):
    point: Tensor
    tuples: list[Topics]


class _Optimiser:
    """The search of one space."""

    def __init__(self, strategy: Strategy, space: Space, evaluations: int) -> None:
        self._strategy, self._space = strategy, space
        self.evaluations = evaluations
        self._points: list[Tensor] = []
        self._values: list[float] = []

    def size(self, round: int) -> int:
        """The evaluations in that round."""

        def before(round: int) -> int:
            queries = _FIRST_ROUND + (round - 1) * _ROUND if round else 0
            return min(self.evaluations, TUPLES_PER_QUERY * queries)

        return before(round + 1) - before(round)

    def queries(self, round: int) -> list[_Query]:
        if not (size := self.size(round)):
            return []
        tree, k = self._strategy.tree, self._strategy.k
        seed = seed_of(type(self._space).__name__, self._strategy.seed, round)
        rng, count = random.Random(seed), _ROUND if round else _FIRST_ROUND
        with repeatable(seed):
            points = self._space.starts([random_tuple(tree, k, rng) for _ in range(4 * count)])
            if len(set(self._values)) > 1:
                points = _next_points(torch.stack(self._points), self._values, points, count)
            # Sorting by log weight plus Gumbel noise draws without replacement.
            weights = self._space.weights(points[:count]).repeat_interleave(TUPLES_PER_QUERY, 0)
            keys = weights.clamp(min=1e-300).log() - torch.empty_like(weights).exponential_().log()
        orders = keys[:size].argsort(dim=1, descending=True, stable=True).tolist()
        tuples = [filled(tree, (tree.leaves[at] for at in order), k, rng) for order in orders]
        starts = range(0, size, TUPLES_PER_QUERY)
        return [
            _Query(point, tuples[at : at + TUPLES_PER_QUERY])
            for point, at in zip(points, starts, strict=False)
        ]

    def observe(self, point: Tensor | Topics, distances: Sequence[float]) -> None:
        if distances:
            self._points.append(
                point if isinstance(point, Tensor) else self._space.place([point])[0]
            )
            self._values.append(fmean(distances))


def _next_points(x: Tensor, values: Sequence[float], starts: Tensor, count: int) -> Tensor:
    """BoTorch's default Gaussian process, and the batch of greatest expected improvement."""
    with warnings.catch_warnings(action="ignore"), torch.enable_grad(), debug(False):
        warnings.showwarning = lambda *_, **__: None  # BoTorch turns its warnings back on.
        model = SingleTaskGP(x, torch.tensor(values, dtype=torch.float64)[:, None])
        fit_gpytorch_mll_scipy(
            ExactMarginalLogLikelihood(model.likelihood, model), options={"maxiter": 10}
        )
        model.requires_grad_(False)
        # The best value seen is mostly luck, so improvement is on the best posterior mean.
        means = model.posterior(x).mean[:, 0].detach()
        sampler = SobolQMCNormalSampler(torch.Size([64]))
        acquisition = qLogExpectedImprovement(model, means.max(), sampler)
        # In so many dimensions the acquisition is flat, but for near the best points.
        leaders = x[means.argsort(descending=True)[torch.arange(count) % len(x)]]
        near = (leaders + 0.05 * torch.randn_like(leaders)).clip(0, 1)
        batches = torch.cat([near, starts]).view(-1, count, x.shape[1])
        start = batches[acquisition(batches).argmax()]
        # By Adam: `optimize_acqf` spends time in the square of the dimensions, here thousands.
        options = {"optimizer_options": {"lr": 0.04}, "stopping_criterion_options": {"maxiter": 12}}
        points: Tensor = gen_candidates_torch(start, acquisition, 0.0, 1.0, options=options)[0]
    return points.detach()


class _PaperStrategy(Strategy):
    """Each of its spaces is searched by itself, with an even share of the queries."""

    lag = 0
    spaces: ClassVar[tuple[Callable[[TopicTree, int], Space], ...]]

    def __init__(self, tree: TopicTree, k: int, budget: int, seed: int) -> None:
        super().__init__(tree, k, budget, seed)
        self._optimisers, left = [], self.evaluations
        for place, space in enumerate(self.spaces):
            queries = -(-left // (TUPLES_PER_QUERY * (len(self.spaces) - place)))
            share = min(left, TUPLES_PER_QUERY * queries)
            self._optimisers.append(_Optimiser(self, space(tree, k), share))
            left -= share
        self._rounds: dict[int, list[tuple[_Optimiser, _Query]]] = {}
        self._learnt = 0

    def round_size(self) -> int:
        round, done = self._position(self.spent)
        return self._size(round) - done if self.spent < self.evaluations else 0

    def _propose(self, size: int, rng: random.Random) -> list[Topics]:
        while self._learnt < self._position(len(self.history))[0]:
            self._learn(self._learnt)
            self._learnt += 1
        round, done = self._position(self.spent)
        return [t for _, query in self._queries(round) for t in query.tuples][done : done + size]

    def _size(self, round: int) -> int:
        return sum(optimiser.size(round) for optimiser in self._optimisers)

    def _position(self, evaluations: int) -> tuple[int, int]:
        """The round that is under way after so many evaluations, and those of them in it."""
        round = 0
        while 0 < self._size(round) <= evaluations:
            evaluations, round = evaluations - self._size(round), round + 1
        return round, evaluations

    def _queries(self, round: int) -> list[tuple[_Optimiser, _Query]]:
        if round not in self._rounds:
            # The spaces alternate, since a ranking takes only the first few of each pair's round.
            each = [[(o, q) for q in o.queries(round)] for o in self._optimisers]
            self._rounds[round] = [item for items in zip_longest(*each) for item in items if item]
        return self._rounds[round]

    def _learn(self, round: int) -> None:
        """Give each query its tuples' distances. A round that was never asked is drawn again."""
        start = sum(map(self._size, range(round)))
        told: dict[Topics, list[list[float]]] = defaultdict(list)
        for topics, distances in self.history[start : start + self._size(round)]:
            told[topics].append(distances)
        for optimiser, query in self._queries(round):
            found = [value for t in query.tuples if told[t] for value in told[t].pop(0)]
            optimiser.observe(query.point, found)
        # The rest were proposed by another pair of models, in a ranking.
        for topics, evaluations in told.items():
            for optimiser in self._optimisers:
                optimiser.observe(topics, [value for each in evaluations for value in each])


class BayesStrategy(_PaperStrategy):
    """Searches over weights on the leaves."""

    spaces = (LeafWeights,)


class EmbedStrategy(_PaperStrategy):
    """Searches the learnt embedding of the earth-mover distance."""

    spaces = (LearntEmbedding,)


class BoostStrategy(_PaperStrategy):
    """Searches both spaces, with half of the queries each."""

    spaces = (LeafWeights, LearntEmbedding)
