"""Whole studies with no Ray: real engines, called from this process."""

import asyncio
from dataclasses import replace
from importlib import import_module

from raydist.errors import RaydistError
from raydist.launch.publishing import publish
from raydist.run.progress import Progress
from raydist.run.workers import Workers, batches
from raydist.settings.gathering import gather


class DirectWorkers(Workers):
    """`url` sends every API model's calls there, for a run whose own endpoint is gone."""

    def __init__(self, plan, max_calls=None, url=None):
        super().__init__(plan, max_calls)
        self._url = url

    def _send(self, work):
        for identity, requests in work.items():
            model = self.plan.models[identity]
            if self._url:
                spec = model.spec.model_copy(update={"base_url": self._url})
                model = replace(model, spec=spec)
            with asyncio.Runner() as loop:
                engine = model.spec.kind.load()(model)
                try:
                    yield from self._batches(engine, requests, loop)
                finally:
                    loop.run(engine.close())

    def _batches(self, engine, requests, loop):
        for keys in batches(list(requests), 32):
            outcomes = loop.run(engine.generate([requests[k] for k in keys], self._budget.permit))
            failures = [outcome for outcome in outcomes if isinstance(outcome, RaydistError)]
            yield {k: o for k, o in zip(keys, outcomes, strict=True) if o not in failures}
            self.on_progress("")
            if failures:
                raise failures[0]


def directly(name, *models, url=None, progress=None, **options):
    study = import_module(f"raydist.studies.{name}").prepare(gather(name, models, None, options))
    with study.opened(progress := progress or Progress()) as study:
        workers = DirectWorkers(study.plan, options.get("max_calls"), url)
        with study.folder.store() as store:
            result = study.conduct(store, workers, progress)
        return publish(result, study.folder, study.settings, study.plan)
