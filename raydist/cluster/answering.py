"""Supplying answers: from the store if they are there, and otherwise from the models."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from functools import lru_cache
from typing import Any

from raydist import keys
from raydist.cluster.calls import all_of, handle_of, retried
from raydist.cluster.hosts import Hosts
from raydist.cluster.ledger import Ledger
from raydist.cluster.plan import Plan
from raydist.cluster.work import Ask
from raydist.errors import RaydistError
from raydist.grading.judging import JUDGING
from raydist.models.engine import Outcome, Reply, Request
from raydist.models.model import Model
from raydist.store import Store


class AnswerSupply:
    def __init__(self, plan: Plan, hosts: Hosts, store: Store, ledger: Ledger) -> None:
        self._plan, self._hosts, self._store, self._ledger = plan, hosts, store, ledger
        # Every pair that a model is in reads the same answers.
        self.key = lru_cache(maxsize=2**16)(self._key)
        self.reply = lru_cache(maxsize=2**14)(self._reply)

    def _key(self, ask: Ask) -> str:
        return keys.answer(self._plan.models[ask.label].identity, self._request(ask))

    def _reply(self, key: str) -> Reply:
        return _reply(self._store.get("answer", key))

    async def ensure(self, asks: Iterable[Ask]) -> None:
        missing: dict[str, dict[str, list[Ask]]] = defaultdict(lambda: defaultdict(list))
        for ask in asks:
            key = self.key(ask)
            if record := self._store.get("answer", key):
                self._ledger.reused(ask.label, key, record)
                self._ledger.answer(ask, key, _reply(record))
            else:
                missing[self._plan.models[ask.label].identity][key].append(ask)
        # Models that are loaded go first, so that none is loaded twice in a round.
        models = [self._plan.deployed[identity] for identity in missing]
        models.sort(key=lambda model: not self._hosts.is_loaded(model))
        await all_of(self._generate(model, missing[model.identity]) for model in models)

    async def _generate(self, model: Model, asks: dict[str, list[Ask]]) -> None:
        async def send(app: str, keys: Sequence[str]) -> None:
            requests = [self._request(asks[key][0]) for key in keys]
            outcomes: list[Outcome] = await retried(
                model.label, lambda: handle_of(app).generate.remote(requests, self._hosts.meter)
            )
            made = {k: o for k, o in zip(keys, outcomes, strict=True) if isinstance(o, Reply)}
            self._store.put("answer", {k: self._record(asks[k][0], made[k]) for k in made})
            for key, reply in made.items():
                self._ledger.made(asks[key][0].label, key, vars(reply))
                for ask in asks[key]:
                    self._ledger.answer(ask, key, reply)
            for outcome in outcomes:
                if isinstance(outcome, RaydistError):
                    raise outcome

        await self._hosts.run(model, "answering", list(asks), send)

    def _request(self, ask: Ask) -> Request:
        plan = self._plan
        seed = keys.answer_seed(plan.seed, plan.streams[ask.label], ask.question, ask.sample)
        sampling, system = (
            JUDGING if ask.choices else plan.sampling,
            plan.models[ask.label].spec.system,
        )
        traced = bool(plan.distance and plan.distance.by_token)
        return Request(ask.question, seed, sampling, system, None, ask.choices, traced, ask.follow)

    def _record(self, ask: Ask, reply: Reply) -> dict[str, Any]:
        model = self._plan.models[ask.label]
        origin = {"model": model.identity, "label": ask.label, "question": ask.question}
        return origin | {"sample": ask.sample} | asdict(reply)


def _reply(record: dict[str, Any]) -> Reply:
    return Reply(**{f.name: record[f.name] for f in fields(Reply) if f.name in record})
