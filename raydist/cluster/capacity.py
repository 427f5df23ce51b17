"""Reading a cluster's capacity: the nodes that are up, and those that its autoscaler may add."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import ray
import yaml

from raydist.models.gpus import gpu_memory
from raydist.run.placement import Capacity, Node

_HEAD = "node:__internal_head__"
_MOST_OF_A_KIND = 256


def current_capacity() -> Capacity:
    """The capacity of the Ray that is connected."""
    context = ray.get_runtime_context()
    alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    port = context.gcs_address.rpartition(":")[2]
    if _HEAD in alive[context.get_node_id()]:
        config = _autoscaling_config(port)
    else:
        on_head = ray.remote(num_cpus=0, resources={_HEAD: 0.001})(_autoscaling_config)
        config = ray.get(on_head.remote(port))
    nodes, possible = list(map(_node, alive.values())), possible_workers(config)
    # A worker that is up stands for one of the possible ones of its shape.
    for node in (_node(resources) for resources in alive.values() if _HEAD not in resources):
        twins = [other for other in possible if (other.cpus, other.gpus) == (node.cpus, node.gpus)]
        if twins:
            possible.remove(twins[0])
    one_machine = len(nodes) == 1 and not possible
    only_gpu = gpu_memory() if one_machine and nodes[0].gpus == 1 else 0
    may_grow = "KUBERNETES_SERVICE_HOST" in os.environ
    return Capacity((*nodes, *possible), one_machine, may_grow, only_gpu)


def possible_workers(config: Mapping[str, Any]) -> list[Node]:
    """The nodes that a cluster launcher's YAML allows. `ray up` has filled in their resources."""
    most = min(config.get("max_workers", _MOST_OF_A_KIND), _MOST_OF_A_KIND)
    return [
        _node(kind.get("resources") or {})
        for name, kind in config.get("available_node_types", {}).items()
        for _ in range(
            min(most, kind.get("max_workers", 0 if name == config["head_node_type"] else most))
        )
    ]


def _autoscaling_config(gcs_port: str) -> dict[str, Any]:
    """The autoscaler's YAML. Ray has no call for it, but its monitor's command line names it."""
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        options = dict(
            word.split("=", 1) for word in words if word.startswith("--") and "=" in word
        )
        path, address = options.get("--autoscaling-config"), options.get("--gcs-address", "")
        if path and address.endswith(f":{gcs_port}"):
            with suppress(OSError, psutil.Error):
                return dict(
                    yaml.safe_load((Path(process.cwd()) / Path(path).expanduser()).read_text())
                )
    return {}


def _node(resources: Mapping[str, float]) -> Node:
    memory = resources.get("memory") or math.inf
    return Node(resources.get("CPU", 0), resources.get("GPU", 0), memory)
