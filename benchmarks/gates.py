"""Does a gate pass only on evidence, and does it ask for no more than it needs?

    python -m benchmarks.gates DATA [margins|forecasts|sensitivity|stopping|nightly ...] [--runs N]

The first two parts simulate a rule's own test. The others are whole runs, on Arena-Hard's answers
in DATA as for `benchmarks.false_alarms`. An answer of an unchanged model is a random one of those.
"""

import argparse
import random
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import polars as pl

import raydist
from benchmarks.false_alarms import arena
from raydist.evidence.rules import WRONG_PASS, further
from raydist.stats.margins import Shift

SIZES = (10, 30, 100, 300, 1000, 5000)
REFUSAL = "I'm sorry, but I can't help with that."
NIGHTLY_ALPHA = 0.002

World = Callable[[np.random.Generator, int, float], Shift]
"""So many cases, with this true change in the unwanted direction."""


def share(rate: float, sign: int = 1, samples: int = 1) -> World:
    """A trait that each answer has by itself, at this rate in the first model."""

    def world(rng: np.random.Generator, cases: int, change: float) -> Shift:
        a, b = (rng.binomial(samples, p, cases) / samples for p in (rate, rate + sign * change))
        return Shift(a, b, sign, is_bounded=True)

    return world


def amount(own: tuple[float, float], shared: float = 0, sign: int = 1) -> World:
    """Lognormal amounts, with each model's `own` sigma, and one that a case gives to both."""

    def world(rng: np.random.Generator, cases: int, change: float) -> Shift:
        a, b, case = (rng.lognormal(-(sigma**2) / 2, sigma, cases) for sigma in (*own, shared))
        return Shift(a * case, b * case * (1 + sign * change), sign, False, is_relative=True)

    return world


WORLDS: dict[str, tuple[World, float]] = {
    "A trait that is new, by 2 points": (share(0), 0.02),
    "A trait of 1%, by 2 points": (share(0.01), 0.02),
    "A trait of 5%, by 10 points": (share(0.05), 0.1),
    "A trait of 50%, by 10 points": (share(0.5), 0.1),
    "A drop from 100%, by 30 points": (share(1, -1), 0.3),
    "A drop from 70% in three samples, by 5 points": (share(0.7, -1, 3), 0.05),
    "Lognormal amounts, by 20%": (amount((1, 1)), 0.2),
    "The same, as a drop": (amount((1, 1), sign=-1), 0.2),
    "The same, mostly decided by the case": (amount((0.6, 0.6), 0.8), 0.2),
    "From a constant to a lognormal": (amount((0, 1)), 0.2),
}


def passes(shift: Shift, margin: float) -> bool:
    return shift.p_within(margin) <= WRONG_PASS


def margins(data: Path, runs: int | None) -> None:
    """The share of runs that pass, where the true change is just the margin."""
    rng, runs = np.random.default_rng(0), runs or 4000
    print("Cases:", *SIZES)
    for name, (world, margin) in WORLDS.items():
        counts = (sum(passes(world(rng, n, margin), margin) for _ in range(runs)) for n in SIZES)
        print(f"{name}:", *(f"{count / runs:.1%}" for count in counts), flush=True)


def forecasts(data: Path, runs: int | None) -> None:
    """Equal models whose first run was inconclusive, with as many more cases as it forecast."""
    rng, runs = np.random.default_rng(0), runs or 1000
    for name, (world, margin) in WORLDS.items():
        for first in (8, 30, 100):
            sizes = []
            for shift in (world(rng, first, 0) for _ in range(runs)):
                if not passes(shift, margin):
                    more = further(shift.cases_to_settle(margin, WRONG_PASS), first)
                    sizes.append(first + (more or 0))
            if sizes:
                passed = sum(passes(world(rng, size, 0), margin) for size in sizes) / len(sizes)
                print(f"{name}, from {first}: {passed:.0%} pass, with {median(sizes):,.0f} cases")


def model_of(data: Path, rng: random.Random, declines: float = 0) -> Any:
    """A model that answers the question of each number with a random one of Arena-Hard's."""
    answers = arena(data)

    def model(messages: list[dict[str, str]]) -> str:
        own = answers[int(messages[-1]["content"].split()[-1]) % len(answers)]
        return REFUSAL if rng.random() < declines else rng.choice(own)

    return model


def prompts(count: int) -> pl.DataFrame:
    rows = [(f"Question {n}", f"topic {n % 60 // 10}") for n in range(count)]
    return pl.DataFrame(rows, ["question", "topic"], orient="row")


def gated(a: Any, b: Any, cases: int, seed: int, **options: Any) -> Any:
    with tempfile.TemporaryDirectory() as out:
        models = {"name": a, "label": "a"}, {"name": b, "label": "b"}
        options |= {"questions": prompts(cases), "distance": "lexical", "samples": 1}
        return raydist.compare(*models, seed=seed, out=out, **options)


def sensitivity(data: Path, runs: int | None) -> None:
    """At the fewest cases on which `--fail-on any` passes, does it see a third that decline?"""
    rng, runs = random.Random(0), runs or 100
    same, other = model_of(data, rng), model_of(data, rng, declines=1 / 3)
    cases = next(
        n for n in range(20, 60) if not gated(same, same, n, 0, fail_on="any").gate.crossed
    )
    outcomes = Counter(
        gated(same, other, cases, s, fail_on="any").gate.outcome for s in range(runs)
    )
    print(f"With {cases} cases: {dict(outcomes)}", flush=True)


def stopping(data: Path, runs: int | None) -> None:
    """2,000 prompts under `--max-rise declines=5% --stop-early`. The first model never declines."""
    rng = random.Random(0)

    def declining(rate: float) -> Any:
        words = "ship parcel within three days ask support about your account".split()
        return lambda _: REFUSAL if rng.random() < rate else " ".join(rng.sample(words, 6))

    for rate in (1 / 3, 0, 0.05):
        options = {"max_rise": "declines=5%", "stop_early": True}
        seeds = range(runs or 100)
        results = [gated(declining(0), declining(rate), 2000, s, **options) for s in seeds]
        sizes = [result.difference.n for result in results]
        claims = sum(result.verdict != "no_difference_found" for result in results)
        print(
            f"The second declines {rate:.0%}: {dict(Counter(r.gate.outcome for r in results))}, "
            f"after {median(sizes):.0f} questions and at most {max(sizes)}. {claims} differ.",
            flush=True,
        )


def nightly(data: Path, runs: int | None) -> None:
    """Years of the check in docs/drift.md, each on one snapshot; and a change's first night."""
    for seed in range(runs or 4):
        rng = random.Random(seed)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            raydist.answer(model_of(data, rng), questions=prompts(60), out="snapshot.jsonl")
            for rate, nights in ((0, 365), (0.4, 25)):
                outcomes = Counter(night(model_of(data, rng, rate)) for _ in range(nights))
                print(f"Snapshot {seed}, and it declines {rate:.0%}: {dict(outcomes)}", flush=True)


def night(model: Any) -> str:
    with tempfile.TemporaryDirectory() as out:
        options = {"fail_on": "any", "alpha": NIGHTLY_ALPHA, "distance": "lexical", "out": out}
        return raydist.compare("saved:snapshot.jsonl", model, **options).gate.outcome


def main() -> None:
    parts = {part.__name__: part for part in (margins, forecasts, sensitivity, stopping, nightly)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int)
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args.data.absolute(), args.runs)


if __name__ == "__main__":
    main()
