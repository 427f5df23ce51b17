"""Supplying distances: from the store if they are there, and otherwise from the scorers."""

from collections.abc import Iterable, Sequence

import ray

from raydist.cluster.actors import ScorerActor
from raydist.cluster.answering import AnswerSupply
from raydist.cluster.calls import all_of, batches
from raydist.cluster.hosts import Hosts
from raydist.cluster.placement import Capacity
from raydist.cluster.plan import Plan
from raydist.cluster.pool import ActorPool
from raydist.cluster.work import Ask, Pair
from raydist.distances.estimators import Measurement, Scoring
from raydist.distances.token import Trace, measure_tokens
from raydist.keys import distance, measure
from raydist.models.engine import Reply
from raydist.store import Store

_BATCH = 64
_MOST_SCORERS = 32


class DistanceSupply:
    def __init__(
        self, plan: Plan, capacity: Capacity, hosts: Hosts, store: Store, answers: AnswerSupply
    ) -> None:
        assert plan.distance
        self._spec, self._store, self._answers = plan.distance, store, answers
        self._models = plan.models
        self.measured = ""
        """Tells this study's distances from others' on the same answers."""
        actor = ray.remote(ScorerActor)

        def spawn(name: str, extra: bool) -> object:
            # The first must always find room. The others are worth having only with a core each.
            cpus = 1 if extra and not capacity.one_machine else capacity.light_cpus
            return actor.options(name=name, num_cpus=cpus).remote(self._spec)

        most = min(capacity.cores if capacity.one_machine else 1 + hosts.spare_cores, _MOST_SCORERS)
        name = f"{plan.name}-scorer-{self._spec.name}"
        self._pool = ActorPool(name, spawn, most, at_once=2, patience=10)
        if not self._spec.by_token:
            self._pool.start()

    async def prepare(self, samples: Iterable[tuple[Pair, str, int]]) -> None:
        """For the token distance, have each model follow the other's answers to these questions."""
        if self._spec.by_token:
            asks = (ask for sample in samples for _, ask in self._traces(*sample) if ask.follow)
            await self._answers.ensure(dict.fromkeys(asks))

    async def measure(
        self, pair: Pair, questions: Sequence[str], scoring: Scoring
    ) -> list[Measurement]:
        """The answers must be in the store."""
        self.measured = measure(self._spec, scoring)
        keys, sources = [], {}
        for question in questions:
            answers = [
                [self._answers.key(Ask(label, question, n)) for n in range(scoring.draws)]
                for label in pair
            ]
            keys.append(distance(self._spec, scoring, answers))
            sources[keys[-1]] = question, answers
        records = self._store.find("distance", sources)

        async def score(batch: Sequence[str]) -> None:
            if self._spec.by_token:
                found = [self._by_token(pair, sources[key][0], scoring) for key in batch]
            else:
                texts = [
                    [
                        [self._answers.reply(a).text or None for a in side]
                        for side in sources[key][1]
                    ]
                    for key in batch
                ]
                found = await self._pool.call(lambda actor: actor.score.remote(texts, scoring))
            about = {"measure": self.measured, "estimator": scoring.estimator}
            made = {
                key: {"answers": sources[key][1], **about, **m._asdict()}
                for key, m in zip(batch, found, strict=True)
            }
            self._store.put("distance", made)
            records.update(made)

        missing = [key for key in sources if key not in records]
        await all_of(score(batch) for batch in batches(missing, _BATCH))
        return [Measurement(*(records[key][name] for name in Measurement._fields)) for key in keys]

    def _by_token(self, pair: Pair, question: str, scoring: Scoring) -> Measurement:
        samples = [
            [
                Trace(*(self._reply(ask).probabilities for ask in asks))
                for asks in self._traces(pair, question, sample)
            ]
            for sample in range(scoring.samples)
        ]
        a, b = (self._reply(Ask(label, question, 0)).text for label in pair)
        return measure_tokens(samples, identical=bool(a) and a == b)

    def _traces(self, pair: Pair, question: str, sample: int) -> list[tuple[Ask, Ask]]:
        """For each answer, the asks that give its tokens' chances under its model and the other."""
        a, b = (Ask(label, question, sample) for label in pair)
        if self._reply(a).unanswered or self._reply(b).unanswered:
            return []
        if len({self._models[label].info.identity for label in pair}) == 1:
            return [(a, a), (b, b)]
        first, second = (tuple(self._reply(ask).pieces) for ask in (a, b))
        if first == second:
            return [(a, b), (b, a)]
        return [(a, b._replace(follow=first)), (b, a._replace(follow=second))]

    def _reply(self, ask: Ask) -> Reply:
        return self._answers.reply(self._answers.key(ask))
