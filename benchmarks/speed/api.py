"""Two APIs that are sometimes slow: raydist against a plain script, and an earlier raydist."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.speed import api_peers
from benchmarks.speed.endpoint import CONCURRENCY, SlowEndpoint
from raydist.readers.trees.loading import load_topics

say = partial(print, flush=True)
_QUESTIONS = 1000


class Timing(NamedTuple):
    start: float
    """Seconds until the first request."""
    asking: float
    """From then until the last reply."""
    whole: float
    calls: int
    in_flight: float

    def __str__(self) -> str:
        return (
            f"first request at {self.start:.1f} s, then {self.asking:.1f} s for {self.calls:,} "
            f"calls, {self.in_flight:.0f} in flight; {self.whole:.1f} s in all"
        )


def timed(endpoint: SlowEndpoint, command: list[object], checkout: str = ".") -> Timing:
    endpoint.spans.clear()
    with tempfile.TemporaryDirectory() as scratch:
        began, environment = time.perf_counter(), {"PYTHONPATH": str(Path(checkout).absolute())}
        done = subprocess.run(
            [*map(str, command)], cwd=scratch, env=os.environ | environment, capture_output=True
        )
        whole = time.perf_counter() - began
    if done.returncode:
        sys.exit(done.stderr.decode()[-3000:])
    came, went = zip(*endpoint.spans, strict=True)
    asking = max(went) - min(came)
    return Timing(min(came) - began, asking, whole, len(came), (sum(went) - sum(came)) / asking)


def run(args: argparse.Namespace) -> None:
    tree = load_topics()
    endpoint = SlowEndpoint([tree.name(leaf) for leaf in tree.leaves_under("XIX")])
    versions = {"raydist": "."} | ({"before": args.before} if args.before else {})
    compare = [sys.executable, "-m", "raydist", "compare", *map(endpoint.spec, "ab")]
    with tempfile.TemporaryDirectory() as scratch:
        many, few = Path(scratch) / "many.txt", Path(scratch) / "few.txt"
        many.write_text("".join(f"What helps on day {n}?\n" for n in range(_QUESTIONS)))
        few.write_text("What helps?\nWhat else?\n")
        say(f"import openai, polars: {median(importing() for _ in range(3)):.1f} s")
        for busy in (0, len(os.sched_getaffinity(0))):
            starts(endpoint, [*compare, "--questions", few], versions, busy)

        asking = {
            peer: ([python, "-P", api_peers.__file__, peer, many, endpoint.url, CONCURRENCY], ".")
            for peer, python in {"script": sys.executable, "inspect": args.inspect}.items()
            if python
        }
        own = [*compare, "--questions", many, "--distance", "lexical"]
        asking |= {name: (own, checkout) for name, checkout in versions.items()}
        turns = [[timed(endpoint, *each) for each in asking.values()] for _ in range(3)]
        for name, timings in zip(asking, zip(*turns, strict=True), strict=True):
            usual = Timing(*map(median, zip(*timings, strict=True)))
            say(f"{_QUESTIONS:,} questions, {name}: {usual}")

    search = [*compare, "--writer", endpoint.spec("writer"), "--distance", "lexical"]
    for name, checkout in versions.items():
        say(f"A search at the defaults, {name}: {timed(endpoint, search, checkout)}")


def importing() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import openai, polars"], check=True)
    return time.perf_counter() - began


def starts(
    endpoint: SlowEndpoint, command: list[object], versions: dict[str, str], busy: int
) -> None:
    """The time to the first request, beside so many processes that keep a core `busy`."""
    with ExitStack() as stack:
        for _ in range(busy):
            hog = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(hog.kill)
        turns = [
            [timed(endpoint, command, checkout).start for checkout in versions.values()]
            for _ in range(1 if busy else 3)
        ]
    for name, seconds in zip(versions, zip(*turns, strict=True), strict=True):
        say(f"The first request beside {busy} busy processes, {name}: {median(seconds):.1f} s")
