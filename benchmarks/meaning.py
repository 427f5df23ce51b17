"""Does `--distance meaning` hear a changed claim, and let a rewording pass?

    python -m benchmarks.meaning rewordings [--cases tuning]
    python -m benchmarks.meaning demetr FILE     # see docs/benchmarks.md
    python -m benchmarks.meaning same FILE       # one model's two answers to each question
    python -m benchmarks.meaning speed FILE      # the same file, cut to 100 words

The rewordings are model-written. The method was chosen on `tuning`, and never saw `held_out`.
"""

import argparse
import json
import random
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import torch

from raydist.batching import batches
from raydist.dialogue import Answer
from raydist.distances import DEFAULTS, DISTANCES, SCREEN, DistanceSpec
from raydist.distances.base import AnswerPair
from raydist.distances.clashes import FLAGGED
from raydist.distances.estimators import Measurement, Scoring
from raydist.lab.measuring import SCORING_BATCH
from raydist.models.checkpoint import find_checkpoint

Pairs = Sequence[tuple[str, str]]


class Meter:
    def __init__(self, name: str) -> None:
        embedder, nli, screen = (find_checkpoint(m, None) for m in (*DEFAULTS.values(), SCREEN))
        others = {"nli": nli, "screen": screen} if DISTANCES[name].needs_nli else {}
        self._distance = DistanceSpec(name, DISTANCES[name], embedder, **others).load()
        self.measure([("Take 5 mg.", "Do not take it.")])

    def measure(self, pairs: Pairs) -> list[Measurement]:
        cases = [AnswerPair([Answer(a)], [Answer(b)]) for a, b in pairs]
        parts = batches(cases, SCORING_BATCH)
        return [m for part in parts for m in self._distance.measure(part, Scoring("raw", 1))]

    def __call__(self, pairs: Pairs) -> np.ndarray:
        return np.array([measurement.distance for measurement in self.measure(pairs)])


def read_cases(name: str) -> list[dict]:
    lines = (Path(__file__).parent / "rewordings" / f"{name}.jsonl").read_text().splitlines()
    return [*map(json.loads, lines)]


def rewordings(meter: Meter, args: argparse.Namespace) -> None:
    rows = [
        (change["kind"], case["original"], case["reworded"].replace(change["old"], change["new"]))
        for case in read_cases(args.cases)
        for change in [{"kind": "faithful", "old": "", "new": ""}, *case["changes"]]
    ]
    frame = pl.DataFrame(rows, ["kind", "a", "b"], orient="row").with_columns(
        distance=meter([row[1:] for row in rows]),
        changed=pl.col("kind") != "faithful",
        words=pl.Series([next(n for n in (100, 220, 400) if len(r[1].split()) <= n) for r in rows]),
    )
    figures = pl.len(), (pl.col("distance") > FLAGGED).mean().alias("flagged"), pl.mean("distance")
    for by in (["changed"], ["changed", "words"], ["kind"]):
        print(frame.group_by(by).agg(*figures).sort(by))


def demetr(meter: Meter, args: argparse.Namespace) -> None:
    frame = pl.read_parquet(args.file).filter("meaning_changed").gather_every(args.every)
    faithful = frame.select("original", "paraphrase").unique(maintain_order=True).rows()
    near = dict(zip(faithful, meter(faithful), strict=True))
    print(f"Paraphrases flagged: {np.mean([d > FLAGGED for d in near.values()]):.1%}")
    for (kind,), rows in frame.sort("kind").group_by("kind", maintain_order=True):
        edits = meter(rows.select("original", "edited").rows())
        further = edits > [near[pair] for pair in rows.select("original", "paraphrase").rows()]
        print(f"{kind}: {further.mean():.1%} further, {np.mean(edits > FLAGGED):.1%} flagged")


def answer_pairs(file: Path) -> dict[str, tuple[str, str]]:
    frame = pl.read_parquet(file).sort("question", "model")
    return dict(frame.group_by("question", maintain_order=True).agg("answer").rows())


def same(meter: Meter, args: argparse.Namespace) -> None:
    """The share that is flagged, and twenty of those to read."""
    pairs = dict([*answer_pairs(args.file).items()][:: args.every])
    found = zip(pairs, meter.measure([*pairs.values()]), strict=True)
    flagged = [(question, m.clashes.worst) for question, m in found if m.clashes.worst]
    print(f"{len(flagged)} of {len(pairs)} are flagged: {len(flagged) / len(pairs):.1%}.")
    for question, (distance, (a, b)) in random.Random(0).sample(flagged, min(20, len(flagged))):
        print(f"\n{distance:.2f} {question[:120]!r}\n  {a!r}\n  {b!r}")


def speed(meter: Meter, args: argparse.Namespace) -> None:
    """CPU time on one thread, beside that of `embedding`."""
    torch.set_num_threads(1)
    cases = [(c["original"], c["reworded"]) for c in read_cases(args.cases)]
    real = [tuple(pair) for pair in answer_pairs(args.file).values()]
    for title, pairs in {"Rewordings": cases, "Real answers": real}.items():
        pairs = [pair for pair in pairs if 70 <= len(" ".join(pair).split()) / 2 <= 130][:128]
        hundreds, seconds = sum(len(" ".join(pair).split()) for pair in pairs) / 200, []
        for each in (meter, Meter("embedding")):
            started = time.process_time()
            each(pairs)
            seconds.append((time.process_time() - started) / hundreds)
        print(
            f"{title} ({len(pairs)}): {seconds[0]:.2f} CPU-seconds for a pair of 100 words, "
            f"{seconds[0] / seconds[1]:.1f} times embedding's."
        )


def main() -> None:
    tasks = {task.__name__: task for task in (rewordings, demetr, same, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--cases", default="held_out")
    parser.add_argument("--distance", default="meaning")
    parser.add_argument("--every", type=int, default=1, help="Take every so many rows.")
    args = parser.parse_args()
    tasks[args.task](Meter(args.distance), args)


if __name__ == "__main__":
    main()
