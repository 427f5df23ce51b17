"""Running the real command, and watching its processes."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.processes import alive

SMALL = {"baseline": 20, "budget": 80, "top": 2, "themes": 2, "confirm": 8, "distance": "lexical"}
RUNNING = []


def flags(**options):
    return [part for k, v in options.items() for part in (f"--{k.replace('_', '-')}", str(v))]


class Command:
    """Every process that it starts inherits a mark, by which leftovers can be found."""

    def __init__(self, *args, cwd=None, program=(sys.executable, "-m", "raydist"), **env):
        self._mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            [*program, *map(str, args)],
            cwd=cwd,
            env=os.environ | env | {"TEST_MARK": self._mark},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._seen = set()
        RUNNING.append(self.process)

    def family(self):
        """Ray's workers overwrite their environment with their title, so descent counts too."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_MARK") == self._mark:
                    self._seen.update([process, *process.children(recursive=True)])
        return alive(self._seen)

    def wait_for(self, condition, timeout=300):
        until(lambda: condition() or self.process.poll() is not None, timeout)
        assert condition(), self.finish()

    def finish(self, timeout=600):
        try:
            out, err = self.process.communicate(timeout=timeout)
        finally:
            self.process.kill()
        return subprocess.CompletedProcess(self.process.args, self.process.returncode, out, err)


def until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.3)


def raydist(*args, **options):
    return Command(*args, **options).finish()


def install_wheel(folder):
    """Ahead of the checkout on the path, so that a file left out of the wheel is missed."""
    project, site = Path(__file__).parents[2], folder / "site"
    pip = (sys.executable, "-m", "pip")
    done = Command("install", "--no-deps", "--target", site, project, program=pip).finish()
    assert done.returncode == 0, done.stderr
    return site
