"""Keeping a local Ray on this machine, and closed to its other users.

Ray has no settings for these, so they take its private names. That is why its version is bounded,
and why `tests/cli/test_local_ray.py` looks at the real sockets and processes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import Any
from unittest.mock import patch


@contextmanager
def confined_start() -> Iterator[None]:
    """Inside, a Ray that starts listens on loopback, with the token in the environment."""
    from ray._private import node, ray_constants
    from ray._raylet import AuthenticationTokenLoader

    tokens = AuthenticationTokenLoader.instance()
    tokens.reset_cache()
    try:
        with (
            # The caller may have imported Ray, and with it read this switch, before we set it.
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            # Even with no page and no usage reports, the dashboard probes cloud-metadata addresses.
            patch.object(node.Node, "start_api_server", lambda *_, **__: None),
        ):
            yield
    finally:
        tokens.reset_cache()


def confine_replica() -> None:
    """Keep this replica's port on loopback, if its Ray is. Each would listen on `[::]:0`.

    Call it in the replica's constructor, before the port opens.
    """
    import ray
    from ray.serve._private import replica

    address = ip_address(ray.util.get_node_ip_address())
    if not address.is_loopback:
        return
    host = f"[{address}]" if address.version == 6 else str(address)
    add_port = replica.add_port_to_grpc_server

    def on_loopback(server: Any, where: str) -> Any:
        return add_port(server, f"{host}:{where.rpartition(':')[2]}")

    replica.add_port_to_grpc_server = on_loopback
