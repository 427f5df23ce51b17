"""Bringing the runs of earlier releases to today's format. No other module knows their forms.

Format 1 has two forms. Release d4fb5eb kept no checksums and no dates, and had a record for each
distance. Release c93081e added to such a store without converting it, so one store may hold both.
Each step below therefore goes by a record's own form, and leaves a record of format 2 as it is.

A conversion is one SQLite transaction, and deletes no record. If it is killed, the store is as it
was. A bucket's segments are never rewritten: its store is converted after each download.
"""

import json
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from raydist.dialogue import OPTIONS, REJECTED, Question
from raydist.store.records import (
    EDIT_TRIGGER,
    FORMAT,
    OWN_LIMIT,
    TEMPLATE_DAY,
    WRITTEN_LIMIT,
    Kind,
    Store,
    checksum_of,
)
from raydist.store.sheets import sheet_of

RETIRED_KINDS = ("distance",)
"""The kinds of record that only an earlier format has."""

_TRAITS = (
    "length declines unanswered cut_off repeats language code_block list heading bold table math "
    "json tool_calls"
).split()
"""The traits that can be read off the answers of format 1, which kept no choices to mark by."""
_DEFAULTS = {"baseline": 200, "max_tokens": 256}


def upgrade(path: Path) -> None:
    """Convert a store in its place, if it has an earlier format. Its folder must be claimed."""
    written = last_written(path)
    with closing(_Converter(path)) as store:
        if store.is_old():
            store.convert(written)


def was_asked_amiss(record: Mapping[str, Any], question: Question) -> bool:
    """Whether an API's stored outcome is that of another request than its question makes.

    Format 1 asked again without any tools or format that an endpoint refused. It also kept, with
    no reason, the rejections of tools and of earlier calls that lacked what their provider needs.
    """
    if set(record.get("not_taken", ())) & set(OPTIONS):
        return True
    if record["unanswered"] != REJECTED or "complaint" in record:
        return False
    return bool(question.options) or any(turn.role == "tool" for turn in question.messages)


def was_begun_trusting_temperature(store: Store) -> bool:
    """Whether its first answer is from a release that took temperature 0 for no sampling noise."""
    with closing(store.items("answer")) as answers:
        return any("complaint" not in record for _, record in islice(answers, 1))


def upgrade_records(path: Path, written: date) -> None:
    """Convert any earlier records in a store that was rebuilt from a bucket or a damaged file.

    `written` is the last day on which those may have been made.
    """
    with closing(_Converter(path)) as store:
        store.convert(written)


@contextmanager
def readable(path: Path) -> Iterator[Path]:
    """The store itself, or else a converted copy of it. Reading a run never changes its store."""
    with ExitStack() as stack:
        with closing(_Converter(path)) as store:
            if store.is_old():
                scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="raydist-store-"))
                store.copy_to(copy := Path(scratch, path.name))
                upgrade_records(copy, last_written(path))
                path = copy
        yield path


def last_written(path: Path) -> date:
    return date.fromtimestamp(path.stat().st_mtime)


def default_folder(options: Mapping[str, Any], named: Callable[[Mapping[str, Any]], Path]) -> Path:
    """The folder that is `named` after these options, unless an earlier release gave it another.

    Format 1 left its own defaults out of the name, and put a model's `engine_args` in quotes.
    """
    earlier = {
        name: _quoted(v) for name, v in options.items() if (name, v) not in _DEFAULTS.items()
    }
    today, before = named(options), named(earlier)
    return before if before.is_dir() and not today.is_dir() else today


def _quoted(option: Any) -> Any:
    """An option's value, with the `engine_args` of any model in it as format 1 spelt them."""
    if isinstance(option, list):
        return [_quoted(each) for each in option]
    if not (isinstance(option, str) and option.startswith("vllm:") and ",engine_args={" in option):
        return option
    head, key, rest = option.rpartition(",engine_args=")
    with suppress(ValueError):
        _, end = json.JSONDecoder().raw_decode(rest)
        if '"' in rest[:end]:
            escaped = re.sub(r'(["\\])', r"\\\1", rest[:end])
            return f'{head}{key}"{escaped}"{rest[end:]}'
    return option


