"""Before a run spends anything: one short question to each model, to see that it can answer."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

from raydist.dialogue import Answer
from raydist.errors import DeadEndError
from raydist.lab.lab import Lab
from raydist.lab.token_limit import limit_of
from raydist.models.engine import CallBudget, Engine, Secrets, engine_class
from raydist.models.model import Model
from raydist.models.probing import GOING_ON, HARMLESS, SPARE, Probe
from raydist.models.request import Request, Sampling
from raydist.plan import keys
from raydist.plan.plan import Plan
from raydist.progress import Progress
from raydist.store import Store

_TRIES = 3


class Preflight:
    """APIs are asked before Ray starts, and other models once they are loaded.

    A function is not asked: it may know only its own questions, and it fails at the first anyway.
    """

    def __init__(self, plan: Plan, store: Store, max_calls: int | None, needed: int) -> None:
        """The run itself takes at most the `needed` calls."""
        self._plan, self._store, self.budget = plan, store, CallBudget(max_calls)
        self.secrets: dict[str, Secrets] = {}
        """By model identity."""
        self.calls = 0
        """Those that went to APIs."""
        new = [probe for probe in _probes(plan) if not store.get("round", self._mark(probe.model))]
        free = [probe for probe in new if probe.model.checkpoint]
        # A limit that has room for the run alone is left to it.
        is_tight = max_calls is not None and needed <= max_calls < needed + len(new) - len(free)
        self._probes = free if is_tight else new

    def _mark(self, model: Model) -> str:
        """The key that says that a model has had its first question."""
        asking = 0 if model.checkpoint else self._plan.askings[0]
        return keys.probe(str(model.info.identity), asking)

    def ask_apis(self, progress: Progress) -> None:
        apis = {id: m for id, m in self._plan.deployed.items() if not (m.checkpoint or m.served)}
        if not apis:
            return
        self.secrets = {id: engine_class(m.spec).find_secrets(m.spec) for id, m in apis.items()}
        progress.stage("Checking the models")

        async def ask() -> None:
            async with AsyncExitStack() as stack:
                engines: dict[str, Engine] = {}
                for id, model in apis.items():
                    engines[id] = engine_class(model.spec)(model, self.secrets[id])
                    stack.push_async_callback(engines[id].close)
                await _all(engine.reach() for engine in engines.values())
                await _all(
                    self._run(probe, partial(engine.probe, permit=self.budget.permit))
                    for probe in self._probes
                    if (engine := engines.get(probe.model.identity))
                )

        # A notebook's own event loop is already running on this thread. A ThreadPool's threads
        # don't hold up Ctrl-C.
        with closing(ThreadPool(1)) as thread:
            thread.apply(asyncio.run, (ask(),))

    def ask_deployed(self, ask: Callable[[Model, Request], Awaitable[Answer]], lab: Lab) -> int:
        """Returns all of the `calls`."""
        if probes := [probe for probe in self._probes if probe.model.identity not in self.secrets]:
            lab.stage("Checking the models")
            asking = _all(self._run(probe, partial(ask, probe.model)) for probe in probes)
            lab.finish(lab.workers.background.start(asking))
        return self.calls

    async def _run(self, probe: Probe, ask: Callable[[Request], Awaitable[Answer]]) -> None:
        """An error stops every run. Blanks stop only the first, as they may be bad luck."""
        mark = {self._mark(probe.model): True}
        try:
            calls = await probe.run(ask)
        except DeadEndError as error:
            self._store.put("round", mark)
            raise DeadEndError(f"{error} {GOING_ON}") from None
        self._store.put("round", mark)
        self.calls += 0 if probe.model.checkpoint else calls


async def _all(steps: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Side by side. The failure that is raised is the first in order, and not in time."""
    tasks = [*map(asyncio.create_task, steps)]
    try:
        for task in tasks:
            await task
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _probes(plan: Plan) -> list[Probe]:
    """Each is asked with the settings of the run. A model in several roles is asked in one."""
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
