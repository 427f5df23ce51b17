"""Which pairs of models to measure."""

import random
from collections.abc import Iterable, Sequence
from itertools import chain, combinations

import networkx as nx
from scipy.cluster.hierarchy import DisjointSet

from raydist.cases import Pair
from raydist.errors import InputError
from raydist.hashing import seed_of


def choose_pairs(
    models: Sequence[str], share: float, seed: int, measured: Iterable[Pair] = ()
) -> list[Pair]:
    """About `share` of all pairs, spread evenly over the models, and including `measured`.

    Completion needs a connected graph, and an odd cycle: without one, adding to the offsets of one
    side and taking from the other's changes no measured cell. So there may be more than `share`.
    """
    everything = list(combinations(models, 2))
    wanted = round(share * len(everything))
    if wanted >= len(everything) or len(models) <= 3:
        return everything
    rng = random.Random(seed_of("pairs", seed))
    order = rng.sample(list(models), len(models))
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(order)
    graph.add_edges_from(measured)
    ends = [min(part, key=order.index) for part in nx.connected_components(graph)]
    if len(ends) > 1:
        nx.add_cycle(graph, ends)

    def link_least(among: Iterable[str], allowed: dict[str, int] | None = None) -> bool:
        def load(model: str) -> tuple[int, float]:
            return graph.degree[model], rng.random()

        for first in sorted(among, key=load):
            free = [m for m in order if m != first and not graph.has_edge(first, m)]
            if free := [m for m in free if not allowed or allowed[m] == allowed[first]]:
                graph.add_edge(first, min(free, key=load))
                return True
        return False

    if nx.is_bipartite(graph):
        link_least(order, nx.bipartite.color(graph))
    while graph.number_of_edges() < wanted or min(n for _, n in graph.degree) < 2:
        link_least(order)
    return [pair for pair in everything if graph.has_edge(*pair)]


def within(chosen: Iterable[Pair], possible: Sequence[Pair]) -> list[Pair]:
    """The `chosen` pairs that are `possible`, and as many more as it takes to join them up."""
    kept, parts = set(chosen) & set(possible), DisjointSet(chain(*possible))
    for a, b in sorted(possible, key=lambda pair: pair not in kept):
        if parts.merge(a, b):
            kept.add((a, b))
    return [pair for pair in possible if pair in kept]


def check_connected(models: Sequence[str], pairs: Iterable[Pair], fix: str) -> None:
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(models)
    graph.add_edges_from(pairs)
    parts = sorted(map(sorted, nx.connected_components(graph)), key=len)
    if len(parts) > 1:
        named = " | ".join(
            ", ".join(part[:12]) + (f" and {len(part) - 12} more" if len(part) > 12 else "")
            for part in parts
        )
        raise InputError(
            f"No measured pair joins these {len(parts)} groups of models: {named}. {fix}"
        )
