"""Whole studies with no Ray: real engines, called from this process."""

import asyncio
from dataclasses import replace
from importlib import import_module

from raydist.errors import RaydistError
from raydist.launch.publishing import publish
from raydist.models.engine import CallBudget
from raydist.run.progress import Progress
from raydist.run.workers import Workers, batches
from raydist.settings.gathering import gather


class DirectWorkers(Workers):
    """`url` sends every API model's calls there, for a run whose own endpoint is gone."""

    def __init__(self, plan, max_calls=None, url=None):
        super().__init__(plan)
        self._budget, self._url = CallBudget(max_calls), url

    def draft(self, questions, attempt):
        writer = self.plan.writer
        requests = {key: writer.request(question, attempt) for key, question in questions.items()}
        for batch in self.generate({writer.model.identity: requests}):
            yield {key: writer.read(questions[key], attempt, batch[key]) for key in batch}

    def generate(self, work):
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
    workers = DirectWorkers(study.plan, options.get("max_calls"), url)
    with study.folder.claim():
        with study.folder.store() as store:
            result = study.conduct(store, workers, progress or Progress())
        return publish(result, study.folder, study.settings)
