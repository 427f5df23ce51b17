"""The Serve deployments around a run's models."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from itertools import count

from ray import serve

from raydist.cluster.calls import Meter, deploy, handle_of, retried
from raydist.cluster.loopback import confine_replica
from raydist.cluster.supplies import Supplies
from raydist.errors import InputError, RaydistError, RunError
from raydist.imports import bulk_load
from raydist.lab.placement import Capacity, Demand
from raydist.lab.scheduler import Scheduler, slug
from raydist.models.engine import Engine, Secrets, Update, engine_class
from raydist.models.model import Model
from raydist.models.request import Request

_MOST_GATEWAYS = 8
"""Deployments for APIs' models. Each takes 200 MB and seconds to start, so two cores get one."""


class ModelServer:
    """A replica: a local model's engine, or those of some APIs."""

    def __init__(
        self, models: Sequence[tuple[Model, Secrets | None]], demand: Demand, supplies: Supplies
    ) -> None:
        confine_replica()
        self._ends: dict[Meter, asyncio.Task[None]] = {}
        self._engines: dict[str, Engine] = {}
        self._failure: RaydistError | None = None
        try:
            for model, secrets in models:
                supplies.receive([model.checkpoint, model.adapter])
                with bulk_load():
                    self._engines[model.identity] = engine_class(model.spec)(
                        model, secrets, gpus=demand.gpus, threads=max(1, demand.threads)
                    )
        except RaydistError as error:
            # Raised here, it would be retried for minutes and reach the user as a traceback.
            self._failure = error

    async def check(self, identity: str) -> None:
        """Returns once the model is up, and raises if it could not load."""
        self._loaded(identity)

    def check_health(self) -> None:
        """Serve replaces a replica for which this raises."""
        if any(engine.dead for engine in self._engines.values()):
            raise RunError("The engine has died.")

    async def stream(
        self, requests: Sequence[Request], meter: Meter, identity: str
    ) -> AsyncIterator[Update[int]]:
        """Answer a batch. No call begins once its run is halted, or has died."""
        if meter not in self._ends:
            self._ends[meter] = asyncio.create_task(meter.until_over())

        async def permit(calls: int) -> int:
            if self._ends[meter].done():
                return 0
            return await meter.coordinator.permit.remote(calls) if meter.is_counting else calls

        async for update in self._loaded(identity).stream(requests, permit, self._ends[meter]):
            yield update

    def _loaded(self, identity: str) -> Engine:
        if self._failure:
            raise self._failure
        if identity not in self._engines:
            raise InputError(
                "A served model's files have changed since it was loaded. Deploy it again, or "
                "pin its revision=."
            )
        return self._engines[identity]


class ServeScheduler(Scheduler):
    """Loads models as Serve applications whose names start with the run's."""

    def __init__(
        self,
        run: str,
        models: Mapping[str, Model],
        capacity: Capacity,
        secrets: Mapping[str, Secrets],
        max_loaded: int | None,
        supplies: Supplies,
    ) -> None:
        super().__init__(models, capacity, max_loaded)
        self._run, self._secrets, self._supplies = run, secrets, supplies
        self._numbers = count(1)
        light = [
            m for m in models.values() if not (m.checkpoint or m.served or m.spec.replicas > 1)
        ]
        cores = capacity.cores if capacity.one_machine else 2 * _MOST_GATEWAYS
        gateways = min(_MOST_GATEWAYS, max(1, cores // 2))
        self._sharing = {m.identity: light[at % gateways :: gateways] for at, m in enumerate(light)}

    async def load(self, model: Model, demand: Demand) -> str:
        members = self._sharing.get(model.identity, [model])
        for identity in (member.identity for member in members):
            if identity in self.apps:
                return self.apps[identity]
        title = slug(model.label) + (f"-and-{len(members) - 1}-more" if members[1:] else "")
        memory = self.capacity.reserved_memory(demand)
        return await deploy(
            f"{self._run}-{next(self._numbers)}-{title}",
            ModelServer,
            ([(m, self._secrets.get(m.identity)) for m in members], demand, self._supplies),
            {
                "max_replicas": model.spec.replicas,
                "target_ongoing_requests": model.spec.kind.batches,
            },
            title=title,
            max_ongoing_requests=sum(member.spec.calls_at_once for member in members),
            ray_actor_options={"num_cpus": demand.cpus, "num_gpus": demand.gpus, "memory": memory},
        )

    async def wait_until_up(self, model: Model, app: str) -> None:
        await retried(model.label, lambda: handle_of(app).check.remote(model.identity))

    async def unload(self, app: str) -> None:
        await asyncio.to_thread(serve.delete, app)
