"""The Serve deployment around one model."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from itertools import count

from pydantic import SecretStr
from ray import serve

from raydist.cluster.calls import Meter, handle_of, retried
from raydist.cluster.loopback import confine_replica
from raydist.errors import RaydistError, RunError
from raydist.imports import bulk_load
from raydist.models.engine import Engine, Request, Update
from raydist.models.model import Model
from raydist.run.placement import Capacity, Demand
from raydist.run.scheduler import Scheduler, slug


class ModelServer:
    """A replica: one engine, with its model loaded."""

    def __init__(self, model: Model, key: SecretStr | None, demand: Demand) -> None:
        confine_replica()
        self._ends: dict[Meter, asyncio.Task[None]] = {}
        self._engine: Engine | RaydistError
        try:
            with bulk_load():
                engine = model.spec.kind.load()
                self._engine = engine(model, key, gpus=demand.gpus, threads=max(1, demand.threads))
        except RaydistError as error:
            # Raised here, it would be retried for minutes and reach the user as a traceback.
            self._engine = error

    async def check(self, identity: str) -> None:
        """Returns once the model is up, and raises if it could not load."""
        self._loaded()

    def check_health(self) -> None:
        """Serve replaces a replica for which this raises."""
        if isinstance(self._engine, Engine) and self._engine.dead:
            raise RunError("The engine has died.")

    async def stream(self, requests: Sequence[Request], meter: Meter) -> AsyncIterator[Update[int]]:
        """Answer a batch. No call begins once its run is halted, or has died."""
        if meter not in self._ends:
            self._ends[meter] = asyncio.create_task(meter.until_over())

        async def permit(calls: int) -> int:
            if self._ends[meter].done():
                return 0
            return await meter.coordinator.permit.remote(calls) if meter.is_counting else calls

        async for update in self._loaded().stream(requests, permit):
            yield update

    def _loaded(self) -> Engine:
        if isinstance(self._engine, RaydistError):
            raise self._engine
        return self._engine


class ServeScheduler(Scheduler):
    """Loads each model as a Serve application whose name starts with the run's."""

    def __init__(
        self,
        run: str,
        models: Mapping[str, Model],
        capacity: Capacity,
        api_keys: Mapping[str, SecretStr],
        max_loaded: int | None,
    ) -> None:
        super().__init__(models, capacity, max_loaded)
        self._run, self._api_keys, self._numbers = run, api_keys, count(1)

    async def load(self, model: Model, demand: Demand) -> str:
        name = f"{self._run}-{next(self._numbers)}-{slug(model.label)}"
        batches, memory = model.spec.kind.batches, self.capacity.reserved_memory(demand)
        app = serve.deployment(
            ModelServer,
            name=slug(model.label),
            ray_actor_options={"num_cpus": demand.cpus, "num_gpus": demand.gpus, "memory": memory},
            max_ongoing_requests=model.spec.calls_at_once,
            autoscaling_config={
                "min_replicas": 0,  # So that a run that was killed soon holds nothing.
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
        ).bind(model, self._api_keys.get(model.identity), demand)
        target = serve.RunTarget(app, name=name, route_prefix=None)
        await asyncio.to_thread(serve.run_many, [target], wait_for_applications_running=False)
        return name

    async def wait_until_up(self, model: Model, app: str) -> None:
        await retried(model.label, lambda: handle_of(app).check.remote(model.identity))

    async def unload(self, app: str) -> None:
        await asyncio.to_thread(serve.delete, app)
