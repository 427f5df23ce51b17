"""Supplying distances: from the store if they are there, and otherwise from the scorers."""

from collections.abc import Sequence
from dataclasses import astuple

import ray

from raydist.cluster.actors import ScorerActor
from raydist.cluster.answering import AnswerSupply
from raydist.cluster.calls import all_of, batches
from raydist.cluster.hosts import Hosts
from raydist.cluster.placement import Capacity
from raydist.cluster.plan import Plan
from raydist.cluster.pool import ActorPool
from raydist.cluster.work import Ask
from raydist.distances.estimators import Answers, Measurement, Scoring
from raydist.keys import digest
from raydist.store import Store

_BATCH = 64
_MOST_SCORERS = 32


class DistanceSupply:
    def __init__(
        self, plan: Plan, capacity: Capacity, hosts: Hosts, store: Store, answers: AnswerSupply
    ) -> None:
        assert plan.distance
        self._spec, self._store, self._answers = plan.distance, store, answers
        actor = ray.remote(ScorerActor)

        def spawn(name: str, extra: bool) -> object:
            # The first must always find room. The others are worth having only with a core each.
            cpus = 1 if extra and not capacity.one_machine else capacity.light_cpus
            return actor.options(name=name, num_cpus=cpus).remote(self._spec)

        most = min(capacity.cores if capacity.one_machine else 1 + hosts.spare_cores, _MOST_SCORERS)
        name = f"{plan.name}-scorer-{self._spec.name}"
        self.pool = ActorPool(name, spawn, most, at_once=2, patience=10)

    async def measure(
        self, pair: tuple[str, str], questions: Sequence[str], scoring: Scoring
    ) -> list[Measurement]:
        """The answers must be in the store."""
        keys, sources = [], {}
        for question in questions:
            answers = [
                [self._answers.key(Ask(label, question, n)) for n in range(scoring.draws)]
                for label in pair
            ]
            keys.append(digest(self._spec.identity, astuple(scoring), answers))
            sources[keys[-1]] = answers
        records = self._store.find("distance", sources)

        async def score(batch: Sequence[str]) -> None:
            texts = [[self._texts(side) for side in sources[key]] for key in batch]
            found = await self.pool.call(lambda actor: actor.score.remote(texts, scoring))
            made = {
                key: {"answers": sources[key], "estimator": scoring.estimator, **m._asdict()}
                for key, m in zip(batch, found, strict=True)
            }
            self._store.put("distance", made)
            records.update(made)

        missing = [key for key in sources if key not in records]
        await all_of(score(batch) for batch in batches(missing, _BATCH))
        return [Measurement(*(records[key][name] for name in Measurement._fields)) for key in keys]

    def _texts(self, keys: Sequence[str]) -> Answers:
        return [self._answers.reply(key).text or None for key in keys]
