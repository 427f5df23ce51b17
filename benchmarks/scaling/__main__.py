import argparse
import json
import random
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Any

from benchmarks import scaling
from benchmarks.scaling.waiting import SECONDS_A_CASE
from benchmarks.scaling.watching import HEAD, Watch
from raydist import load_topics
from raydist.hashing import digest
from raydist.store import open_folder
from tests.support.command import flags, until
from tests.support.endpoint import Call, Endpoint
from tests.support.head import ray_head
from tests.support.saved import WORDS

TREE = load_topics()


def model(number: int) -> Callable[[Call], str]:
    """It gives 30 words, of which some are its own; and most are, in its one weak block."""
    blocks = [n.id for n in TREE.nodes if n.parent and 8 <= len(TREE.leaves_under(n.id)) <= 30]
    weak = [*map(TREE.name, TREE.leaves_under(random.Random(number).choice(blocks)))]

    def answer(call: Call) -> str:
        usual, rng = random.Random(call.prompt), random.Random(f"{number} {call.prompt}")
        slips = 0.7 if any(name in call.prompt for name in weak) else 0.1 + number % 10 / 50
        words = usual.sample(WORDS, 30)
        return " ".join(rng.choice(WORDS) if rng.random() < slips else word for word in words)

    return answer


def run(job: str, models: int, nodes: int, **options: Any) -> tuple[float, int]:
    """The seconds that it took, and the distances that it scored."""
    endpoint = Endpoint(**{f"m{n}": model(n) for n in range(models)})
    endpoint.calls = deque(maxlen=1)
    specs = [endpoint.spec(f"m{n}") for n in range(models)]
    options |= {"writer": endpoint.spec("writer"), "temperature": 0}
    with tempfile.TemporaryDirectory() as out, ray_head(autoscaling=True, nodes=nodes) as head:
        until(lambda: len(head.listed("nodes")) == 1 + nodes)
        (watch := Watch()).look(head.command)
        watch.seconds.clear()
        start = time.perf_counter()
        submitted = head.submit(job, *specs, *flags(**options, out=out))
        while submitted.process.poll() is None:
            with suppress(TimeoutExpired):
                submitted.process.wait(10)
            watch.look(head.command)
        seconds, done = time.perf_counter() - start, submitted.finish()
        assert done.returncode == 0, done.stdout[-3000:]
        result = json.loads(Path(out, "result.json").read_text())
        stored = Path(out, "store.sqlite").stat().st_size
        with open_folder(out).store() as store:
            scored = sum(len(sheet["pairs"]) for _, sheet in store.items("sheet"))
    endpoint.close()
    print(
        f"{models} models on {nodes} nodes: {len(result['pairs']):,} pairs, "
        f"{result['calls']['made']:,} generations, {scored:,} distances, {seconds:.0f} s; "
        f"{stored / 1e6:.0f} MB stored; matrix {digest(result['matrix'])[:8]}"
    )
    for part, size in watch.memory.most_common():
        used = watch.seconds.total() if part == "all" else watch.seconds[part]
        print(f"  {part:20} {size / 1e9:5.2f} GB {used:6.0f} CPU-seconds")
    busiest = max(watch.seconds[part] for part in HEAD) / seconds
    print(
        f"  The head worked alone for {watch.head_alone / seconds:.0%} of the time, and its "
        f"busiest process for {busiest:.0%}.",
        flush=True,
    )
    return seconds, scored


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=scaling.__doc__)
    parser.add_argument("part", choices=["hundred", "nodes"])
    parser.add_argument("--models", type=int, help="Instead of 100, or of 8 for `nodes`.")
    parser.add_argument("--nodes", type=int, nargs="+", default=[4, 1], help="For `nodes`.")
    args = parser.parse_args()
    if args.part == "hundred":
        sizes = {"baseline": 100, "budget": 300, "confirm": 10}
        run("all_pairs", args.models or 100, 2, pairs=0.3, distance="lexical", **sizes)
        return
    sizes = {"baseline": 60, "budget": 200, "top": 3, "confirm": 10}
    job = "-m benchmarks.scaling.waiting"
    runs = {nodes: run(job, args.models or 8, nodes, **sizes) for nodes in args.nodes}
    for nodes, (seconds, scored) in runs.items():
        alone = runs[1][0] if 1 in runs else scored * SECONDS_A_CASE
        peer = "one node" if 1 in runs else "one scorer's waiting alone"
        print(f"{nodes} nodes: {alone / seconds:.2f} times as fast as {peer} ({alone:.0f} s).")


if __name__ == "__main__":
    main()
