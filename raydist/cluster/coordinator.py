"""The actor that owns a run's store, and has questions written, answered and scored."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from raydist.cluster.answering import AnswerSupply
from raydist.cluster.hosts import Hosts
from raydist.cluster.ledger import Ledger
from raydist.cluster.metrics import Metrics
from raydist.cluster.placement import Capacity
from raydist.cluster.plan import Plan
from raydist.cluster.progress import Status
from raydist.cluster.scoring import DistanceSupply
from raydist.cluster.work import Ask, Job
from raydist.cluster.writing import GivenQuestions, QuestionSupply
from raydist.distances.estimators import Measurement
from raydist.models.engine import Allowance, Reply
from raydist.questions.slot import Slot
from raydist.results import Tally
from raydist.store import Store
from raydist.store.transcript import keep_transcript

_JOBS_AT_ONCE = 64


class Coordinator:
    """It runs on the driver's node, and is the store's only writer while it lives."""

    async def open(self, plan: Plan, path: Path, capacity: Capacity) -> None:
        """Not a constructor, whose errors Ray would report as the actor's death."""
        self._store = store = Store(path)
        self._metrics = Metrics(plan.name)
        self._ledger = ledger = Ledger(plan.models, self._metrics)
        self._hosts = hosts = Hosts(plan, capacity)
        self._answers = AnswerSupply(plan, hosts, store, ledger)
        self._round: dict[Job, asyncio.Task[list[Measurement]]] = {}
        self._scoring = asyncio.Semaphore(_JOBS_AT_ONCE)
        store.put("model", {id: model.info.model_dump() for id, model in plan.deployed.items()})
        self._plan, self._allowance = plan, Allowance(plan.max_calls)
        self._questions = (
            QuestionSupply(plan, capacity, hosts, store, ledger)
            if plan.writer
            else GivenQuestions(plan)
        )
        if plan.distance:
            self._distances = DistanceSupply(plan, capacity, hosts, store, self._answers)
        await hosts.preload()

    async def begin(self, jobs: Sequence[Job]) -> None:
        """Start on a round, whose jobs are then each passed to `measure`.

        All of its questions are written first, in order, and then each model answers all of its
        share. So nothing depends on which job comes first, and models can be loaded in turn.
        """
        supplied = asyncio.create_task(self.supply(jobs))
        self._round = {job: asyncio.create_task(self._measure(job, supplied)) for job in jobs}

    async def supply(self, jobs: Sequence[Job]) -> None:
        shares = dict.fromkeys(
            (label, job.slots, job.scoring.draws) for job in jobs for label in job.pair
        )
        await self._questions.ensure(slot for _, slots, _ in shares for slot in slots)
        asks = dict.fromkeys(
            Ask(label, question, sample, slot.topics)
            for label, slots, draws in shares
            for slot in slots
            if (question := self._questions.texts[slot])
            for sample in range(draws)
        )
        await self._answers.ensure(asks)
        await self._distances.prepare(
            (job.pair, question, sample)
            for job in jobs
            for slot in job.slots
            if (question := self._questions.texts[slot])
            for sample in range(job.scoring.samples)
        )

    async def measure(self, job: Job) -> list[Measurement]:
        return await asyncio.shield(self._round[job])

    async def _measure(self, job: Job, supplied: asyncio.Task[None]) -> list[Measurement]:
        await supplied
        texts = [self._questions.texts[slot] for slot in job.slots]
        async with self._scoring:
            asked = list(filter(None, texts))
            found = iter(await self._distances.measure(job.pair, asked, job.scoring))
        return [next(found) if text else Measurement(None) for text in texts]

    async def write(self, slots: Sequence[Slot]) -> list[str | None]:
        await self._questions.ensure(slots)
        return [self._questions.texts[slot] for slot in slots]

    async def answer(self, asks: Sequence[Ask]) -> list[Reply]:
        await self._answers.ensure(asks)
        return [self._answers.reply(self._answers.key(ask)) for ask in asks]

    async def transcript(self, labels: Sequence[str], slot: Slot) -> tuple[str, dict[str, str]]:
        """A measured question, and each model's first answer."""
        if not (question := self._questions.texts[slot]):
            return "", {}
        keys = {label: self._answers.key(Ask(label, question, 0)) for label in labels}
        return question, {label: self._answers.reply(key).text for label, key in keys.items()}

    async def keep(self, key: str) -> None:
        """Store the study's transcript."""
        asked = self._ledger.answers
        entries = [
            entry._replace(
                answers={
                    label: [keys[sample] for sample in sorted(keys)]
                    for label in self._plan.models
                    if (keys := asked[entry.text].get(label))
                }
            )
            for entry in self._questions.entries()
        ]
        measured = self._distances.measured if self._plan.distance else None
        keep_transcript(self._store, key, self._plan.topics, entries, measured)

    async def permit(self, calls: int) -> int:
        return await self._allowance.permit(calls)

    async def recall(self, key: str) -> Any:
        return self._store.get("round", key)

    async def remember(self, values: Mapping[str, Any]) -> None:
        self._store.put("round", values)

    async def status(self, total: int) -> Status:
        self._metrics.progress(min(1, self._ledger.done / total) if total else 0)
        activity = ", ".join(self._hosts.activity.values())
        return Status(self._ledger.done, self._ledger.paid, activity)

    async def tally(self) -> Tally:
        return self._ledger.tally()
