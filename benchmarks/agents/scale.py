"""The time and memory that `raydist compare` takes on two logs of long episodes."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.agents.agent import TOOLS, Agent, Row, called, result_of, script
from benchmarks.agents.errors import write_log

_TURNS, _CALLS = 5, 5  # With each turn's answer, that makes 30 steps.


def episodes(count: int, seed: int) -> Iterator[Row]:
    """Under any seed, a task has the same turns of the user's."""
    rng = random.Random(f"agent {seed}")
    for task in range(count):
        messages, texts = [], list[str]()
        for turn in script(random.Random(task), _TURNS):
            messages.append(turn)
            for _ in range(_CALLS):
                tool = rng.choice(["search", "get_order", "verify"])
                call = called(tool, rng.randrange(10**6), len(messages))
                messages += [call, result_of(call)]
            messages.append(Agent(rng).answer(texts))
            texts.append(messages[-1]["content"])
        yield {"task_id": f"task-{task}", "messages": messages, "tools": TOOLS}


def measure(count: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{label}.jsonl") for label in "ab"]
        logs = [write_log(file, episodes(count, seed)) for seed, file in enumerate(files)]
        options = ["--distance", "lexical", "--out", f"{folder}/run"]
        command, began = [sys.executable, "-m", "raydist", "compare", *logs, *options], time.time()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"raydist ended with {os.waitstatus_to_exitcode(status)}.")
        return (
            f"{count:,} episodes in {sum(file.stat().st_size for file in files) / 1e6:.0f} MB: "
            f"{time.time() - began:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU-seconds, "
            f"and {usage.ru_maxrss * 1024 / 1e9:.2f} GB at the peak"
        )
