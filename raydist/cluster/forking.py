"""Starting a local Ray's workers as forks of one process, which has done their imports.

Each worker would spend three seconds of CPU on importing Serve, and eight more on torch. Ray starts
`stand_in.py` in a worker's place, and that asks the process here for a fork.
"""

import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import psutil

STAND_IN = str(Path(__file__).with_name("stand_in.py"))
_LONGEST_SOCKET_PATH = 100


@contextmanager
def fork_server(modules: Sequence[str]) -> Iterator[str | None]:
    """Start importing `modules`, and give the server's socket. None where forks aren't safe."""
    with tempfile.TemporaryDirectory(prefix="raydist-") as private:
        address = f"{private}/forks"
        if sys.platform != "linux" or len(os.fsencode(address)) > _LONGEST_SOCKET_PATH:
            yield None
            return
        with socket.create_server(address, family=socket.AF_UNIX) as listener:
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno()), *modules],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        with server:
            try:
                yield address
            finally:
                server.kill()


def _serve(listener: socket.socket, modules: Sequence[str]) -> socket.socket:
    """Returns in each fork, with its stand-in's connection. It ends with the driver, as do they."""
    gc.disable()
    for module in modules:
        with suppress(Exception):  # The worker that needs it will fail too, and say why.
            import_module(module)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if not os.fork():
            listener.close()
            return connection
        connection.close()
    for fork in psutil.Process().children():
        with suppress(psutil.Error):
            fork.kill()
    os._exit(0)


def _work(stand_in: socket.socket) -> None:
    """Become the worker that Ray meant to start. The stand-in lives as long as this process."""
    os.setpgid(0, 0)  # Ray ends a worker's whole group.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    gc.enable()
    _, streams, *_ = socket.recv_fds(stand_in, 1, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.argv, environment, folder = json.loads(stand_in.makefile().readline())
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _work(_serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:]))
