"""Having Ray start only what one machine needs. All of this rests on its private names."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from raydist.cluster import idle_agent
from raydist.cluster.forking import STAND_IN
from raydist.cluster.patching import environment, patched
from raydist.errors import RunError
from raydist.imports import bulk_load

_SECONDS_FOR_THE_RAYLET = 60
_PORTS = ("runtime_env_agent", "metrics_agent", "metrics_export", "dashboard_agent_listen")
_UNWANTED = ("start_api_server", "start_monitor", "start_log_monitor")
"""Ray's dashboard, autoscaler and relay of logs. Even with no page to serve and usage reports off,
the first would probe cloud-metadata addresses."""


@contextmanager
def lean(forks: str | None) -> Iterator[None]:
    """Inside, `ray.init` starts no more than that, and has its workers forked at `forks`."""
    from ray._private import services
    from ray._private.node import Node

    usual, start_process = Node.start_raylet, services.start_ray_process

    def start_raylet(node: Node, *arguments: object, **options: object) -> None:
        def with_idle_agent(command: list[str], *arguments: object, **options: object) -> object:
            return start_process([*command, _idle_agent(node)], *arguments, **options)

        worker = node._ray_params.worker_path
        node._ray_params.worker_path = STAND_IN if forks else worker
        with (
            environment({"RAYDIST_WORKER": worker, "RAYDIST_FORKS": forks or ""}),
            patched(services, "start_ray_process", with_idle_agent),
        ):
            usual(node, *arguments, **options)
        with bulk_load():  # Ray would spend these seconds in asking if the raylet is up.
            import_module("ray.serve")
        _wait_for_raylet(node)

    with ExitStack() as stack:
        for name in _UNWANTED:
            stack.enter_context(patched(Node, name, lambda *_, **__: None))
        stack.enter_context(patched(Node, "start_raylet", start_raylet))
        yield


def _idle_agent(node: Any) -> str:
    """The raylet's flag for it. Of two such flags, the last counts."""
    from ray._raylet import get_port_filename

    names = (get_port_filename(node.node_id, f"{port}_port") for port in _PORTS)
    files = [Path(node.get_session_dir_path(), name) for name in names]
    command = subprocess.list2cmdline([sys.executable, "-I", "-S", idle_agent.__file__, *files])
    return f"--dashboard_agent_command={command}"


def _wait_for_raylet(node: Any) -> None:
    """Ray itself asks once a second, and for a minute even if the raylet has died."""
    patience = time.monotonic() + _SECONDS_FOR_THE_RAYLET
    while not node.get_gcs_client().get_all_node_info() and time.monotonic() < patience:
        if node.dead_processes():
            logs = node.get_logs_dir_path()
            raise RunError(f"it ended. Unless the machine is overloaded, {logs} says why")
        time.sleep(0.03)
