"""Reading a cluster's capacity from Ray."""

import math
from collections.abc import Mapping

import ray

from raydist.cluster.placement import Capacity, Node

_MOST_OF_A_KIND = 256


def current_capacity() -> Capacity:
    alive = [_node(node["Resources"]) for node in ray.nodes() if node["Alive"]]
    config = ray._private.state.state.get_cluster_config()
    possible = [
        _node(group.resources)
        for group in (config.node_group_configs if config else [])
        for _ in range(_MOST_OF_A_KIND if group.max_count < 0 else group.max_count)[
            :_MOST_OF_A_KIND
        ]
    ]
    # A node that is alive stands for one of the possible nodes of its shape.
    for node in alive:
        twins = [other for other in possible if (other.cpus, other.gpus) == (node.cpus, node.gpus)]
        if twins:
            possible.remove(twins[0])
    return Capacity((*alive, *possible), one_machine=len(alive) == 1 and not possible)


def _node(resources: Mapping[str, float]) -> Node:
    return Node(
        resources.get("CPU", 0), resources.get("GPU", 0), resources.get("memory") or math.inf
    )
