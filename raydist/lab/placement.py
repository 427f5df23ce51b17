"""What each model asks of a cluster, and which models fit on it together."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from raydist.errors import InputError
from raydist.models.model import Model

LIGHT_CPUS = 0.01
"""Enough to make an autoscaler add a node, and too little to crowd out a model."""

_MODELS_SHARE = 0.8  # Of the CPUs; the rest keeps room for writers and scorers.
_MOST_THREADS = 8


@dataclass(frozen=True)
class Node:
    """One machine's resources. Its memory is in bytes, and infinite where it is not known."""

    cpus: float
    gpus: float = 0
    memory: float = math.inf


@dataclass(frozen=True)
class Demand:
    """The resources that one replica of a model needs."""

    cpus: float = 0
    gpus: float = 0
    memory: float = 0
    threads: int = 0
    """Cores that it keeps busy while it generates."""


@dataclass(frozen=True)
class Capacity:
    """What a cluster can hold."""

    nodes: tuple[Node, ...]
    """All that the cluster can have, counting those that its autoscaler may add."""
    one_machine: bool = True
    """On one machine, models take turns on the CPUs. Reserving any could starve the rest."""
    may_grow_unseen: bool = False
    """It has an autoscaler whose node types can't be read, so `nodes` are only those now up."""
    only_gpu: int = 0
    """The memory of the GPU in bytes, on a machine that has just one. Otherwise 0."""

    @property
    def cores(self) -> int:
        return max(1, int(sum(node.cpus for node in self.nodes)))

    @property
    def light_cpus(self) -> float:
        has_cpus = self.may_grow_unseen or any(node.cpus for node in self.nodes)
        return LIGHT_CPUS if has_cpus and not self.one_machine else 0

    def reserved_memory(self, demand: Demand) -> int:
        """The bytes to reserve. Ray would wait for ever on nodes whose memory it can't know."""
        if self.one_machine or any(math.isinf(node.memory) for node in self.nodes):
            return 0
        return int(_MODELS_SHARE * demand.memory)

    def demand(self, model: Model, local_models: int, share: float = 1) -> Demand:
        """What a replica needs. Raises if no node can run it, where Ray would wait in silence."""
        if served := model.served:
            # Serve places it, by its own config. Only its share of the cores is ours to mind.
            if not self.fits([Demand(served.cpus, served.gpus)]) and not self.may_grow_unseen:
                raise InputError(
                    f"serve:{served.app} asks for {served.cpus:g} CPUs and {served.gpus:g} GPUs, "
                    "which this cluster lacks. Change its ray_actor_options."
                )
            return Demand(
                threads=max(1, int(served.cpus)) if model.checkpoint and not served.gpus else 0
            )
        if not model.checkpoint:
            return Demand(self.light_cpus)
        most = max(node.gpus for node in self.nodes)
        if (gpus := model.spec.gpus) is None:
            if self.may_grow_unseen and not most:
                raise InputError(
                    "No GPU worker is up, and the cluster's node types can't be read. Give "
                    f"{model.label} gpus=1 to wait for one, or gpus=0 to run it on CPUs."
                )
            gpus = min(share, most)
        if gpus > most and not self.may_grow_unseen:
            raise InputError(
                f"{model.label} asks for gpus={gpus:g}, but no node has or can get more than "
                f"{most:g}. Lower gpus=, or give --address a cluster with enough."
            )
        if gpus:
            return Demand(self.light_cpus, gpus)
        # Even a model that seems too large for any node is tried, alone.
        memory = min(_memory(model), max(node.memory for node in self.nodes))
        if self.one_machine:
            return Demand(0, 0, memory, max(1, self.cores // model.spec.replicas))
        widest = max(node.cpus for node in self.nodes if node.memory >= memory)
        threads = max(1, min(self.cores // local_models, int(widest), _MOST_THREADS))
        cpus = _MODELS_SHARE * min(threads, widest, self.cores / local_models)
        return Demand(math.floor(cpus * 1000) / 1000 or self.light_cpus, 0, memory, threads)

    def shares(self, models: Sequence[Model], max_loaded: int | None) -> dict[str, float]:
        """Each model's share of a machine's only GPU, by identity; empty if they must take turns.

        It is divided by need among as many as always fit, whichever of them are loaded. Models that
        fit together are then not loaded again each round.
        """
        if not self.only_gpu:
            return {}
        needs = {m.identity: _gpu_need(m, self.only_gpu) for m in models if m.checkpoint}
        copies = (needs.get(m.identity, 0) for m in models for _ in range(m.spec.replicas))
        largest = sorted(filter(None, copies), reverse=True)[:max_loaded]
        totals = [total for total in accumulate(largest) if total <= 1]
        if len(totals) < 2:
            return {}
        return {id: math.floor(need / totals[-1] * 1000) / 1000 for id, need in needs.items()}

    def fits(self, demands: Iterable[Demand]) -> bool:
        """Whether the nodes can hold all these replicas, packed by first fit, largest first."""
        rooms = list(map(_FreeResources, self.nodes))
        ordered = sorted(demands, key=lambda d: (d.gpus, d.memory, d.cpus), reverse=True)
        return all(any(room.take(demand) for room in rooms) for demand in ordered)


class _FreeResources:
    """What a node has left. A share of a GPU must lie within one."""

    def __init__(self, node: Node) -> None:
        self._cpus, self._memory = node.cpus, node.memory
        self._gpus = [min(1, node.gpus - n) for n in range(math.ceil(node.gpus))]

    def take(self, demand: Demand) -> bool:
        count, each = math.ceil(demand.gpus), min(1, demand.gpus)
        roomy = [n for n, free in enumerate(self._gpus) if free + 1e-9 >= each]
        if len(roomy) < count or demand.cpus > self._cpus + 1e-9 or demand.memory > self._memory:
            return False
        self._cpus -= demand.cpus
        self._memory -= demand.memory
        for n in roomy[:count]:
            self._gpus[n] -= each
        return True


def _gpu_need(model: Model, memory: int) -> float:
    """The share of a GPU with that `memory` that its weights and a batch would take."""
    assert model.checkpoint
    if (given := model.served.gpus if model.served else model.spec.gpus) is not None:
        return given
    if not model.checkpoint.parameters:
        return 1
    # A checkpoint that was saved quantised may count its packed 32-bit words as its parameters.
    packed = "quantization_config" in (model.checkpoint.read_json("config.json") or {})
    width = 4 if packed or model.spec.dtype == "float32" else 1 if model.spec.quant else 2
    return (1.3 * width * model.checkpoint.parameters + 4e9) / memory


def _memory(model: Model) -> float:
    """The bytes that a model takes on a CPU: its weights, and 1.5 GB for torch and a batch."""
    assert model.checkpoint
    parameters = model.checkpoint.parameters
    width = 2 if model.spec.dtype in ("float16", "bfloat16") else 4
    if model.spec.quant and parameters > 2e9:
        width = 1
    return 1.2 * width * parameters + 1.5e9
