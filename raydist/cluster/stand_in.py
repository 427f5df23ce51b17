"""What a local Ray starts as a worker. It hands its part to a fork: see `forking.py`."""

import json
import os
import socket
import sys


def main() -> None:
    command = [os.environ["RAYDIST_WORKER"], *sys.argv[1:]]
    with socket.socket(socket.AF_UNIX) as fork:
        if fork.connect_ex(os.environ["RAYDIST_FORKS"]):  # The server has died.
            os.execv(sys.executable, [sys.executable, *command])
        socket.send_fds(fork, [b"\0"], [0, 1, 2])
        setting = json.dumps([command, dict(os.environ), os.path.realpath(".")])
        fork.sendall(f"{setting}\n".encode())
        fork.recv(1)


if __name__ == "__main__":
    main()
