"""Supplying questions: from the store if they are there, and otherwise from the writers."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

import ray

from raydist.cluster.actors import WriterActor
from raydist.cluster.deployment import slug
from raydist.cluster.hosts import Hosts
from raydist.cluster.ledger import Ledger
from raydist.cluster.placement import Capacity
from raydist.cluster.plan import Plan
from raydist.cluster.pool import ActorPool
from raydist.errors import RaydistError
from raydist.questions.cleaning import Draft
from raydist.questions.slot import Slot
from raydist.store import Store
from raydist.store.transcript import Entry

_ATTEMPTS = 3


class GivenQuestions:
    def __init__(self, plan: Plan) -> None:
        self._given = plan.questions
        self.texts: dict[Slot, str | None] = {}

    async def ensure(self, slots: Iterable[Slot]) -> None:
        self.texts |= {slot: self._given[slot.number].text for slot in slots}

    def entries(self) -> Sequence[Entry]:
        return self._given


class QuestionSupply:
    def __init__(
        self, plan: Plan, capacity: Capacity, hosts: Hosts, store: Store, ledger: Ledger
    ) -> None:
        assert plan.writer
        self._writer, self._hosts, self._store, self._ledger = plan.writer, hosts, store, ledger
        self.texts: dict[Slot, str | None] = {}
        """None where no attempt gave a usable question."""
        self._taken = {
            record["fingerprint"]
            for _, record in store.items("question")
            if record["series"] == self._writer.series
        }
        actor = ray.remote(num_cpus=capacity.light_cpus)(WriterActor)
        self.pool = ActorPool(
            f"{plan.name}-writer-{slug(self._writer.model.label)}",
            lambda name, _: actor.options(name=name).remote(self._writer),
            most=self._writer.model.spec.replicas,
            at_once=self._writer.model.spec.batches,
            patience=2,
        )
        self.pool.start()

    async def ensure(self, slots: Iterable[Slot]) -> None:
        keys = {slot: self._writer.key(slot) for slot in slots if slot not in self.texts}
        records = self._store.find("question", keys.values())
        missing = [slot for slot, key in keys.items() if key not in records]
        self._ledger.done += len(keys) - len(missing)
        for slot, drafts in (await self._write(missing)).items():
            records[keys[slot]] = {
                "series": self._writer.series,
                **slot._asdict(),
                "text": drafts[-1].text,
                "fingerprint": drafts[-1].fingerprint,
                "attempts": len(drafts),
                "faults": [fault for draft in drafts for fault in draft.faults],
            }
        # In one commit, so that which of two duplicates stands never depends on a kill's timing.
        self._store.put("question", {keys[slot]: records[keys[slot]] for slot in missing})
        for slot, key in keys.items():
            record = records[key]
            self.texts[slot] = record["text"]
            self._ledger.writing.update(
                [*record["faults"], "written" if record["text"] else "lost"]
            )
            attempts = self._store.find("draft", (f"{key}-{n}" for n in range(record["attempts"])))
            for draft_key, draft in attempts.items():
                self._ledger.reused(self._writer.model.label, draft_key, draft)

    def entries(self) -> Sequence[Entry]:
        written = ((slot, text) for slot, text in self.texts.items() if text)
        return [Entry(f"q{n}", text, s.topics, s.purpose) for n, (s, text) in enumerate(written, 1)]

    async def _write(self, slots: Sequence[Slot]) -> dict[Slot, list[Draft]]:
        """Each slot's drafts, up to the first that is usable."""
        written: dict[Slot, list[Draft]] = {slot: [] for slot in slots}
        for attempt in range(_ATTEMPTS):
            for slot, draft in zip(slots, await self._drafts(slots, attempt), strict=True):
                if draft.text and draft.fingerprint in self._taken:
                    draft = Draft(None, ["duplicate"])
                self._taken.add(draft.fingerprint)
                written[slot].append(draft)
            slots = [slot for slot in slots if written[slot][-1].text is None]
        return written

    async def _drafts(self, slots: Sequence[Slot], attempt: int) -> list[Draft]:
        keys = {slot: f"{self._writer.key(slot)}-{attempt}" for slot in slots}
        stored = self._store.find("draft", keys.values())
        self._ledger.done += 0 if attempt else len(stored)

        async def send(app: str, batch: Sequence[Slot]) -> None:
            outcomes = await self.pool.call(
                lambda actor: actor.draft.remote(app, batch, attempt, self._hosts.meter)
            )
            made = {
                keys[slot]: asdict(outcome)
                for slot, outcome in zip(batch, outcomes, strict=True)
                if isinstance(outcome, Draft)
            }
            self._store.put("draft", made)
            stored.update(made)
            self._ledger.done += 0 if attempt else len(made)
            for key, draft in made.items():
                self._ledger.made(self._writer.model.label, key, draft)
            for outcome in outcomes:
                if isinstance(outcome, RaydistError):
                    raise outcome

        missing = [slot for slot in slots if keys[slot] not in stored]
        await self._hosts.run(self._writer.model, "writing", missing, send)
        return [Draft(**stored[keys[slot]]) for slot in slots]
