"""The Serve deployment around one model."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from pydantic import SecretStr
from ray import serve

from raydist.cluster.gpus import has_driver, local_gpus
from raydist.cluster.loopback import confine_replica
from raydist.cluster.placement import Demand
from raydist.errors import InputError, RaydistError, RunError
from raydist.imports import bulk_load
from raydist.models.engine import NO_CALLS_LEFT, Engine, Outcome, Request
from raydist.models.model import Model

if TYPE_CHECKING:
    from raydist.models.openai import OpenAiEngine


class ModelServer:
    def __init__(self, model: Model, key: SecretStr | None, demand: Demand) -> None:
        confine_replica()
        self._retries = model.spec.engine == "openai"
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

    def check_health(self) -> None:
        """Serve replaces a replica for which this raises."""
        if getattr(self._engine, "dead", False):
            raise RunError("The engine has died.")

    async def generate(self, requests: Sequence[Request], meter: Any = None) -> list[Outcome]:
        """`meter` is the run's coordinator, if each call needs its permit."""
        if isinstance(engine := self._engine, RaydistError):
            raise engine
        if meter is None:
            return await engine.generate(requests)
        if self._retries:
            return await cast("OpenAiEngine", engine).generate(requests, meter.permit.remote)
        granted = await meter.permit.remote(len(requests))
        refused: list[Outcome] = [RunError(NO_CALLS_LEFT)] * (len(requests) - granted)
        return await engine.generate(requests[:granted]) + refused


def _engine(model: Model, key: SecretStr | None, demand: Demand) -> Engine:
    if model.spec.engine == "openai":
        from raydist.models.openai import OpenAiEngine

        return OpenAiEngine(model, key)
    if model.spec.engine == "vllm":
        from raydist.models.vllm.engine import VllmEngine

        return VllmEngine(model, gpus=demand.gpus)
    from raydist.models.hf.engine import HfEngine

    gpus = demand.gpus if local_gpus() else 0  # Ray's count may be made up, to try out a cluster.
    if demand.gpus and not gpus and has_driver():
        raise InputError(
            f"{model.label} was given a GPU that its node's torch can't use. Install a build of "
            "torch for that node's driver, or add gpus=0."
        )
    return HfEngine(model, gpus=gpus, threads=max(1, demand.threads))


def slug(label: str) -> str:
    """A label as Ray's dashboard can show it."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", label.rpartition("/")[2]).strip("-")[:60] or "model"


def application(model: Model, key: SecretStr | None, demand: Demand, memory: int) -> Any:
    """It scales down to no replica when idle, so that a run that was killed holds nothing."""
    batches = model.spec.batches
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
