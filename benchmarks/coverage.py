"""How often do the 95% intervals of `score` and `winrate` hold the truth?

    python -m benchmarks.coverage [--runs 1000] [--saved FILE]

It runs the product's own marking, stopping rule and intervals on simulated answers and verdicts.
FILE has real ones, as `model`, `question_id`, `answer` and `gold`, whose questions are resampled.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import stats

import raydist
from benchmarks.coupled import saved_marks
from raydist.evidence.wins import Judgements, judge_until_settled
from raydist.readers.verdicts import Verdict
from raydist.results.common import Estimate
from raydist.stats import paired
from raydist.stats.wins import win_rates


def holds(estimate: Estimate, truth: float) -> bool:
    return estimate.low <= truth <= estimate.high


def scored(questions: int, samples: int, gap: float, stop: bool, seed: int) -> dict[str, bool]:
    """A question's chance is U-shaped for `a`, and `gap` of that lower for `b`, on shared noise."""
    rng = np.random.default_rng(seed)
    chances, noise = rng.beta(0.5, 0.5, (questions, 1)), rng.random((questions, samples))
    rows = [
        {
            "model": model,
            "question_id": n,
            "sample": sample,
            "gold": "A",
            "answer": "BA"[int(right)],
        }
        for model, skill in (("a", 1), ("b", 1 - gap))
        for (n, sample), right in np.ndenumerate(noise < chances * skill)
    ]
    with tempfile.TemporaryDirectory() as folder:
        result = raydist.score(answers=rows, stop_early=stop, seed=seed, out=folder)
    return {
        "score": holds(result.models[0].score, 0.5),
        "difference": holds(result.pairs[0].difference, gap / 2),
    }


def judged(questions: int, repeats: int, ties: float, stop: bool, seed: int) -> dict[str, bool]:
    """`a` wins 70% of what is not tied, and each verdict is given `repeats` times."""
    rng, odds = np.random.default_rng(seed), [0.7 * (1 - ties), ties, 0.3 * (1 - ties)]

    def verdicts_on(keys: Sequence[str]) -> Judgements:
        outcomes = rng.choice([1, 0, -1], len(keys), p=odds).tolist()
        return [
            Verdict(k, "a", "b", o) for k, o in zip(keys, outcomes, strict=True)
        ] * repeats, Counter()

    found = judge_until_settled([*map(str, range(questions))], verdicts_on, 2, 0, stop_early=stop)
    return {"win rate": holds(win_rates(found.verdicts, found.alpha)["a"], odds[0])}


CASES: dict[str, Callable[[int], dict[str, bool]]] = {
    "100 questions": partial(scored, 100, 1, 0.2, False),
    "100 questions, 10 samples each": partial(scored, 100, 10, 0.2, False),
    "100 questions, 98% the same mark": partial(scored, 100, 1, 0.04, False),
    "400 questions, stopping early": partial(scored, 400, 1, 0.2, True),
    "100 verdicts, each repeated 10 times": partial(judged, 100, 10, 0.2, False),
    "100 verdicts, 95% ties": partial(judged, 100, 1, 0.95, False),
    "400 verdicts, stopping early": partial(judged, 400, 1, 0.2, True),
}


def coverage(case: Callable[[int], dict[str, bool]], runs: int) -> dict[str, float]:
    found = [case(seed) for seed in range(runs)]
    return {name: float(np.mean([run[name] for run in found])) for name in found[0]}


def resampled(file: Path, runs: int) -> None:
    marks = saved_marks(file)
    for a, b in combinations(marks, 2):
        rng, size = np.random.default_rng(0), len(marks[a])
        (whole, error), *drawn = (
            paired.difference(marks[a][rows], marks[b][rows], 0.05)
            for rows in [np.arange(size), *rng.integers(size, size=(runs, size))]
        )
        ratio = (whole.high - whole.low) / (2 * stats.t.ppf(0.975, size - 1) * error)
        covered = np.mean([holds(each, whole.mean) for each, _ in drawn])
        print(f"{a} - {b}: {whole}, {ratio:.2f} of the t-interval's width; covers {covered:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--saved", type=Path)
    if (args := parser.parse_args()).saved:
        resampled(args.saved, args.runs)
    for title, simulation in CASES.items():
        shares = coverage(simulation, args.runs)
        print(f"{title:38}", ", ".join(f"{name} {share:.1%}" for name, share in shares.items()))
