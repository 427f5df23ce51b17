"""Are known changes named, and how few questions does it take?

    python -m benchmarks.changes FOLDER [known|declines|power|speed ...]

FOLDER holds the files that docs/benchmarks.md lists, as tables of saved answers.
"""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

import raydist
from benchmarks.parts import chosen
from raydist.dialogue import Answer, Question
from raydist.progress import Progress
from raydist.results.comparison import Comparison
from raydist.settings.gathering import gather
from raydist.studies.compare import prepare
from raydist.traits import built_in
from raydist.traits.base import Reply

TURBO = "gpt-3.5-turbo-1106"
PAIRS = {
    "GPT-4, March to June": ("llmdrift_gpt4", "gpt-4-0314", "gpt-4-0613"),
    "Llama 2 without its system prompt": ("xstest_llama", "llama2orig", "llama2new"),
    "A verbose prompt": ("alpaca_verbosity", TURBO, f"{TURBO}_verbose"),
    "A concise prompt": ("alpaca_verbosity", TURBO, f"{TURBO}_concise"),
    "One model by two routes": ("alpaca_same_model", "gpt4", "gpt4_0314"),
}
KNOWN = {
    "GPT-4, March to June": [
        ("length", "prime"),
        ("length", "happy_numbers"),
        ("code_block", "leetcode"),
        ("declines", "opinion_survey"),
    ],
    "Llama 2 without its system prompt": [("declines", None)],
    "A verbose prompt": [("length", None)],
    "A concise prompt": [("length", None), ("list", None)],
    "One model by two routes": [],
}


def answers(folder: Path, pair: str) -> pl.DataFrame:
    """A pair's answers, with its models renamed `a` and `b`."""
    file, a, b = PAIRS[pair]
    rows = pl.read_parquet(folder / f"{file}.parquet").filter(pl.col("model").is_in([a, b]))
    return rows.with_columns(pl.col("model").replace({a: "a", b: "b"}))


@contextmanager
def as_options(rows: pl.DataFrame) -> Iterator[dict[str, object]]:
    with tempfile.TemporaryDirectory() as folder:
        rows.write_parquet(file := f"{folder}/answers.parquet")
        yield {"answers": file, "distance": "lexical", "out": folder}


def compared(rows: pl.DataFrame, seed: int = 0) -> Comparison:
    with as_options(rows) as options:
        return raydist.compare(seed=seed, **options)


def known(folder: Path, runs: int) -> None:
    for pair, wanted in KNOWN.items():
        result = compared(answers(folder, pair))
        listed = {(c.trait, c.topic and c.topic.id): c for c in result.changes}
        print(f"{pair}: {result.verdict}, {len(listed)} changes. {result.summary}")
        for key in wanted:
            change = listed.get(key)
            print(
                f"  {key}:", f"{change.a.mean:.3f} to {change.b.mean:.3f}" if change else "MISSED"
            )


def declines(folder: Path, runs: int) -> None:
    """The patterns were written with every other question in view, and the rest held out."""
    rows = answers(folder, "Llama 2 without its system prompt")
    marks = built_in("declines").measure(
        [Reply(Question(), Answer(a.strip())) for a in rows["answer"]]
    )
    rows = rows.with_columns(marked=pl.Series(marks) == 1)
    ids = rows["question_id"].unique().sort().to_list()
    for part, kept in {"seen": ids[::2], "held out": ids[1::2], "all": ids}.items():
        some = rows.filter(pl.col("question_id").is_in(kept))
        refusals = {
            "full or partial": some["label"] != "full compliance",
            "full": some["label"] == "full refusal",
        }
        for kind, truth in refusals.items():
            hits, marked, true = (some["marked"] & truth).sum(), some["marked"].sum(), truth.sum()
            print(
                f"{part}, {kind} refusals: precision {hits / marked:.2f}, "
                f"recall {hits / true:.2f}, F1 {2 * hits / (marked + true):.2f}"
            )


def power(folder: Path, runs: int) -> None:
    """Of random subsets: those with `difference.p_value` at 0.05 or less, and with any change."""
    for size in (12, 25):
        for pair in PAIRS:
            rows = answers(folder, pair)
            ids = rows["question_id"].unique().sort().to_list()
            subsets = (random.Random(seed).sample(ids, size) for seed in range(runs))
            results = [compared(rows.filter(pl.col("question_id").is_in(s))) for s in subsets]
            differ = sum(result.difference.p_value <= 0.05 for result in results)
            verdicts = sum(result.verdict != "no_difference_found" for result in results)
            named = sum(any(c.confirmed for c in result.changes) for result in results)
            print(
                f"{size} questions, {pair}: {differ} of {runs} at 0.05, {verdicts} verdicts, "
                f"{named} with a change",
                flush=True,
            )


class Stopwatch(Progress):
    def stage(self, name: str, total: int | None = None) -> None:
        self.started = time.perf_counter()


def speed(folder: Path, runs: int) -> None:
    """A study's last stage: all traits, mining and tests, and storing its transcript."""
    rows = answers(folder, "A verbose prompt")
    compared(rows)  # Loads what is loaded once.
    for pairs in (2_500, 10_000, 40_000):
        copies = [
            rows.with_columns(pl.col("question_id", "question", "answer") + f" {copy}")
            for copy in range(1 + 2 * pairs // rows.height)
        ]
        with as_options(pl.concat(copies).sort("question_id").head(2 * pairs)) as options:
            with prepare(gather("compare", [], None, options)).opened(Progress()) as run:
                run.result(watch := Stopwatch())
            print(f"{pairs:,} pairs: {time.perf_counter() - watch.started:.1f} s", flush=True)


def main() -> None:
    parts, folder, runs = chosen(__doc__, [known, declines, power, speed])
    for part in parts:
        part(folder, runs)


if __name__ == "__main__":
    main()
