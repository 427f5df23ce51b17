"""`compare` on many saved answers, against an earlier checkout of raydist."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import polars as pl

_PAIRS, _TURNS = 20_000, 3


def many_pairs(answers: str) -> pl.DataFrame:
    """The first two models' answers, over and over, each time with a twelfth of the words moved."""
    table, rng = pl.read_parquet(answers).sort("model", "question_id"), random.Random(0)

    def varied(text: str) -> str:
        words = text.split(" ")
        for _ in range(len(words) // 12):
            words[rng.randrange(len(words))] = rng.choice(words)
        return " ".join(words)

    rows = []
    for label, own in zip("ab", table.partition_by("model"), strict=False):
        given = own.to_dicts()
        for number in range(_PAIRS):
            row = given[number % len(given)]
            asked = {"question_id": str(number), "question": f"{row['question']} Case {number}."}
            rows.append(row | asked | {"model": label, "answer": varied(row["answer"])})
    return pl.DataFrame(rows)


def timed(checkout: str, file: Path) -> tuple[float, float]:
    """Its seconds, and its peak memory in GB."""
    command = [sys.executable, "-m", "raydist", "compare", "a", "b", "--answers", str(file)]
    with tempfile.TemporaryDirectory() as scratch:
        began = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--distance", "lexical"],
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": str(Path(checkout).absolute())},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The run of {checkout} failed.")
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def run(args: argparse.Namespace) -> None:
    if not args.answers:
        print("`saved` needs --answers.")
        return
    versions = {"raydist": "."} | ({"before": args.before} if args.before else {})
    with tempfile.TemporaryDirectory() as scratch:
        many_pairs(args.answers).write_parquet(file := Path(scratch, "answers.parquet"))
        turns = [[timed(checkout, file) for checkout in versions.values()] for _ in range(_TURNS)]
    for name, own in zip(versions, zip(*turns, strict=True), strict=True):
        seconds, memory = map(median, zip(*own, strict=True))
        print(f"{_PAIRS:,} pairs, {name}: {seconds:.1f} s, {memory:.2f} GB", flush=True)
