"""Is a matrix from shared confirmation as true as one for which each pair has its own?

    python -m benchmarks.sharing [--models 20] [--seeds 2]

Each model is weak on a chapter and three blocks. The error is the root mean square of a cell's gap
from the truth: the mean of the pair's ten best tuples. Its unit is the sd of a question's distance.
"""

import argparse
import random
import string
from collections.abc import Callable
from itertools import combinations
from statistics import fmean

import numpy as np

from benchmarks.simulated import SimulatedLab
from raydist.cases import Pair
from raydist.evidence.matrix import distances_by_pair
from raydist.readers.trees.loading import load_topics
from raydist.studies.rank.confirmation import measure_cells
from raydist.studies.rank.nomination import Nomination
from raydist.studies.rank.search import search_pairs
from raydist.topics import Topics

TREE = load_topics()
SIZES = {node: len(TREE.leaves_under(node.id)) for node in TREE.nodes}
CHAPTERS = [node.id for node, size in SIZES.items() if not node.parent and size >= 20]
BLOCKS = [node.id for node, size in SIZES.items() if node.parent and 8 <= size <= 30]

WORLDS: dict[str, Callable[[list[float], list[float]], float]] = {
    "weaknesses add up": lambda a, b: sum(a) + sum(b),
    "one weak topic is enough": lambda a, b: 1.5 * (max(a) + max(b)),
    "families of four": lambda a, b: sum(abs(x - y) for x, y in zip(a, b, strict=True)),
    "nothing differs": lambda a, b: 0.0,
}
"""A pair's distance on a tuple, from each model's weakness on its topics."""


class World:
    def __init__(self, name: str, models: str, seed: int) -> None:
        rng, self._distance = random.Random(seed), WORLDS[name]
        drawn = [
            {rng.choice(CHAPTERS): 1.0} | {id: rng.uniform(1, 2) for id in rng.sample(BLOCKS, 3)}
            for _ in models
        ]
        self._weak = {}
        for at, model in enumerate(models):
            much = rng.choice([0, 0.5, 1, 1.5])
            weak = {id: much * size for id, size in drawn[at].items()}
            if name.startswith("families"):
                weak = {rng.choice(CHAPTERS): 0.7} | drawn[at // 4]
            self._weak[model] = {
                t: sum(weak.get(id, 0) for id in TREE.path(t)) for t in TREE.leaves
            }

    def true(self, pair: Pair, topics: Topics) -> float:
        return self._distance(*([self._weak[model][t] for t in topics] for model in pair))

    def best(self, pair: Pair) -> float:
        leaves = set(sorted(TREE.leaves, key=lambda leaf: -self.true(pair, (leaf,)))[:12])
        for model in pair:
            leaves.update(sorted(TREE.leaves, key=self._weak[model].__getitem__)[-6:])
        return fmean(sorted(self.true(pair, topics) for topics in combinations(leaves, 2))[-10:])

    def __call__(self, pair: Pair, topics: Topics, rng: random.Random) -> float:
        return self.true(pair, topics) + rng.gauss(0, 1)


def one_run(name: str, models: str, seed: int) -> list[float]:
    """The generations and the error: with each pair on its own, and then shared."""
    lab = SimulatedLab(world := World(name, models, seed), seed, models)
    (pool,), figures = search_pairs(lab, [*combinations(models, 2)]), list[float]()
    for nominated in ({pair: Nomination(own.top) for pair, own in pool.items()}, pool):
        lab.generations.clear()
        found = distances_by_pair(measure_cells(lab, [nominated])[0])
        gaps = [fmean(found[pair].values()) - world.best(pair) for pair in found]
        written = {question for _, question in lab.generations}
        figures += [len(lab.generations) + len(written), fmean(np.square(gaps)) ** 0.5]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    for name in WORLDS:
        runs = [one_run(name, string.ascii_letters[: args.models], n) for n in range(args.seeds)]
        alone, alone_error, shared, error = np.mean(runs, axis=0)
        print(
            f"{name:26} alone {alone:,.0f} generations, error {alone_error:.3f}; shared "
            f"{shared:,.0f} ({shared / alone:.0%}), error {error:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
