"""What can be checked before Ray starts, so that a mistake costs a second and not a minute."""

import asyncio
from collections.abc import Iterable
from contextlib import closing
from importlib.util import find_spec
from multiprocessing.pool import ThreadPool

from pydantic import SecretStr

from raydist.cluster import startup
from raydist.errors import InputError
from raydist.models.engine import CallBudget
from raydist.models.gpus import local_gpus
from raydist.models.model import Model
from raydist.run.placement import Capacity, Node


def check_cluster(models: Iterable[Model], given_address: str | None) -> tuple[str | None, int]:
    """Returns the cluster to join; or None, and the GPUs for a local Ray."""
    address, gpus = startup.cluster_address(given_address), 0
    if address:
        startup.check_address(address)
    elif local := [model for model in models if model.checkpoint]:
        gpus = local_gpus()
        for model in local:
            Capacity((Node(cpus=1, gpus=gpus),)).demand(model, 1)
            if (extra := model.spec.kind.extra) and not (model.served or find_spec(extra)):
                raise InputError(
                    f"""{model.label} needs {extra}. Run `pip install ".[{extra}]"` in raydist's """
                    "clone."
                )
    return address, gpus


def check_endpoints(
    models: Iterable[Model], budget: CallBudget
) -> tuple[dict[str, SecretStr], int]:
    """Returns the API keys by model identity, and the calls that it took to check the endpoints."""
    remote = [(m, m.spec.kind.load()) for m in models if not (m.checkpoint or m.served)]
    api_keys = {m.identity: key for m, engine in remote if (key := engine.find_key(m.spec))}

    async def check() -> int:
        calls = 0
        for model, kind in remote:
            engine = kind(model, api_keys.get(model.identity))
            try:
                calls += await engine.check(budget.permit)
            finally:
                await engine.close()
        return calls

    # A notebook's own event loop is already running on this thread. A ThreadPool's threads don't
    # hold up Ctrl-C.
    with closing(ThreadPool(1)) as thread:
        return api_keys, thread.apply(asyncio.run, (check(),))
