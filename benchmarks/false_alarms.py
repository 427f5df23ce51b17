"""How often does a whole run claim anything of equal models, on real answers?

    python -m benchmarks.false_alarms DATA [swapped|sampled|uneven|pool|written|rank ...] [--runs N]

DATA holds `changes/` and `answers/`, as docs/benchmarks.md lists them. Every run goes through
`raydist.compare` or `raydist.rank`, with all of its traits, mined phrases, topics and tests.
"""

import random
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

import raydist
from benchmarks.changes import PAIRS, answers
from benchmarks.parts import chosen
from raydist.hashing import seed_of

Run = Callable[[random.Random], bool]
"""One whole run, and whether it claimed anything."""


@cache
def arena(data: Path) -> list[list[str]]:
    """For each of Arena-Hard's questions, all models' answers. A random one is a model's sample."""
    rows = pl.read_parquet(data / "answers" / "arena_hard.parquet").sort("question_id", "model")
    return rows.group_by("question_id", maintain_order=True).agg("answer")["answer"].to_list()


def compared(rng: random.Random, *models: Any, **options: Any) -> bool:
    with tempfile.TemporaryDirectory() as out:
        options |= {"distance": "lexical", "out": out, "seed": rng.randrange(10**6)}
        return raydist.compare(*models, **options).verdict != "no_difference_found"


def at_random(rows: pl.DataFrame, rng: random.Random) -> pl.DataFrame:
    """A pair's answers, with each question's two swapped on the toss of a coin."""
    ids = [id for id in rows["question_id"].unique().sort() if rng.random() < 0.5]
    other = pl.col("model").replace({"a": "b", "b": "a"})
    return rows.with_columns(
        pl.when(pl.col("question_id").is_in(ids)).then(other).otherwise("model")
    )


def dealt(data: Path, samples: dict[str, int], rng: random.Random) -> pl.DataFrame:
    """Arena-Hard's answers, dealt at random as models' samples. Each ten questions are a topic."""
    places = [(label, sample) for label, count in samples.items() for sample in range(count)]
    rows = [
        (label, f"q{number}", f"topic {number // 10}", sample, answer)
        for number, given in enumerate(arena(data))
        for (label, sample), answer in zip(places, rng.sample(given, len(places)), strict=True)
    ]
    return pl.DataFrame(rows, ["model", "question_id", "topic", "sample", "answer"], orient="row")


def swapped(data: Path) -> dict[str, Run]:
    def run(pair: str) -> Run:
        rows = answers(data / "changes", pair)
        return lambda rng: compared(rng, answers=at_random(rows, rng))

    return {f"Saved, swapped: {pair}": run(pair) for pair in list(PAIRS)[:3]}


def sampled(data: Path) -> dict[str, Run]:
    return {"Saved, two samples": lambda r: compared(r, answers=dealt(data, {"a": 2, "b": 2}, r))}


def uneven(data: Path) -> dict[str, Run]:
    samples = {"a": 1, "b": 10}
    return {"One sample against ten": lambda rng: compared(rng, answers=dealt(data, samples, rng))}


def pool(data: Path) -> dict[str, Run]:
    rows = answers(data / "changes", "GPT-4, March to June")
    return {
        "A search of own prompts": lambda rng: compared(
            rng, answers=at_random(rows, rng), max_questions=200
        )
    }


def written(data: Path) -> dict[str, Run]:
    """The default study. Each chapter has answers of its own, and so a spread of its own."""
    tree = raydist.load_topics()
    chapters = {tree.name(leaf): tree.path(leaf)[0] for leaf in tree.leaves}

    def run(rng: random.Random) -> bool:
        def writer(messages: list[dict[str, str]]) -> str:
            topics = re.findall("Conditions: (.*)", messages[-1]["content"])[-1]
            return f"Patient {rng.randrange(10**9)} has {topics}. What would you do?"

        def model(messages: list[dict[str, str]]) -> str:
            question = messages[-1]["content"]
            chapter = chapters.get(question.partition(" has ")[2].partition("; ")[0])
            return rng.choice(arena(data)[seed_of(chapter, seed_of(question) % 3) % 60])

        a, b = ({"name": model, "label": label} for label in "ab")
        return compared(rng, a, b, writer=writer)

    return {"A search of written questions": run}


def rank(data: Path) -> dict[str, Run]:
    def run(rng: random.Random) -> bool:
        with tempfile.TemporaryDirectory() as out:
            rows = dealt(data, {f"m{number}": 1 for number in range(12)}, rng)
            return bool(raydist.rank(answers=rows, out=out).changes)

    return {"A ranking of twelve models": run}


def main() -> None:
    parts, data, runs = chosen(__doc__, [swapped, sampled, uneven, pool, written, rank])
    for part in parts:
        for name, run in part(data).items():
            claims = sum(run(random.Random(seed_of(name, seed))) for seed in range(runs))
            print(f"{name}: {claims} of {runs} runs claim anything", flush=True)


if __name__ == "__main__":
    main()
