"""Keeping Serve's replicas off the network, on a Ray that is itself on loopback."""

from ipaddress import ip_address
from typing import Any

import ray


def confine_replica() -> None:
    """Keep this replica's port on loopback. Call it in the constructor, before the port opens.

    Each replica listens on `[::]:0`, and Ray has no setting for it. The names used here are
    private, which is why Ray's version is bounded and a test looks at the real listeners.
    """
    from ray.serve._private import replica

    address = ip_address(ray.util.get_node_ip_address())
    if not address.is_loopback:
        return
    host = f"[{address}]" if address.version == 6 else str(address)
    add_port = replica.add_port_to_grpc_server

    def on_loopback(server: Any, where: str) -> Any:
        return add_port(server, f"{host}:{where.rpartition(':')[2]}")

    replica.add_port_to_grpc_server = on_loopback
