"""Written questions: from the store if they are there, and otherwise from the writer."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace

from raydist.dialogue import Question
from raydist.lab.tally import RunningTally
from raydist.lab.workers import Workers
from raydist.plan import keys
from raydist.questions.cleaning import TOPIC_ADDED, Draft
from raydist.questions.writer import Writer
from raydist.store.scribe import Scribe

_ATTEMPTS = 3

Early = Callable[[Question, Question], None]
"""Called with an unwritten question, and with a copy that has the text of its first draft."""


class Writing:
    """Gives unwritten questions their text. No two of one writer's questions are the same.

    Which of two equal drafts stands is settled in the order of the calls, attempts and questions,
    and never by which came first. An API's drafts need not wait for that to be answered: whichever
    of the two stands, their words are those of a question. Only where they are spelt otherwise is
    an answer wasted.
    """

    def __init__(
        self, writer: Writer, store: Scribe, tally: RunningTally, workers: Workers
    ) -> None:
        self._writer, self._store, self._tally, self._workers = writer, store, tally, workers
        self.written: dict[Question, Question | None] = {}
        """Each question with its id and its text, or None where no attempt gave a usable one."""
        stored = (record for _, record in store.items("question"))
        self._taken = {r["fingerprint"] for r in stored if r["series"] == writer.series}
        self._heard, self._in_order = set[str](), asyncio.Lock()
        self._first_drafts, self._is_unsettled = set[str](), False

    async def ensure(self, questions: Iterable[Question], early: Early) -> None:
        """Put the questions in `written`, and call `early` as soon as an API has drafted each."""
        wanted = {q: self._writer.key(q) for q in questions if q not in self.written}
        stored = self._store.find("question", wanted.values())
        unwritten = (
            [] if self._writer.model.checkpoint else [q for q in wanted if wanted[q] not in stored]
        )
        await asyncio.gather(
            self._settle(wanted), *(self._draft_alone(q, early) for q in unwritten)
        )

    async def _draft_alone(self, question: Question, early: Early) -> None:
        """Draft one question until it has a text, with no wait for the others."""
        for attempt in range(_ATTEMPTS):
            (draft,) = await self._draft([question], attempt)
            if draft.text:
                is_new = not (draft.fingerprint in self._taken or draft.fingerprint in self._heard)
                if is_new and TOPIC_ADDED not in draft.faults:  # Or equal drafts' texts differ.
                    self._heard.add(draft.fingerprint)
                    early(question, replace(question, text=draft.text))
                return

    async def _settle(self, wanted: dict[Question, str]) -> None:
        """Give each question its final text and its id, after those of all earlier calls."""
        async with self._in_order:
            if self._is_unsettled:  # An earlier call has failed, and would have had first choice.
                await asyncio.Future()
            self._is_unsettled = True
            wanted = {q: key for q, key in wanted.items() if q not in self.written}
            records = self._store.find("question", wanted.values())
            missing = [question for question, key in wanted.items() if key not in records]
            for question, drafts in (await self._write(missing)).items():
                records[wanted[question]] = {
                    "series": self._writer.series,
                    **{name: getattr(question, name) for name in ("topics", "purpose", "number")},
                    "text": drafts[-1].text,
                    "fingerprint": drafts[-1].fingerprint,
                    "attempts": len(drafts),
                    "faults": [fault for draft in drafts for fault in draft.faults],
                }
            # In one commit, so that no kill can change which of two duplicates stands.
            self._store.put("question", {wanted[q]: records[wanted[q]] for q in missing})
            self._is_unsettled = False
        for question, key in wanted.items():
            text, attempts = records[key]["text"], range(records[key]["attempts"])
            id = f"q{self._tally.writing['written'] + 1}"
            self.written[question] = replace(question, id=id, text=text) if text else None
            self._tally.writing.update([*records[key]["faults"], "written" if text else "lost"])
            self._first_drafts.add(keys.draft(key, 0))
            self._count(self._store.find("draft", (keys.draft(key, n) for n in attempts)))

    async def _write(self, questions: Sequence[Question]) -> dict[Question, list[Draft]]:
        """Each question's drafts, up to the first that is usable."""
        drafts: dict[Question, list[Draft]] = {question: [] for question in questions}
        for attempt in range(_ATTEMPTS):
            found = await self._draft(questions, attempt)
            for question, draft in zip(questions, found, strict=True):
                if draft.text and draft.fingerprint in self._taken:
                    draft = Draft(None, ["duplicate"])
                self._taken.add(draft.fingerprint)
                drafts[question].append(draft)
            questions = [question for question in questions if drafts[question][-1].text is None]
        return drafts

    async def _draft(self, questions: Sequence[Question], attempt: int) -> list[Draft]:
        wanted = {keys.draft(self._writer.key(q), attempt): q for q in questions}
        self._first_drafts.update(() if attempt else wanted)
        stored = self._store.find("draft", wanted)
        if missing := {key: question for key, question in wanted.items() if key not in stored}:
            self._workers.draft(missing, attempt, self._keep)
            await self._workers.finished(missing)
        return [Draft(**self._store.get("draft", key)) for key in wanted]

    def _keep(self, drafts: dict[str, Draft]) -> None:
        self._store.put("draft", records := {key: asdict(each) for key, each in drafts.items()})
        self._count(records, made=True)

    def _count(self, records: dict[str, dict[str, object]], *, made: bool = False) -> None:
        for key, record in records.items():
            is_new = self._tally.generation(self._writer.model.label, key, record, made=made)
            self._tally.done += is_new and key in self._first_drafts
