"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from raydist.progress import STOPPING, Progress, Status
from raydist.report.plain import plain

_SECONDS_BETWEEN_LINES, _STALLED = 20, 3


class ShownProgress(Progress):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._stage, self._total = "Starting", 0
        self._status = Status(0, 0, "")
        self._spinner = Spinner("dots")
        self._started = self._logged = self._moved = time.monotonic()
        self._working_since: float | None = None
        self._finish: float | None = None

    def say(self, message: str) -> None:
        self._console.print(plain(message), soft_wrap=True)

    def warn(self, message: str) -> None:
        self.say(f"Warning: {message}")

    def stage(self, name: str, total: int | None = None) -> None:
        self._stage, self._total = name, total or self._total
        if name == "Finishing":
            self._status, self._finish = Status(self._total, self._status.made, ""), 0
        self._log()

    def update(self, status: Status) -> None:
        now = time.monotonic()
        # Loading is paid once, so the pace is taken from when the first model starts work.
        if self._working_since is None and (status.made or " is " in status.activity):
            self._working_since = now
        if self._working_since and status.made:
            left = (now - self._working_since) / status.made * max(0, self._total - status.done)
            # Between batches it counts down, unless the wait has made that implausible.
            if status.made > self._status.made or (self._finish or 0) < now + left / 2:
                self._finish = now + left
        self._moved = now if status.done > self._status.done else self._moved
        self._status = status
        if now - self._logged > _SECONDS_BETWEEN_LINES:
            self._log()

    def _log(self) -> None:
        self._logged = time.monotonic()
        if not self._console.is_terminal:
            self.say(f"{self._stage}: {self._figures()}")

    def _figures(self) -> str:
        now = time.monotonic()
        parts = [f"{min(self._status.done, self._total):,}/{self._total:,}"] if self._total else []
        parts.append(f"{timedelta(seconds=int(now - self._started))} elapsed")
        is_stalled = self._status.waiting_for and now - self._moved > _STALLED
        if self._finish is not None and not is_stalled and self._stage != STOPPING:
            parts.append(f"about {timedelta(seconds=int(max(0, self._finish - now)))} left")
        return ", ".join(filter(None, [*parts, self._status.waiting_for or self._status.activity]))

    def __rich__(self) -> Table:
        grid = Table.grid(padding=(0, 1))
        for _ in range(3):
            grid.add_column(no_wrap=True)
        grid.add_column(
            no_wrap=True, max_width=max(20, self._console.width - 25 - len(self._stage))
        )
        bar = ProgressBar(total=self._total or None, completed=self._status.done, width=20)
        grid.add_row(self._spinner, plain(self._stage, "bold"), bar, plain(self._figures()))
        return grid


@contextmanager
def shown_progress() -> Iterator[Progress]:
    console = Console(stderr=True, highlight=False)
    progress = ShownProgress(console)
    if not console.is_terminal:
        progress.stage("Starting")
        with redirect_stdout(sys.stderr):  # As `Live` does. Ray prints there, and --json needs it.
            yield progress
        return
    with Live(progress, console=console, transient=True, refresh_per_second=4):
        yield progress
