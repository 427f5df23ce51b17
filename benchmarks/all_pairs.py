"""Does one pooled search find as much as a separate search for each pair?

    python -m benchmarks.all_pairs [--seeds 8] [--checked 4]

Each of 8 simulated models is weak on its own chapter and three blocks. A pair's true distance on a
tuple is the sum of the two models' weaknesses there, and a question adds noise of twice the sd
between tuples. Separate searches are slow, so each seed checks a random few of the 28 pairs.
"""

import argparse
import random
from itertools import combinations
from statistics import fmean, pstdev, stdev

from benchmarks.simulated import SimulatedLab
from raydist import search
from raydist.cases import Pair
from raydist.readers.trees.loading import load_topics
from raydist.search.strategy import Strategy
from raydist.studies.rounds import SearchRounds, pooled_budget
from raydist.topics import Topics
from raydist.topics.sampling import random_tuple

TREE = load_topics()
MODELS = list("abcdefgh")
PAIRS = list(combinations(MODELS, 2))


class Weaknesses:
    def __init__(self, seed: int) -> None:
        rng = random.Random(seed)
        sized = [(n, len(TREE.leaves_under(n.id))) for n in TREE.nodes]
        chapters = [n.id for n, size in sized if not n.parent and size >= 20]
        blocks = [n.id for n, size in sized if n.parent and 8 <= size <= 30]
        self._weak = {
            model: {chapter: 1.0} | {block: rng.uniform(1, 2) for block in rng.sample(blocks, 3)}
            for model, chapter in zip(MODELS, rng.sample(chapters, len(MODELS)), strict=True)
        }
        sample = [random_tuple(TREE, 2, rng) for _ in range(2000)]
        values = {pair: [self._raw(pair, topics) for topics in sample] for pair in PAIRS}
        self._scale = {pair: (fmean(found), pstdev(found)) for pair, found in values.items()}

    def _raw(self, pair: Pair, topics: Topics) -> float:
        return sum(self._weak[m].get(id, 0) for m in pair for t in topics for id in TREE.path(t))

    def true(self, pair: Pair, topics: Topics) -> float:
        """In sd above the pair's mean tuple."""
        mean, deviation = self._scale[pair]
        return (self._raw(pair, topics) - mean) / deviation

    def __call__(self, pair: Pair, topics: Topics, rng: random.Random) -> float:
        return self.true(pair, topics) + rng.gauss(0, 2)


def searched(
    world: Weaknesses, pairs: list[Pair], name: str, budget: int, seed: int
) -> tuple[dict[Pair, Strategy], int]:
    """The strategies once they are done, and the generations that they took."""
    lab = SimulatedLab(world, seed, "".join(MODELS))
    strategies = {pair: search.create(name, TREE, budget=budget, seed=seed) for pair in pairs}
    lab.workers.search(SearchRounds(lab, strategies, "", ""))
    return strategies, len(lab.generations)


def one_seed(seed: int, checked: int, budget: int) -> dict[str, tuple[float, int]]:
    """Each design's true top-10 value, and its generations for all 28 pairs."""
    world, pairs = Weaknesses(seed), random.Random(seed).sample(PAIRS, checked)
    pool = pooled_budget(budget, len(MODELS))
    pooled, pooled_cost = searched(world, PAIRS, "emd", pool, seed)
    shared, shared_cost = searched(world, PAIRS, "random", pool, seed)
    alone = {pair: searched(world, [pair], "emd", budget, seed) for pair in pairs}
    modelled = {pair: search.create("emd", TREE, seed=seed) for pair in pairs}
    for pair, strategy in modelled.items():
        strategy.tell(shared[pair].observations.items())

    def value(strategies: dict[Pair, Strategy]) -> float:
        return fmean(world.true(pair, t) for pair in pairs for t in strategies[pair].best(10))

    separate = {pair: strategies[pair] for pair, (strategies, _) in alone.items()}
    return {
        "pooled": (value(pooled), pooled_cost),
        "separate": (value(separate), alone[pairs[0]][1] * len(PAIRS)),
        "shared random": (value(shared), shared_cost),
        "shared random, read by the GP": (value(modelled), shared_cost),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--checked", type=int, default=4)
    parser.add_argument("--budget", type=int, default=600)
    args = parser.parse_args()
    runs = [one_seed(seed, args.checked, args.budget) for seed in range(args.seeds)]
    found = {name: [run[name] for run in runs] for name in runs[0]}
    for name, rows in found.items():
        gaps = [row[0] - pooled[0] for row, pooled in zip(rows, found["pooled"], strict=True)]
        print(
            f"{name:30} {fmean(row[0] for row in rows):.2f} sd, {rows[0][1]:,} generations; "
            f"{fmean(gaps):+.2f} ± {stdev(gaps) / len(gaps) ** 0.5:.2f} against pooled"
        )


if __name__ == "__main__":
    main()