class _Converter(Store):
    """A store whose records may be rewritten."""

    def is_old(self) -> bool:
        with self._explained():
            return bool(self._db.execute("PRAGMA user_version").fetchone()[0] < FORMAT)

    def copy_to(self, path: Path) -> None:
        with self._explained(), closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    def convert(self, written: date) -> None:
        """Raises `DamagedError`, and changes nothing, if a record can't be trusted."""
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if "checksum" not in (row[1] for row in self._db.execute("PRAGMA table_info(records)")):
                self._db.execute("ALTER TABLE records ADD COLUMN checksum INTEGER")
                self._db.execute(EDIT_TRIGGER)
            self.verify()
            self._date_answers(self.get("round", "undated") or written.isoformat())
            self._mark_models()
            self._make_sheets()
            self._make_cases()
            self._db.create_function("checksum_of", 3, checksum_of, deterministic=True)
            self._db.execute(
                "UPDATE records SET checksum = checksum_of(kind, key, value) WHERE checksum IS NULL"
            )
            self._db.execute(f"PRAGMA user_version = {FORMAT}")

    def _date_answers(self, last_day: str) -> None:
        """Give each answer that has no date the last day from which it can be."""
        for key, answer in [each for each in self.items("answer") if "day" not in each[1]]:
            self._rewrite("answer", key, answer | {"day": f"{last_day} or earlier"})

    def _mark_models(self) -> None:
        """Note that a model which has answered needs no first question, and how it was asked."""
        first_days: dict[str, str] = {}
        for _, answer in self.items("answer"):
            first_days.setdefault(answer.get("model"), answer["day"][:10])
        has_drafts = self._db.execute("SELECT 1 FROM records WHERE kind = 'draft'").fetchone()
        limits = OWN_LIMIT, WRITTEN_LIMIT
        has_limit = any(self.get("round", key) for key in limits)
        for identity, model in [*self.items("model")]:
            for key in limits if identity in first_days and not has_limit else ():
                self._add("round", key, _DEFAULTS["max_tokens"])
            if identity in first_days or has_drafts:
                self._add("round", f"probe-{model.get('identity')}-0", True)
            if identity in first_days and model.get("revision"):
                self._add("round", TEMPLATE_DAY, first_days[identity])

    def _make_sheets(self) -> None:
        """Turn each record of one distance into a sheet, where its transcript will find it.

        A resumed study can't look such a sheet up by its key. It measures those answers again,
        which calls no model.
        """
        query = "SELECT id, value FROM records WHERE kind = 'distance'"
        for id, value in self._db.execute(query).fetchall():
            with suppress(KeyError, ValueError):  # One that is damaged stays where none reads it.
                record = json.loads(value)
                a, b = map(tuple, record["answers"])
                sheet = sheet_of(record["measure"], {(a, b): [record["distance"]]})
                update = "UPDATE records SET kind = 'sheet', value = ? WHERE id = ?"
                self._db.execute(update, (json.dumps(sheet), id))

    def _make_cases(self) -> None:
        """Turn each transcript's questions and answers into cases and episodes, under its key.

        One that is damaged is left as it is. Opening it then says to run the study again, for free.
        """
        query = "SELECT key FROM records WHERE kind = 'transcript' AND key NOT LIKE '%-%'"
        for (key,) in self._db.execute(query).fetchall():
            with suppress(KeyError, TypeError, ValueError):
                head = self.get("transcript", key)
                rows = [self.get("transcript", f"{key}-{n}") for n in range(head["questions"])]
                new = {f"{key}-{n}": _case_record(row) for n, row in enumerate(rows)}
                new[key] = _head_record(head, rows)
                for name, record in new.items():
                    self._rewrite("transcript", name, record)

    def _rewrite(self, kind: Kind, key: str, value: object) -> None:
        query = "UPDATE records SET value = ? WHERE kind = ? AND key = ?"
        self._db.execute(query, (json.dumps(value), kind, key))

    def _add(self, kind: Kind, key: str, value: object) -> None:
        query = "INSERT OR IGNORE INTO records (kind, key, value) VALUES (?, ?, ?)"
        self._db.execute(query, (kind, key, json.dumps(value)))


def _head_record(head: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The head of a transcript. `cut_off` is no trait where a file may not have recorded it."""
    answers = (each for row in rows for samples in row["answers"].values() for each in samples)
    saved_ends = {answer[2] for answer in answers if not isinstance(answer, str)}
    traits = [name for name in _TRAITS if name != "cut_off" or saved_ends != {False}]
    kept = {"topics": head["topics"], "measure": head["measure"]}
    return kept | {"cases": len(rows), "traits": [(name, None) for name in traits]}


def _case_record(row: Mapping[str, Any]) -> dict[str, Any]:
    def step(answer: Any) -> object:
        fields = ("text", "unanswered", "cut_off", "calls")
        return answer if isinstance(answer, str) else dict(zip(fields, answer, strict=False))

    names = ["id", "text", "topics", "purpose", "gold"]
    if "history" in row:
        names += ["history", "extra", "after", "options"]
    return {
        "question": {name: row[name] for name in names},
        "episodes": {
            label: [{"steps": [step(answer)]} for answer in samples]
            for label, samples in row["answers"].items()
        },
        "distances": row["distances"],
    }
