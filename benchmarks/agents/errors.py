"""Whole runs on simulated agents, and on real answers that are dealt to two sides."""

import json
import random
import tempfile
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

import raydist
from benchmarks.agents.agent import PLANTED, TOOLS, Agent, Row, called, result_of, said, script
from benchmarks.changes import TURBO
from raydist.results.comparison import Comparison

Run = Callable[[random.Random], Comparison]
Rates = tuple[float, float]
"""For each side, the share of runs that call the planted tool."""

_PROMPTS = 200
_WORDY = ("koala", "oasst", "vicuna")  # AlpacaEval's sources that get the longer answers.


def write_log(file: Path, rows: Iterable[Row]) -> str:
    with file.open("w") as log:
        log.writelines(json.dumps(row) + "\n" for row in rows)
    return f"saved:{file}"


def _compared(rng: random.Random, *sides: Any, **options: Any) -> Comparison:
    """Each side is a function, or the rows of a log."""
    with tempfile.TemporaryDirectory() as folder:
        models = [
            {"name": side, "label": label}
            if callable(side)
            else write_log(Path(folder, f"{label}.jsonl"), side)
            for label, side in zip("ab", sides, strict=True)
        ]
        options |= {"distance": "lexical", "out": f"{folder}/run", "seed": rng.randrange(10**6)}
        return raydist.compare(*models, **options)


def _by_step(rows: list[Row]) -> list[Row]:
    """The log as a gateway keeps it, with a row for each of the assistant's turns."""
    return [
        row | {"messages": row["messages"][: at + 1]}
        for row in rows
        for at, message in enumerate(row["messages"])
        if message["role"] == "assistant"
    ]


def logged(rng: random.Random, size: int, *, by_step: bool, rates: Rates = (0, 0)) -> Comparison:
    """Two logs of the same conversations, in which the user speaks two to four times."""
    scripts = [script(rng, rng.randint(2, 4)) for _ in range(size)]
    logs = [[*map(Agent(rng, rate).run, scripts)] for rate in rates]
    return _compared(rng, *(map(_by_step, logs) if by_step else logs))


def replayed(
    rng: random.Random, size: int, *, whole: bool = False, rates: Rates = (0, 0), **options: Any
) -> Comparison:
    """A log, beside a function that gives one step or a `whole` turn."""
    first, live = Agent(rng, rates[0]), Agent(random.Random(rng.random()), rates[1])
    log = [first.run(script(rng, rng.choice([1, 1, 2, 3]))) for _ in range(size)]
    return _compared(rng, log, live.turn if whole else live.step, **options)


@cache
def _answers(file: Path) -> list[tuple[str, str, str]]:
    rows = pl.read_parquet(file).filter(pl.col("model") == TURBO)
    return rows.select("question", "answer", "topic").rows()


def split(
    rng: random.Random,
    file: Path,
    shares: tuple[float, float] = (0.5, 0.5),
    *,
    topics: bool = False,
    rates: Rates = (0, 0),
    **options: Any,
) -> Comparison:
    """`shares` are the chances that a prompt goes to the first side: a wordy one, and any other."""
    sides: list[list[Row]] = [[], []]
    for question, answer, topic in rng.sample(_answers(file), _PROMPTS):
        side = int(rng.random() >= shares[topic not in _WORDY])
        call = called(PLANTED, 0, 0)
        planted = [call, result_of(call)] if rng.random() < rates[side] else []
        row = {"messages": [{"role": "user", "content": question}, *planted, said(answer)]}
        sides[side].append(row | {"tools": TOOLS} | ({"topic": topic} if topics else {}))
    return _compared(rng, *sides, unpaired=True, **options)


def logs(file: Path) -> dict[str, Run]:
    return {
        f"Logs, a row a {row}, {size}": partial(logged, size=size, by_step=row == "turn")
        for size in (10, 30, 100)
        for row in ("turn", "conversation")
    }


def replays(file: Path) -> dict[str, Run]:
    return {
        f"Replay, a {reply} a call, {size}": partial(replayed, size=size, whole=reply == "turn")
        for size in (15, 40, 100)
        for reply in ("step", "turn")
    }


def splits(file: Path) -> dict[str, Run]:
    return {
        f"Random split, {first}:{100 - first}": partial(split, file=file, shares=(first / 100,) * 2)
        for first in (50, 90)
    }


def mixes(file: Path) -> dict[str, Run]:
    return {
        f"Mix of {first}:{100 - first}, topics {topics}": partial(
            split, file=file, shares=(first / 100, 1 - first / 100), topics=topics == "shown"
        )
        for first in (65, 85)
        for topics in ("hidden", "shown")
    }


def power(file: Path) -> dict[str, Run]:
    """The second model newly calls a tool in a fifth of its runs."""
    rates, runs = (0, 0.2), dict[str, Run]()
    for size in (40, 100):
        runs[f"Planted, logs, {size}"] = partial(logged, size=size, by_step=False, rates=rates)
        runs[f"Planted, replay, {size}"] = partial(replayed, size=size, rates=rates)
    return runs | {"Planted, split": partial(split, file=file, rates=rates)}


def margins(file: Path) -> dict[str, Run]:
    """A tool's share rises by just the rule's margin."""
    options: dict[str, Any] = {"rates": (0.05, 0.15), "max_rise": f"tool:{PLANTED}=10%"}
    return {
        "At the margin, replay, 100": partial(replayed, size=100, **options),
        "At the margin, split": partial(split, file=file, **options),
    }


def outcomes(result: Comparison) -> list[str]:
    """What a run is counted under."""
    confirmed = [change.trait for change in result.changes if change.confirmed]
    claims = result.verdict != "no_difference_found" or bool(confirmed)
    is_flagged = bool(result.split and result.split.prompts_differ)
    happened = {
        "claim a change": claims,
        "flag the prompts": is_flagged,
        "claim a change with no flag": bool(result.split) and claims and not is_flagged,
        "name the planted tool": f"tool:{PLANTED}" in confirmed,
        "pass the gate": bool(result.gate and result.gate.outcome == "passed"),
    }
    return [name for name, is_so in happened.items() if is_so]
