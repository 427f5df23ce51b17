"""Written questions: from the store if they are there, and otherwise from the writer."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

from raydist import keys
from raydist.dialogue import Question
from raydist.questions.cleaning import Draft
from raydist.questions.writer import Writer
from raydist.run.tally import RunningTally
from raydist.run.workers import Workers
from raydist.store import Store

_ATTEMPTS = 3


class Writing:
    """Gives unwritten questions their text. No two of one writer's questions are the same."""

    def __init__(self, writer: Writer, store: Store, tally: RunningTally, workers: Workers) -> None:
        self._writer, self._store, self._tally, self._workers = writer, store, tally, workers
        self.written: dict[Question, Question | None] = {}
        """Each question with its text, or None where no attempt gave a usable one."""
        stored = (record for _, record in store.items("question"))
        self._taken = {r["fingerprint"] for r in stored if r["series"] == writer.series}

    def ensure(self, questions: Iterable[Question]) -> None:
        wanted = {q: self._writer.key(q) for q in questions if q not in self.written}
        records = self._store.find("question", wanted.values())
        missing = [question for question, key in wanted.items() if key not in records]
        self._tally.done += len(wanted) - len(missing)
        for question, drafts in self._write(missing).items():
            records[wanted[question]] = {
                "series": self._writer.series,
                **{name: getattr(question, name) for name in ("topics", "purpose", "number")},
                "text": drafts[-1].text,
                "fingerprint": drafts[-1].fingerprint,
                "attempts": len(drafts),
                "faults": [fault for draft in drafts for fault in draft.faults],
            }
        # In one commit, so that which of two duplicates stands never depends on a kill's timing.
        self._store.put("question", {wanted[q]: records[wanted[q]] for q in missing})
        for question, key in wanted.items():
            record = records[key]
            text = record["text"]
            self.written[question] = replace(question, text=text) if text else None
            self._tally.writing.update([*record["faults"], "written" if text else "lost"])
            attempts = (keys.draft(key, attempt) for attempt in range(record["attempts"]))
            for draft_key, draft in self._store.find("draft", attempts).items():
                self._tally.generation(self._writer.model.label, draft_key, draft, made=False)

    def _write(self, questions: Sequence[Question]) -> dict[Question, list[Draft]]:
        """Each question's drafts, up to the first that is usable."""
        drafts: dict[Question, list[Draft]] = {question: [] for question in questions}
        for attempt in range(_ATTEMPTS):
            for question, draft in zip(questions, self._draft(questions, attempt), strict=True):
                if draft.text and draft.fingerprint in self._taken:
                    draft = Draft(None, ["duplicate"])
                self._taken.add(draft.fingerprint)
                drafts[question].append(draft)
            questions = [question for question in questions if drafts[question][-1].text is None]
        return drafts

    def _draft(self, questions: Sequence[Question], attempt: int) -> list[Draft]:
        wanted = {keys.draft(self._writer.key(q), attempt): q for q in questions}
        records = self._store.find("draft", wanted)
        self._tally.done += 0 if attempt else len(records)
        if missing := {key: question for key, question in wanted.items() if key not in records}:
            for batch in self._workers.draft(missing, attempt):
                made = {key: asdict(draft) for key, draft in batch.items()}
                self._store.put("draft", made)
                records |= made
                self._tally.done += 0 if attempt else len(made)
                for key, record in made.items():
                    self._tally.generation(self._writer.model.label, key, record, made=True)
        return [Draft(**records[key]) for key in wanted]
