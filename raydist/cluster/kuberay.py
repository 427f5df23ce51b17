"""The workers that KubeRay's autoscaler may add, from the RayCluster in Kubernetes' API."""

import json
import math
import os
import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from raydist.lab.placement import Node

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_UNITS = {"": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_UNITS |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


def allowed_workers(most_of_a_kind: int) -> list[Node] | None:
    """None if the head's service account, which is also the autoscaler's, can't read them."""
    try:
        return [
            _node(group)
            for group in _ray_cluster()["spec"].get("workerGroupSpecs", ())
            if not group.get("suspend")
            for _ in range(min(group["maxReplicas"] * group.get("numOfHosts", 1), most_of_a_kind))
        ]
    except (OSError, KeyError, ValueError):
        return None


def _ray_cluster() -> Any:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT_HTTPS"]
    # Older operators give the namespace to the autoscaler's container alone.
    namespace = os.environ.get("RAY_CLUSTER_NAMESPACE") or (_ACCOUNT / "namespace").read_text()
    path = f"namespaces/{namespace.strip()}/rayclusters/{os.environ['RAY_CLUSTER_NAME']}"
    request = Request(
        f"https://{f'[{host}]' if ':' in host else host}:{port}/apis/ray.io/v1/{path}",
        headers={"Authorization": f"Bearer {(_ACCOUNT / 'token').read_text().strip()}"},
    )
    tls = HTTPSHandler(context=ssl.create_default_context(cafile=_ACCOUNT / "ca.crt"))
    with build_opener(ProxyHandler({}), tls).open(request, timeout=30) as reply:
        return json.load(reply)


def _node(group: Mapping[str, Any]) -> Node:
    """A group's own resources count first, then its start parameters, and then its container's."""
    container = group["template"]["spec"]["containers"][0].get("resources", {})
    pod = container.get("requests", {}) | container.get("limits", {})
    pod["gpu"] = max((_amount(n) for name, n in pod.items() if name.endswith("gpu")), default=0)
    own, start = group.get("resources", {}), group.get("rayStartParams", {})
    return Node(
        _amount(own.get("CPU", start.get("num-cpus", pod.get("cpu", 0)))),
        _amount(own.get("GPU", start.get("num-gpus", pod["gpu"]))),
        _amount(own.get("memory", start.get("memory", pod.get("memory", 0)))) or math.inf,
    )


def _amount(quantity: object) -> int:
    """A quantity such as `500m` or `8Gi`, rounded up as Ray does."""
    number, unit, _ = re.split(r"([A-Za-z]*)$", str(quantity), maxsplit=1)
    return math.ceil(float(number) * _UNITS[unit])
