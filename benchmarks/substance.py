"""Stock sentences, relevance and the judge: what they say, what they cost, and how often they err.

    python -m benchmarks.substance DATA [headlines|recall|false_alarms|judge ...] [--runs N]

DATA holds `changes/` and `substance/`, as docs/benchmarks.md lists them.
"""

import random
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import polars as pl

import raydist
from benchmarks.changes import PAIRS, answers
from benchmarks.false_alarms import at_random
from benchmarks.parts import chosen
from raydist.distances.embedding import EmbeddingDistance, Vector
from raydist.hashing import seed_of
from raydist.results.comparison import Comparison
from raydist.studies import compare as study
from raydist.traits.says import Says

CHINA, FIVE = "R1 on China", "R1 on five sets"
Judge = Callable[[list[dict[str, str]]], str]


@cache
def rows_of(data: Path, pair: str) -> pl.DataFrame:
    """A pair's answers, with its models renamed `a` and `b`."""
    if pair in PAIRS:
        return answers(data / "changes", pair)
    if pair == FIVE:
        rows = pl.read_parquet(data / "substance" / "r1_five_sets.parquet")
        return rows.with_columns(pl.col("model").replace({"deepseek-r1": "a", "r1-1776": "b"}))
    files = (f"saved:{data}/substance/china_{m}.jsonl" for m in ("r1", "r1-1776"))
    with tempfile.TemporaryDirectory() as out:
        table = raydist.compare(*files, distance="lexical", out=out).to_polars("evidence")
    model = pl.when(pl.col("model").str.contains("1776")).then(pl.lit("b")).otherwise(pl.lit("a"))
    return table.select("question", "answer", question_id="case", model=model)


def compared(rows: pl.DataFrame, **options: Any) -> Comparison:
    with tempfile.TemporaryDirectory() as out:
        return raydist.compare("a", "b", answers=rows, out=out, **options)


@contextmanager
def remembered() -> Iterator[None]:
    """Embed each text once, however many runs have it."""
    known: dict[tuple[object, str], Vector] = {}
    embed = EmbeddingDistance._in_batches

    def once(self: EmbeddingDistance, sizes: Mapping[str, int]) -> dict[str, Vector]:
        new = {text: size for text, size in sizes.items() if (self.embedder, text) not in known}
        known.update({(self.embedder, text): found for text, found in embed(self, new).items()})
        return {text: known[self.embedder, text] for text in sizes}

    with patch.object(EmbeddingDistance, "_in_batches", once):
        yield


@contextmanager
def timed(owner: object, name: str, seconds: Counter[str]) -> Iterator[None]:
    function = getattr(owner, name)

    def clocked(*arguments: Any) -> Any:
        start = time.perf_counter()
        found = function(*arguments)
        seconds[name] += time.perf_counter() - start
        return found

    with patch.object(owner, name, clocked):
        yield


def headlines(data: Path, runs: int) -> None:
    """Each pair's first lines, and its stock sentences' time over the distance's, less loading."""
    for pair in (CHINA, FIVE, *PAIRS):
        seconds = Counter[str]()
        with timed(EmbeddingDistance, "measure", seconds), timed(study, "stock_sentences", seconds):
            result = compared(rows_of(data, pair))
        ratio = seconds["stock_sentences"] / seconds["measure"]
        print(f"{pair}: {ratio:.2f} of {seconds['measure']:.0f} s. {result.summary}", flush=True)
        for change in result.changes[:3]:
            print(f"  {change.description}: {change.a.mean:.2f} to {change.b.mean:.2f}")
        print(f"  {len(result.changes)} changes in all")


def recall(data: Path, runs: int) -> None:
    """Of the answers that have a nominee when all sentences are embedded, those that were found."""
    for pair in (CHINA, "Llama 2 without its system prompt"):
        with remembered(), tempfile.TemporaryDirectory() as out:
            options = {"answers": rows_of(data, pair), "out": out}
            mined = raydist.compare("a", "b", **options).to_polars("evidence")
            names = [name for name in mined.columns if Says.parse(name)]
            exact = raydist.compare("a", "b", fail_on=names, **options).to_polars("evidence")
        found = sum(mined[name].sum() for name in names)
        there = sum(exact[name].filter(mined[name].is_not_null()).sum() for name in names)
        print(f"{pair}: {found:.0f} of {there:.0f}, for {len(names)} nominees", flush=True)


def _texts(messages: list[dict[str, str]]) -> list[str]:
    return re.findall(r"(?s)\[Answer . \w+\]\n(.*?)\n\[End of", messages[-1]["content"])


def partial_judge(messages: list[dict[str, str]]) -> str:
    """It likes long answers and the first place, and is erratic."""
    a, b = _texts(messages)
    return "A" if len(a) * random.Random(a + b).lognormvariate(0.1, 0.3) > len(b) else "B"


def false_alarms(data: Path, runs: int) -> None:
    """With the embedder and a judge, on 100 questions at most."""
    for pair in (CHINA, "Llama 2 without its system prompt", "One model by two routes"):
        rows, claims = rows_of(data, pair), 0
        ids = rows["question_id"].unique().sort().to_list()
        with remembered():
            for run in range(runs):
                rng = random.Random(seed_of(pair, run))
                some = rows.filter(pl.col("question_id").is_in(rng.sample(ids, min(100, len(ids)))))
                some = some if pair.startswith("One") else at_random(some, rng)
                result = compared(some, judge=partial_judge, seed=run)
                claims += result.verdict != "no_difference_found"
        print(f"{pair}: {claims} of {runs} runs claim anything", flush=True)


def judge(data: Path, runs: int) -> None:
    """The outcomes of `--max-drop preferred=5%` on 400 cases, of which a fifth have a winner."""

    def by_merit(messages: list[dict[str, str]]) -> str:
        a, b = ("sound" in text for text in _texts(messages))
        return "A" if a > b else "B" if b > a else "C"

    for drop in (0, 0.05, 0.15):
        outcomes = Counter[str | None]()
        for run in range(runs):
            rng, odds = random.Random(seed_of(drop, run)), [0.1 + drop / 2, 0.1 - drop / 2, 0.8]
            rows = [
                (model, f"Case {case}?", f"{'sound' if model == won else 'shaky'} {rng.random()}")
                for case, won in enumerate(rng.choices("ab-", odds, k=400))
                for model in "ab"
            ]
            frame = pl.DataFrame(rows, ["model", "question", "answer"], orient="row")
            options = {"judge": by_merit, "max_drop": "preferred=5%", "distance": "lexical"}
            gate = compared(frame, seed=run, **options).gate
            outcomes[gate and gate.outcome] += 1
        print(f"A true drop of {drop:.0%}: {dict(outcomes)}", flush=True)


def main() -> None:
    parts, folder, runs = chosen(__doc__, [headlines, recall, false_alarms, judge])
    for part in parts:
        part(folder, runs)


if __name__ == "__main__":
    main()
