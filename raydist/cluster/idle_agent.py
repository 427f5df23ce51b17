"""What a local Ray starts as its dashboard's agent. A raylet needs one that lives as long as it.

A raylet aborts if it waits 15 s for the file that gives any port of its two agents, which on a busy
machine may take longer to import. It waits for this agent's three files in turn, and then for the
other agent's. So these are held back until that one is there, which trebles its time.
"""

import os
import sys
import time
from pathlib import Path

_SECONDS_FOR_EACH = 10


def main(awaited: Path, *ports: Path) -> None:
    for port in ports:
        until = time.monotonic() + _SECONDS_FOR_EACH
        while not awaited.exists() and time.monotonic() < until:
            _rest(0.02)
        (partial := port.with_suffix(".partial")).write_text("-1")  # Not in use.
        partial.replace(port)
    while True:
        _rest(1)


def _rest(seconds: float) -> None:
    if os.name == "posix" and os.getppid() != int(os.environ["RAY_RAYLET_PID"]):
        sys.exit()
    time.sleep(seconds)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:5]))
