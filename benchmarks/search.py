"""Which strategy finds the highest tuples, on simulated landscapes over ICD-10's categories?

    python -m benchmarks.search [--seeds 30] [--slow-seeds 10] [--jobs 2] [--noise 2]
    python -m benchmarks.search --speed

A run's *true* value is the mean of its top ten on the landscape itself. Its *apparent* value is the
mean of the ten highest averages that it saw, which is what the paper's table 2 reports. Both are in
sd above the mean tuple. All strategies meet the same landscape on the same seed.
"""

import argparse
import json
import random
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.landscapes import LANDSCAPES, Landscape, landscape
from benchmarks.peers import Halving, Tpe
from raydist import search
from raydist.readers.trees.loading import load_topics
from raydist.search.strategy import Strategy
from raydist.search.uniform import RandomStrategy
from raydist.topics import Topics, TopicTree
from raydist.topics.tree import Node

BUDGET = 600
PEERS = ("random", "halving", "tpe")
Case = tuple[str, int, int]
"""A landscape, k and a seed."""
Values = dict[str, tuple[float, float]]
"""Each strategy's true and apparent value."""


@cache
def categories() -> TopicTree:
    return TopicTree(load_topics(nonspecific=True).nodes)


def run(strategy: Strategy, truth: Landscape, noise: float) -> Strategy:
    """As in a study, a round is proposed before the last `lag` rounds are told."""
    rng, under_way = random.Random(strategy.seed), deque[list[Topics]]()
    while True:
        while len(under_way) <= strategy.lag and (tuples := strategy.ask()):
            strategy.expect(tuples)
            under_way.append(tuples)
        if not under_way:
            return strategy
        told = under_way.popleft()
        strategy.tell([(t, [rng.gauss(truth(t), noise) for _ in range(2)]) for t in told])


def values(strategy: Strategy, truth: Landscape) -> tuple[float, float]:
    seen = sorted(map(fmean, strategy.observations.values()))
    return fmean(map(truth, strategy.best(10))), fmean(seen[-10:])


def measure(case: Case, slow_seeds: int, noise: float) -> Values:
    (name, k, seed), tree = case, categories()
    truth, create = landscape(name, tree, k, seed), partial(search.create, k=k, seed=seed)
    strategies = {
        "random": create("random", tree, budget=BUDGET),
        "halving": Halving(tree, k, BUDGET, seed),
        "tpe": Tpe(tree, k, BUDGET, seed),
        "emd": create("emd", tree, budget=BUDGET),
    }
    if name != "null":
        strategies["emd@300"] = create("emd", tree, budget=BUDGET // 2)
    if seed < slow_seeds:
        strategies |= {half: create(half, tree, budget=BUDGET) for half in ("bayes", "embed")}
    for strategy in strategies.values():
        run(strategy, truth, noise)
    if seed < slow_seeds:
        # `boost` proposes what its halves would on their own, which a test checks.
        for label, each in (("boost", BUDGET // 4), ("boost@1200", BUDGET // 2)):
            strategies[label] = union = RandomStrategy(tree, k, 0, seed)
            union.tell(strategies["bayes"].history[:each] + strategies["embed"].history[:each])
    return {label: values(strategy, truth) for label, strategy in strategies.items()}


def with_error(numbers: Iterable[float]) -> tuple[float, float]:
    found = np.array(list(numbers))
    return float(found.mean()), float(found.std(ddof=1) / np.sqrt(len(found)))


def report(results: Mapping[Case, Values]) -> None:
    cells: dict[tuple[str, int], list[Values]] = defaultdict(list)
    for (name, k, _), found in results.items():
        cells[name, k].append(found)
    labels = list(max(results.values(), key=len))
    print("| True (apparent) | k | " + " | ".join(labels) + " | emd − best peer |")
    for (name, k), runs in cells.items():
        means = [np.mean([r[s] for r in runs if s in r] or [[np.nan] * 2], axis=0) for s in labels]
        gaps = [with_error(r["emd"][0] - r[peer][0] for r in runs) for peer in PEERS]
        row = [*(f"{true:z.1f} ({seen:.1f})" for true, seen in means), "{:+.2f} ± {:.2f}"]
        print(f"| {name} | {k} | " + " | ".join(row).format(*min(gaps)) + " |")

    def mean(label: str, names: Sequence[str] = ()) -> float:
        chosen = names or [name for name in LANDSCAPES if name != "null"]
        return fmean(v[label][0] for case, v in results.items() if case[0] in chosen and label in v)

    print("Over the twelve cells:", {label: round(mean(label), 2) for label in labels})
    print(
        f"Additive: emd is {mean('emd', ['additive']) / mean('random', ['additive']):.2f} × random"
    )
    if both := [v for case, v in results.items() if case[0] != "null" and "boost" in v]:
        gap = with_error(v["emd@300"][0] - v["boost@1200"][0] for v in both)
        print("emd@300 − boost@1200: {:+.2f} ± {:.2f}".format(*gap))


def large_tree() -> TopicTree:
    """70,000 leaves, on four levels."""
    nodes, level = [], [""]
    for width in (20, 14, 10, 25):
        below = [Node(f"{up}/{n}", "", up or None) for up in level for n in range(width)]
        nodes, level = nodes + below, [node.id for node in below]
    return TopicTree(nodes)


def speed() -> None:
    cases = [("emd", categories(), 600), ("emd", categories(), 6000), ("emd", large_tree(), 600)]
    for name, tree, budget in [*cases, ("bayes", categories(), 600), ("embed", categories(), 600)]:
        truth, rng = landscape("additive", tree, 5, 0), random.Random(0)
        strategy, times = search.create(name, tree, k=5, budget=budget), []
        while (start := time.process_time()) and (tuples := strategy.ask()):
            times.append(time.process_time() - start)
            strategy.tell([(t, [rng.gauss(truth(t), 2) for _ in range(2)]) for t in tuples])
        print(
            f"{name}, {len(tree.leaves):,} leaves, k=5, budget {budget}: {sum(times):.1f} CPU-s, "
            f"at most {max(times):.2f} a round; true top ten {values(strategy, truth)[0]:.1f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seeds": 30, "slow-seeds": 10, "jobs": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--noise", type=float, default=2, help="Of one question, in sd.")
    parser.add_argument("--keep", type=Path, help="A file of finished cases, to resume from.")
    parser.add_argument("--speed", action="store_true")
    args = parser.parse_args()
    if args.speed:
        return speed()
    lines = args.keep.read_text().splitlines() if args.keep and args.keep.exists() else []
    results = {tuple(case): found for case, found in map(json.loads, lines)}
    cases = [(n, k, seed) for seed, n, k in product(range(args.seeds), LANDSCAPES, (2, 3, 5))]
    left = [case for case in cases if case not in results]
    work = partial(measure, slow_seeds=args.slow_seeds, noise=args.noise)
    with ProcessPoolExecutor(args.jobs) as pool:
        for case, found in zip(left, pool.map(work, left), strict=True):
            results[case] = found
            if args.keep:
                with args.keep.open("a") as file:
                    print(json.dumps([case, found]), file=file)
    return report({case: results[case] for case in cases})


if __name__ == "__main__":
    main()
