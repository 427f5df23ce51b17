"""Whole studies with no Ray: real engines, called from this process."""

import asyncio
from dataclasses import replace
from importlib import import_module

from raydist.batching import batches
from raydist.errors import RaydistError
from raydist.lab.workers import Workers
from raydist.models.engine import engine_class
from raydist.progress import Progress
from raydist.settings.gathering import gather
from raydist.studies.publishing import publish
from raydist.studies.study import Run


class DirectWorkers(Workers):
    """`url` sends every API model's calls there, for a run whose own endpoint is gone."""

    def __init__(self, plan, max_calls=None, url=None):
        super().__init__(plan, max_calls)
        self._url, self._engines, self._turn = url, {}, asyncio.Lock()

    def _send(self, identity, requests):
        self.background.start(self._ask(identity, requests))

    async def _ask(self, identity, requests):
        """One batch at a time, so that a failure leaves no other call under way."""
        for keys in batches(list(requests), 32):
            async with self._turn:
                if self.background.failure:
                    return
                engine, batch = self._engine(identity), [requests[key] for key in keys]
                outcomes = await engine.generate(batch, self._budget.permit)
                failures = [outcome for outcome in outcomes if isinstance(outcome, RaydistError)]
                self._arrive(
                    {k: o for k, o in zip(keys, outcomes, strict=True) if o not in failures}
                )
                self.background.fail(next(iter(failures), None))

    def _engine(self, identity):
        if identity not in self._engines:
            model = self.plan.models[identity]
            if self._url:
                model = replace(model, spec=model.spec.model_copy(update={"base_url": self._url}))
            self._engines[identity] = engine_class(model.spec)(model)
        return self._engines[identity]

    def __exit__(self, *failure):
        for engine in self._engines.values():
            self.background.start(engine.close()).result()
        super().__exit__(*failure)


def directly(name, *models, url=None, progress=None, **options):
    study = import_module(f"raydist.studies.{name}").prepare(gather(name, models, None, options))
    with study.opened(progress := progress or Progress()) as run:
        workers = DirectWorkers(run.plan, options.get("max_calls"), url)
        with study.folder.store() as store:
            result = run.conduct(store, workers, progress)
        return publish(result, study.folder, study.settings, run.plan)


def without_ray(monkeypatch, url=None):
    """Have whatever would run on Ray use `DirectWorkers`."""

    def on_ray(run, store, progress):
        return run.conduct(store, DirectWorkers(run.plan, url=url), progress)

    monkeypatch.setattr(Run, "_with_models", on_ray)
