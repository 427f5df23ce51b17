"""Checks before a run spends anything: its cluster, its downloads, and a question to each model."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

from raydist.cluster import startup
from raydist.dialogue import Answer
from raydist.errors import DeadEndError, InputError
from raydist.lab.apis import ApiWorkers
from raydist.lab.lab import Lab
from raydist.lab.placement import Capacity, Node
from raydist.lab.token_limit import limit_of
from raydist.models.engine import CallBudget, engine_class
from raydist.models.gpus import has_driver, local_gpus
from raydist.models.model import Model
from raydist.models.probing import GOING_ON, HARMLESS, SPARE, Probe
from raydist.models.request import Request, Sampling
from raydist.plan import keys
from raydist.plan.pinning import Named
from raydist.plan.plan import Plan
from raydist.progress import Progress
from raydist.store import Store

_TRIES = 3


def check_cluster(
    models: Iterable[Model], given_address: str | None, progress: Progress
) -> tuple[str | None, int]:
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
        if not gpus and has_driver() and any(model.spec.gpus is None for model in local):
            progress.warn(
                "this machine has a GPU's driver, but CUDA does not load, so the models run on the "
                "CPU. Install a build of torch for that driver, or add gpus=0 to each model."
            )
    return address, gpus


def fetch_models(plan: Plan) -> None:
    """Download the models, so that no two workers do."""
    for checkpoint in plan.checkpoints:
        checkpoint.folder()


def find_served(cluster: str | None, wanted: Sequence[Named]) -> list[Model]:
    """Pin the models that a Serve application already hosts, by asking its `cluster`."""
    address = startup.cluster_address(cluster) or "auto"
    startup.check_address(address)
    with startup.ray_session(address):
        from raydist.cluster.apps import resolve_served  # Ray reads its switches on import.

        return [resolve_served(*each) for each in wanted]


class Preflight:
    """Asks each model one short question: APIs before Ray starts, and others once they load.

    A function is not asked: it may know only its own questions, and it fails at the first anyway.
    """

    def __init__(self, plan: Plan, store: Store, max_calls: int | None, needed: int) -> None:
        """The run itself takes at most the `needed` calls."""
        self._plan, self._store, self.budget = plan, store, CallBudget(max_calls)
        apis = {id: m.spec for id, m in plan.deployed.items() if not (m.checkpoint or m.served)}
        self.secrets = {id: engine_class(spec).find_secrets(spec) for id, spec in apis.items()}
        """The keys and headers of each API, by its identity."""
        self.calls = 0
        """The calls that these questions made to APIs."""
        new = [probe for probe in _probes(plan) if not store.get("round", self._mark(probe.model))]
        free = [probe for probe in new if probe.model.checkpoint]
        # A limit that has room for the run alone is left to it.
        is_tight = max_calls is not None and needed <= max_calls < needed + len(new) - len(free)
        self._probes = free if is_tight else new

    def _mark(self, model: Model) -> str:
        """The key that says that a model has had its first question."""
        asking = 0 if model.checkpoint else self._plan.askings[0]
        return keys.probe(str(model.info.identity), asking)

    def ask_apis(self, apis: ApiWorkers, progress: Progress) -> None:
        """Ask the models whose engines are in this process."""

        async def ask() -> None:
            await _all(engine.reach() for engine in apis.engines.values())
            await _all(
                self._run(probe, partial(engine.probe, permit=self.budget.permit))
                for probe in self._probes
                if (engine := apis.engines.get(probe.model.identity))
            )

        if apis.engines:
            progress.stage("Checking the models")
            apis.background.start(ask()).result()

    def ask_deployed(self, ask: Callable[[Model, Request], Awaitable[Answer]], lab: Lab) -> int:
        """Ask the models that `ask_apis` left out. Returns the calls that both made."""
        if probes := [probe for probe in self._probes if probe.model.identity not in self.secrets]:
            lab.stage("Checking the models")
            asking = _all(self._run(probe, partial(ask, probe.model)) for probe in probes)
            lab.finish(lab.workers.background.start(asking))
        return self.calls

    async def _run(self, probe: Probe, ask: Callable[[Request], Awaitable[Answer]]) -> None:
        """Run a probe. An error stops every run, and blanks only the first: they may be luck."""
        mark = {self._mark(probe.model): True}
        try:
            calls = await probe.run(ask)
        except DeadEndError as error:
            self._store.put("round", mark)
            raise DeadEndError(f"{error} {GOING_ON}") from None
        self._store.put("round", mark)
        self.calls += 0 if probe.model.checkpoint else calls


async def _all(steps: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Run the steps side by side. Of several failures, raise the first in order, not in time."""
    tasks = [*map(asyncio.create_task, steps)]
    try:
        for task in tasks:
            await task
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _probes(plan: Plan) -> list[Probe]:
    """A probe for each model, with the run's settings. A model in several roles gets one."""
    probes: dict[str | None, Probe] = {}
    for label, source in plan.live.items():
        own = [q for q in plan.questions[: _TRIES - 1] if label in plan.sources and q.is_plain]
        asked = [replace(source.request(q), traced=False) for q in (HARMLESS, *own, *SPARE)]
        probes.setdefault(source.info.identity, _probe(plan, source.model, asked, label))
    if writer := plan.writer:
        sampling = Sampling(0.5, 0.95, writer.max_tokens)
        asked = [writer.model.request(q, writer.seed, sampling) for q in (HARMLESS, *SPARE)]
        if all(probe.model.identity != writer.model.identity for probe in probes.values()):
            probes[writer.model.info.identity] = _probe(plan, writer.model, asked, "")
    return [probe for probe in probes.values() if not probe.model.spec.function]


def _probe(plan: Plan, model: Model, requests: list[Request], label: str) -> Probe:
    brief = [replace(request, stop_after="") for request in requests[:_TRIES]]
    return Probe(model, brief, limit_of(plan, label))
