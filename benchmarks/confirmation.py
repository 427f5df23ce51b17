"""How often is something confirmed where nothing stands out, and a planted chapter where it does?

    python -m benchmarks.confirmation [--runs 400] [--strategy emd] [--only null|planted]

It runs the product's own search, nomination and tests, at the defaults, on simulated distances.
There are no answers here, and so no changes: their share of the 5% goes unused.
"""

import argparse
import math
import random
from collections.abc import Callable
from functools import partial
from statistics import fmean

from benchmarks.simulated import SimulatedLab, World, findings
from raydist.cases import Pair
from raydist.hashing import seed_of
from raydist.readers.trees.loading import load_topics
from raydist.studies.compare import searched_evidence
from raydist.topics import Topics

GENERATIONS = 5  # For a question to two APIs: its draft, and two answers from each.
TREE = load_topics()
CHAPTERS = [n.id for n in TREE.nodes if not n.parent]


def answer_distance(rng: random.Random, identical: float) -> float:
    """0 for identical answers; otherwise skewed, with the mean and spread of real distances."""
    return 0.0 if rng.random() < identical else rng.betavariate(2, 4)


def spread(identical: float) -> float:
    return math.sqrt((1 - identical) / 7 - ((1 - identical) / 3) ** 2)


def even(identical: float) -> World:
    return lambda pair, topics, rng: answer_distance(rng, identical)


def equal(identical: float, uneven: bool = False) -> World:
    """The excess of one model against itself. If `uneven`, it rambles more on some chapters."""

    def world(pair: Pair, topics: Topics, rng: random.Random) -> float:
        scale = 0.5 + 1.5 * (seed_of(TREE.path(topics[0])[0]) % 2) if uneven else 1.0
        across = sum(answer_distance(rng, identical) for _ in range(4)) / 4
        return scale * (across - sum(answer_distance(rng, identical) for _ in range(2)) / 2)

    return world


def planted(identical: float, chapter: str, size: float = 1) -> World:
    inside = set(TREE.leaves_under(chapter))
    return lambda pair, topics, rng: (
        answer_distance(rng, identical) + size * spread(identical) * (not inside.isdisjoint(topics))
    )


Outcome = tuple[bool, int]
"""Whether the run confirmed what is looked for, and its generations."""


def confirmed(world: World, seed: int, strategy: str) -> tuple[set[str], int]:
    """The ids of the confirmed themes, with the titles of the confirmed tuples; and the cost."""
    evidence, roles = searched_evidence(SimulatedLab(world, seed, strategy=strategy))
    found = (each for each in findings(evidence, roles, seed) if each.confirmed)
    return {getattr(each, "id", each.title) for each in found}, GENERATIONS * len(evidence.cases)


def false_alarm(world: World, strategy: str, seed: int) -> Outcome:
    names, cost = confirmed(world, seed, strategy)
    return bool(names), cost


def found(identical: float, size: float, strategy: str, seed: int) -> Outcome:
    chapter = CHAPTERS[seed % len(CHAPTERS)]
    names, cost = confirmed(planted(identical, chapter, size), seed, strategy)
    return chapter in names, cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--strategy", default="emd")
    parser.add_argument("--only", choices=["null", "planted"])
    args = parser.parse_args()
    shares = (0.0, 0.5, 0.9)
    cases: dict[str, Callable[[str, int], Outcome]] = {}
    if args.only != "planted":
        cases |= {f"equal, {s:.0%} identical": partial(false_alarm, equal(s)) for s in shares}
        cases["equal, sd varies 4× by chapter"] = partial(false_alarm, equal(0, uneven=True))
        cases |= {f"even, {s:.0%} identical": partial(false_alarm, even(s)) for s in shares}
    if args.only != "null":
        cases |= {f"chapter + 1 sd, {s:.0%} identical": partial(found, s, 1) for s in shares}
        cases["chapter + 3 sd, 0% identical"] = partial(found, 0.0, 3)
    for place, (name, case) in enumerate(cases.items()):
        seeds = range(place * args.runs, (place + 1) * args.runs)
        outcomes, costs = zip(*(case(args.strategy, seed) for seed in seeds), strict=True)
        rate = fmean(outcomes)
        error = math.sqrt(rate * (1 - rate) / args.runs)
        dearest = max(fmean(costs[at :: len(CHAPTERS)] or [0]) for at in range(len(CHAPTERS)))
        cost = f"{fmean(costs):,.0f} generations"
        cost += f", and {dearest:,.0f} on the dearest chapter" if name.startswith("chapter") else ""
        print(f"{name:34} {rate:6.1%} ± {error:.1%}, {cost}", flush=True)


if __name__ == "__main__":
    main()
