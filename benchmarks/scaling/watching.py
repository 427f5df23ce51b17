"""The memory and the CPU time of a cluster's processes, by the part that each plays."""

import time
from collections import Counter
from contextlib import suppress

import psutil

from tests.support.command import Command

HEAD = ("driver", "coordinator")
_PARTS = {
    "ray::Coordinator": "coordinator",
    "ray::RoundTrial": "trials",
    "scorer": "scorers",
    "ServeReplica": "models and writers",
    "ray::_each": "fits",
    "ray::IDLE": "fits",
    "jobs/all_pairs.py": "driver",
    "scaling.waiting": "driver",
}
_IDLE = 0.25  # Of a core.


class Watch:
    def __init__(self) -> None:
        self.memory, self.seconds = Counter[str](), Counter[str]()
        """The peak of each part, with shared pages counted once; and its CPU time."""
        self.head_alone = 0.0
        """The seconds in which the head worked, and the workers had next to nothing to do."""
        self._used: dict[psutil.Process, float] = {}
        self._parts: dict[psutil.Process, str] = {}
        self._last = time.perf_counter()

    def look(self, cluster: Command) -> None:
        memory, used = Counter[str](), Counter[str]()
        for process in cluster.family():
            with suppress(psutil.Error):
                part, total = self._part(process), sum(process.cpu_times()[:2])
                used[part] += total - self._used.get(process, 0)
                self._used[process] = total
                memory[part] += process.memory_full_info().pss
        elapsed, self._last = time.perf_counter() - self._last, time.perf_counter()
        head = sum(used[part] for part in HEAD)
        workers = used.total() - head - used["Ray"]
        self.head_alone += elapsed * (workers < _IDLE * elapsed < head)
        self.seconds += used
        self.memory |= memory + Counter(all=memory.total())

    def _part(self, process: psutil.Process) -> str:
        title = " ".join(process.cmdline())
        part = next((part for mark, part in _PARTS.items() if mark in title), "Ray")
        if process not in self._parts or self._parts[process] in ("Ray", "fits"):
            self._parts[process] = part
        return self._parts[process]
