"""The registry of strategies, which choose the tuples of topics to try next.

>>> strategy = create("emd", tree, k=3, budget=600, seed=0)
>>> while tuples := strategy.ask():
...     strategy.tell([(t, [measure(t), measure(t)]) for t in tuples])
>>> strategy.best(10)

To add one, write a subclass of `strategy.Strategy`, and give it an entry in `STRATEGIES`.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from raydist.errors import InputError, suggest
from raydist.imports import bulk_load

if TYPE_CHECKING:
    from raydist.search.strategy import Strategy
    from raydist.topics import TopicTree


class StrategyKind(NamedTuple):
    path: str
    """Its class, as `module:name`. It is imported on use, since BoTorch takes seconds."""
    most_leaves: int | None = None
    """The largest tree that it can search."""


STRATEGIES = {
    "emd": StrategyKind("raydist.search.emd:EmdStrategy"),
    "random": StrategyKind("raydist.search.uniform:RandomStrategy"),
    "bayes": StrategyKind("raydist.search.paper:BayesStrategy", most_leaves=10_000),
    "embed": StrategyKind("raydist.search.paper:EmbedStrategy", most_leaves=10_000),
    "boost": StrategyKind("raydist.search.paper:BoostStrategy", most_leaves=10_000),
}
DEFAULT_STRATEGY = "emd"


def check(name: str, tree: "TopicTree") -> None:
    """Raise unless the strategy can search `tree`. A study calls it before it pays for anything."""
    if name not in STRATEGIES:
        raise InputError(f"Unknown strategy {name!r}. {suggest(name, STRATEGIES)}")
    if (most := STRATEGIES[name].most_leaves) and len(tree.leaves) > most:
        raise InputError(
            f"The {name} strategy takes up to {most:,} topics, not {len(tree.leaves):,}. "
            f"Use --strategy {DEFAULT_STRATEGY}, or --include a part of the tree."
        )


def create(
    name: str, tree: "TopicTree", *, k: int = 2, budget: int = 600, seed: int = 0
) -> "Strategy":
    """A strategy that will spend `budget` questions, two an evaluation, on tuples of `k` leaves."""
    check(name, tree)
    with bulk_load():
        strategy: type[Strategy] = resolve_name(STRATEGIES[name].path)
    return strategy(tree, k, budget, seed)
