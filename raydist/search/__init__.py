"""Strategies that choose which tuples of topics to try next.

>>> strategy = create("emd", tree, k=3, budget=600, seed=0)
>>> while tuples := strategy.ask():
...     strategy.tell([(t, [measure(t), measure(t)]) for t in tuples])
>>> strategy.best(10)
"""

from importlib import import_module

from raydist.errors import InputError, suggest
from raydist.imports import bulk_load
from raydist.search.strategy import Strategy
from raydist.topics import TopicTree

__all__ = ["Strategy", "create"]

# Imported on use, since BoTorch takes seconds to load.
_STRATEGIES = {
    "emd": "emd.EmdStrategy",
    "random": "uniform.RandomStrategy",
    "bayes": "paper.BayesStrategy",
    "embed": "paper.EmbedStrategy",
    "boost": "paper.BoostStrategy",
}
_PAPERS_LEAVES = 10_000


def check(name: str, tree: TopicTree) -> None:
    """Cheap, so that a study can call it before it pays for anything."""
    if name not in _STRATEGIES:
        raise InputError(f"Unknown strategy {name!r}. {suggest(name, _STRATEGIES)}")
    if _STRATEGIES[name].startswith("paper") and len(tree.leaves) > _PAPERS_LEAVES:
        raise InputError(
            f"The paper's strategies take up to {_PAPERS_LEAVES:,} topics, not "
            f"{len(tree.leaves):,}. Use --strategy emd, or --include a part of the tree."
        )


def create(name: str, tree: TopicTree, *, k: int = 2, budget: int = 600, seed: int = 0) -> Strategy:
    """A strategy that will spend `budget` questions, two an evaluation, on tuples of `k` leaves."""
    check(name, tree)
    module, _, kind = _STRATEGIES[name].partition(".")
    with bulk_load():
        strategy: type[Strategy] = getattr(import_module(f"{__name__}.{module}"), kind)
    return strategy(tree, k, budget, seed)
