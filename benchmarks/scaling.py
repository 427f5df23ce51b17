"""Time and memory of `rank` as the models grow in number, on an endpoint that answers at once.

python -m benchmarks.scaling [6 20]
"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.command import Command, flags
from tests.support.endpoint import Endpoint, doctor

OPTIONS = {"baseline": 20, "budget": 80, "top": 2, "confirm": 4, "distance": "lexical"}


def measure(count: int) -> None:
    endpoint = Endpoint(**{f"m{n}": doctor for n in range(count)})
    models = [endpoint.spec(f"m{n}") for n in range(count)]
    with tempfile.TemporaryDirectory() as out:
        start, peaks = time.perf_counter(), {"driver": 0, "coordinator": 0, "all": 0}
        run = Command("rank", *models, *flags(**OPTIONS, writer=endpoint.spec("writer"), out=out))
        while run.process.poll() is None:
            with suppress(psutil.Error):
                sizes = {p: p.memory_info().rss for p in run.family()}
                now = {
                    "driver": sum(n for p, n in sizes.items() if p.pid == run.process.pid),
                    "coordinator": sum(n for p, n in sizes.items() if "Coordinat" in p.name()),
                    "all": sum(sizes.values()),
                }
                peaks = {name: max(peaks[name], now[name]) for name in peaks}
            time.sleep(2)
        seconds, done = time.perf_counter() - start, run.finish()
        assert done.returncode == 0, done.stderr
        result = json.loads((Path(out) / "result.json").read_text())
        stored = (Path(out) / "store.sqlite").stat().st_size
    endpoint.close()
    memory = ", ".join(f"{name} {size / 1e6:,.0f} MB" for name, size in peaks.items())
    print(done.stderr)
    print(
        f"{count} models, {len(result['pairs'])} pairs, {result['calls']['made']:,} generations: "
        f"{seconds:.0f} s; {memory}; store {stored / 1e6:.1f} MB",
        flush=True,
    )


if __name__ == "__main__":
    for models in sys.argv[1:] or ("6", "20"):
        measure(int(models))
