"""Do the error rates hold on agents' episodes and on splits, and how do long logs scale?

    python -m benchmarks.agents FILE [logs|replays|splits|mixes|power|margins|scale ...] [--runs N]

FILE is `alpaca_verbosity.parquet`, as docs/benchmarks.md lists it.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from benchmarks.agents import scale
from benchmarks.agents.errors import logs, margins, mixes, outcomes, power, replays, splits
from raydist.hashing import seed_of


def main() -> None:
    parts = {part.__name__: part for part in (logs, replays, splits, mixes, power, margins)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("parts", nargs="*", default=[*parts, "scale"])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--episodes", type=int, nargs="+", default=[1250, 5000, 20000])
    args = parser.parse_args()
    for part in args.parts:
        if part == "scale":
            for count in args.episodes:
                print(scale.measure(count), flush=True)
            continue
        for name, run in parts[part](args.file).items():
            results = (run(random.Random(seed_of(name, seed))) for seed in range(args.runs))
            counts = Counter(outcome for result in results for outcome in outcomes(result))
            print(f"{name}, of {args.runs} runs: {dict(counts)}", flush=True)


if __name__ == "__main__":
    main()
