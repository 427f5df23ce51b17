"""The share of a search in which a model has a batch to work on."""

import argparse
import tempfile
import time

from raydist.progress import Progress, Status
from raydist.settings.gathering import gather
from raydist.studies.compare import prepare


class Watch(Progress):
    """About twice a second, it hears what the models are doing."""

    def __init__(self) -> None:
        self.seconds = self.busy = 0.0
        self._searching, self._last = False, 0.0

    def stage(self, name: str, total: int | None = None) -> None:
        self._count(busy=False)
        self._searching = name == "Search"

    def update(self, status: Status) -> None:
        self._count(busy=" is " in status.activity)

    def _count(self, *, busy: bool) -> None:
        last, self._last = self._last, time.perf_counter()
        if self._searching:
            self.seconds += self._last - last
            self.busy += busy * (self._last - last)


def run(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = {"budget": args.budget, "baseline": 4, "top": 0, "themes": 0, "out": scratch}
        options |= {"max_tokens": args.max_tokens, "writer_max_tokens": 48}
        settings = gather("compare", [args.model, f"{args.model},quant=nf4"], None, options)
        prepare(settings).run(watch := Watch())
    print(
        f"A model was busy for {watch.busy / watch.seconds:.0%} of a {watch.seconds:.0f} s search"
    )
