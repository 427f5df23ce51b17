"""The actor that owns a run's store, and has questions written, answered and scored."""

import asyncio
from collections.abc import Sequence
from typing import Any

from raydist.cluster.answering import AnswerSupply, Ask
from raydist.cluster.hosts import Hosts
from raydist.cluster.ledger import Ledger
from raydist.cluster.placement import Capacity
from raydist.cluster.plan import Plan
from raydist.cluster.scoring import DistanceSupply
from raydist.cluster.work import Job, Status
from raydist.cluster.writing import QuestionSupply
from raydist.distances.estimators import Measurement
from raydist.questions.slot import Slot
from raydist.results import Tally
from raydist.store import Store


class Coordinator:
    """It runs on the driver's node, and is the store's only writer while it lives."""

    async def open(self, plan: Plan, capacity: Capacity) -> None:
        """Not a constructor, whose errors Ray would report as the actor's death."""
        self._store = store = Store(plan.store)
        self._ledger = ledger = Ledger(plan.models)
        self._hosts = hosts = Hosts(plan, capacity)
        self._questions = QuestionSupply(plan, capacity, hosts, store, ledger)
        self._answers = AnswerSupply(plan, hosts, store, ledger)
        self._distances = DistanceSupply(plan, capacity, hosts, store, self._answers)
        self._supplied: asyncio.Task[None] | None = None
        store.put("model", {id: model.info.model_dump() for id, model in plan.deployed.items()})
        self._questions.pool.start()
        self._distances.pool.start()
        await hosts.preload()

    async def begin(self, jobs: Sequence[Job]) -> None:
        """Start on a round, whose jobs are then each passed to `measure`.

        All of its questions are written first, in order, and then each model answers all of its
        share. So nothing depends on which job comes first, and models can be loaded in turn.
        """
        self._supplied = asyncio.create_task(self._supply(jobs))

    async def _supply(self, jobs: Sequence[Job]) -> None:
        await self._questions.ensure(slot for job in jobs for slot in job.slots)
        asks = dict.fromkeys(
            Ask(label, question, sample, slot.topics)
            for job in jobs
            for slot in job.slots
            if (question := self._questions.texts[slot])
            for label in job.pair
            for sample in range(job.scoring.draws)
        )
        await self._answers.ensure(asks)

    async def measure(self, job: Job) -> list[Measurement]:
        assert self._supplied
        await asyncio.shield(self._supplied)
        texts = [self._questions.texts[slot] for slot in job.slots]
        found = iter(
            await self._distances.measure(job.pair, list(filter(None, texts)), job.scoring)
        )
        return [next(found) if text else Measurement(None) for text in texts]

    async def transcript(self, labels: Sequence[str], slot: Slot) -> tuple[str, dict[str, str]]:
        """A measured question, and each model's first answer."""
        question = self._questions.texts[slot] or ""
        keys = {label: self._answers.key(Ask(label, question, 0)) for label in labels}
        return question, {label: self._answers.reply(key).text for label, key in keys.items()}

    async def recall(self, key: str) -> Any:
        return self._store.get("round", key)

    async def remember(self, key: str, value: Any) -> None:
        self._store.put("round", {key: value})

    async def status(self) -> Status:
        activity = ", ".join(self._hosts.activity.values())
        return Status(self._ledger.done, self._ledger.made, activity)

    async def tally(self) -> Tally:
        return self._ledger.tally()
