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

from raydist.cluster import kuberay
from raydist.lab.placement import Capacity, Node
from raydist.models.gpus import gpu_memory

_HEAD = "node:__internal_head__"
_MOST_OF_A_KIND = 256


def current_capacity() -> Capacity:
    """The capacity of the Ray that is connected."""
    context = ray.get_runtime_context()
    alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    port = context.gcs_address.rpartition(":")[2]
    if _HEAD in alive[context.get_node_id()]:
        allowed = _allowed_workers(port)
    else:
        on_head = ray.remote(num_cpus=0, resources={_HEAD: 0.001})(_allowed_workers)
        allowed = ray.get(on_head.remote(port))
    nodes, possible, unseen = [*map(_node, alive.values())], allowed or [], allowed is None
    # A worker that is up stands for one of the possible ones of its shape.
    for node in (_node(resources) for resources in alive.values() if _HEAD not in resources):
        if twins := [other for other in possible if _alike(other, node)]:
            possible.remove(twins[0])
    one_machine = len(nodes) == 1 and not possible and not unseen
    only_gpu = gpu_memory() if one_machine and nodes[0].gpus == 1 else 0
    return Capacity((*nodes, *possible), one_machine, unseen, only_gpu)


def possible_workers(config: Mapping[str, Any]) -> list[Node]:
    """The nodes that an autoscaler's config allows. `ray up` has filled in their resources."""
    most = min(config.get("max_workers", _MOST_OF_A_KIND), _MOST_OF_A_KIND)
    return [
        _node(kind.get("resources") or {})
        for name, kind in config.get("available_node_types", {}).items()
        for _ in range(
            min(most, kind.get("max_workers", 0 if name == config["head_node_type"] else most))
        )
    ]


def _allowed_workers(gcs_port: str) -> list[Node] | None:
    """The nodes that an autoscaler may add, or None if its config can't be read.

    Ray has no call for it, so this must run on the head.
    """
    # A local Ray that is started in KubeRay's pod has the same environment, but another port.
    if os.environ.get("RAY_PORT") == gcs_port and "KUBERAY_GEN_RAY_START_CMD" in os.environ:
        # KubeRay turns the monitor off when it puts an autoscaler beside the head.
        is_scaling = "--no-monitor" in os.environ["KUBERAY_GEN_RAY_START_CMD"].split()
        return kuberay.allowed_workers(_MOST_OF_A_KIND) if is_scaling else []
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        options = dict(
            word.split("=", 1) for word in words if word.startswith("--") and "=" in word
        )
        path, address = options.get("--autoscaling-config"), options.get("--gcs-address", "")
        if path and address.endswith(f":{gcs_port}"):
            with suppress(OSError, psutil.Error):
                file = Path(process.cwd()) / Path(path).expanduser()
                return possible_workers(yaml.safe_load(file.read_text()))
            return None
    return []


def _alike(one: Node, other: Node) -> bool:
    return (one.cpus, one.gpus) == (other.cpus, other.gpus)


def _node(resources: Mapping[str, float]) -> Node:
    memory = resources.get("memory") or math.inf
    return Node(resources.get("CPU", 0), resources.get("GPU", 0), memory)
