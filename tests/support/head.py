"""A Ray head on loopback, started as a user would, with or without the real autoscaler."""

import os
import secrets
import signal
import sys
import tempfile
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path

import requests
import yaml

from tests.support.command import Command, until
from tests.support.processes import kill
from tests.support.s3 import free_port

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
NO_COMMANDS = "initialization setup head_setup worker_setup head_start_ray worker_start_ray"
AUTOSCALING = {f"{name}_commands": [] for name in NO_COMMANDS.split()} | {
    "cluster_name": "test",
    "max_workers": 1,
    "idle_timeout_minutes": 0.1,
    "upscaling_speed": 1.0,
    "provider": {
        "type": "fake_multinode",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "worker": {
            "resources": {"CPU": 1, "object_store_memory": 10**8},
            "node_config": {},
            "min_workers": 0,
            "max_workers": 1,
        },
    },
    "auth": {},
    "docker": {},
    "file_mounts": {},
    "cluster_synced_files": [],
}


class Head:
    def __init__(self, home, autoscaling, nodes=0):
        """With `nodes`, it has just so many workers, of one CPU each."""
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # No cloud-metadata probe.
        config = deepcopy(AUTOSCALING)
        if nodes:
            config["max_workers"] = nodes
            config["available_node_types"]["worker"] |= {"min_workers": nodes, "max_workers": nodes}
        (home / "cluster.yaml").write_text(yaml.safe_dump(config))
        self.url, self.metrics = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._agent = free_port()
        # Nodes that are up would all unpack it in one place, from under the driver's imports.
        self._folder = [] if nodes else ["--working-dir", "."]
        self._environment = {
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "HOME": str(home),
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "RAYDIST_DEBUG": "1",
            "RAY_TMPDIR": str(home),
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
        }
        options = [
            "--head",
            "--block",
            "--dashboard-host=127.0.0.1",
            "--object-store-memory=200000000",
        ]
        options += [
            f"--dashboard-port={self.url[17:]}",
            f"--metrics-export-port={self.metrics[17:]}",
        ]
        options += [f"--dashboard-agent-listen-port={self._agent}"]
        fake = {}
        if autoscaling:  # Its workers look for the head on the default port.
            options += ["--num-cpus=0", f"--autoscaling-config={home / 'cluster.yaml'}"]
            fake = {"RAY_FAKE_CLUSTER": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
        else:
            options += [f"--port={free_port()}"]
        self.command = self.run("ray", "start", *options, **fake)

    def run(self, program, *args, **environment):
        return Command(*args, program=[BIN / program], cwd=ROOT, **self._environment, **environment)

    def submit(self, script, *args):
        job = ["job", "submit", "--address", self.url, *self._folder, "--"]
        program = script.split() if script.startswith("-m ") else [f"jobs/{script}.py"]
        return self.run("ray", *job, "python", *program, *args)

    def is_up(self):
        """Jobs go through the node's agent, which starts last."""
        with suppress(requests.RequestException):
            return self.get(f"http://127.0.0.1:{self._agent}/") is not None and self.listed("nodes")
        return False

    def has_started(self):
        until(lambda: self.is_up() or self.command.process.poll() is not None)
        return self.command.process.poll() is None

    def get(self, url):
        token = {"Authorization": f"Bearer {self._environment['RAY_AUTH_TOKEN']}"}
        return requests.get(url, headers=token, timeout=20)

    def listed(self, kind):
        """What the dashboard lists as alive, of `nodes`, `actors` or `tasks`."""
        with suppress(requests.RequestException, KeyError):
            reply = self.get(f"{self.url}/api/v0/{kind}?limit=1000")
            return [
                row
                for row in reply.json()["data"]["result"]["result"]
                if row["state"] in ("ALIVE", "RUNNING")
            ]
        return []

    def stop(self):
        family = self.command.family()
        with suppress(ProcessLookupError):
            os.killpg(self.command.process.pid, signal.SIGKILL)
        kill(family)
        self.command.process.wait()


@contextmanager
def ray_head(*, autoscaling, nodes=0):
    """Another process may take a free port before Ray does, so it gets a second try."""
    for is_last in (False, True):
        with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
            head = Head(Path(home), autoscaling, nodes)
            try:
                if head.has_started():
                    yield head
                    return
                assert not is_last, head.command.finish()
            finally:
                head.stop()
