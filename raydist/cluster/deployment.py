"""The Serve deployment around one model."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import SecretStr
from ray import serve

from raydist.cluster.loopback import confine_replica
from raydist.cluster.placement import Demand
from raydist.errors import RaydistError
from raydist.imports import bulk_load
from raydist.models.engine import Engine, Outcome, Request
from raydist.models.model import Model

API_BATCHES = 3
"""Batches that an API replica works on at once, so that one slow reply doesn't idle the rest."""


class ModelServer:
    def __init__(self, model: Model, key: SecretStr | None, demand: Demand) -> None:
        confine_replica()
        self._engine: Engine | RaydistError
        try:
            with bulk_load():
                self._engine = _engine(model, key, demand)
        except RaydistError as error:
            # Raised here, it would be retried for minutes and reach the user as a traceback.
            self._engine = error

    async def check(self, identity: str) -> None:
        """Returns once the model is up, and raises if it could not load."""
        await self.generate([])

    async def generate(self, requests: Sequence[Request]) -> list[Outcome]:
        if isinstance(self._engine, RaydistError):
            raise self._engine
        return await self._engine.generate(requests)


def _engine(model: Model, key: SecretStr | None, demand: Demand) -> Engine:
    if model.spec.engine == "openai":
        from raydist.models.openai import OpenAiEngine

        return OpenAiEngine(model, key)
    import torch

    from raydist.models.hf.engine import HfEngine

    device = "cuda" if demand.gpus and torch.cuda.is_available() else "cpu"
    return HfEngine(model, device=device, threads=max(1, demand.threads))


def slug(label: str) -> str:
    """A label as Ray's dashboard can show it."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", label.rpartition("/")[2]).strip("-")[:60] or "model"


def application(model: Model, key: SecretStr | None, demand: Demand, memory: int) -> Any:
    """It scales down to no replica when idle, so that a run that was killed holds nothing."""
    batches = 1 if model.checkpoint else API_BATCHES
    return serve.deployment(
        ModelServer,
        name=slug(model.label),
        ray_actor_options={"num_cpus": demand.cpus, "num_gpus": demand.gpus, "memory": memory},
        max_ongoing_requests=batches,
        autoscaling_config={
            "min_replicas": 0,
            "initial_replicas": 1,
            "max_replicas": model.spec.replicas,
            "target_ongoing_requests": batches,
            "upscale_delay_s": 2,
            "downscale_delay_s": 600,
        },
        # A loaded machine answers late, and a restart would only add to its load.
        health_check_timeout_s=600,
        graceful_shutdown_timeout_s=1,
        graceful_shutdown_wait_loop_s=0.1,
        logging_config={"enable_access_log": False},
    ).bind(model, key, demand)
