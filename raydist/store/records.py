"""The store: immutable JSON records, each under a kind and a content key, in one SQLite file.

Its one table is `records(id, kind, key, value, checksum)`, and `PRAGMA user_version` is its format.
`raydist.plan.keys` has the recipes of the keys. The kinds are:

- `model`: a model's identity, such as its hub commit and dtype, or its endpoint and name.
- `question`, `draft`: a written question, and each of the writer's attempts at it.
- `answer`: one model's reply to one request. A judge's and an explainer's are answers too.
- `sheet`: any number of pairs' distances on one question, by their answers' keys.
- `round`: what a resumed run must decide alike, such as a search's proposals, the tree of
  `--topics auto`, the start and end of each `--fresh`, and the default token limit.
- `transcript`: a finished study's evidence, which `report` and `export` read.
- `file`: a digest of each file that `write` or `export` made, by which an edited one is told.
- `result`: a finished study's result, by its settings and raydist's revision.
"""

import json
import sqlite3
import threading
import zlib
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice, starmap
from pathlib import Path
from typing import Any, Literal

from raydist.errors import InputError, RunError

FORMAT = 2
_APPLICATION_ID = 0x52445354  # "RDST"
_ROWS_AT_ONCE = 300

TEMPLATE_DAY = "template-day"
"""The key of the day that a run's chat templates take for today."""
OWN_LIMIT, WRITTEN_LIMIT = "token-limit-own", "token-limit-written"
"""The keys of the default token limit with which a run began, on each kind of question."""

Kind = Literal[
    "model",
    "draft",
    "question",
    "answer",
    "sheet",
    "round",
    "result",
    "transcript",
    "file",
]
_NEEDED = {
    b"answer": {"text", "unanswered", "prompt_tokens", "tokens"},
    b"draft": {"text", "faults", "fingerprint", "raw", "prompt_tokens", "tokens"},
    b"question": {"series", "text", "fingerprint", "attempts", "faults"},
}
EDIT_TRIGGER = """CREATE TRIGGER edited AFTER UPDATE OF kind, key, value ON records
    BEGIN UPDATE records SET checksum = NULL WHERE id = new.id; END"""
"""A record that its owner edits with SQL is not damaged, and so loses its checksum."""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_GARBLED = ("Could not decode", "no such", "unsupported file format")


class DamagedError(InputError):
    def __init__(self, path: Path, sign: object) -> None:
        super().__init__(
            f"{path} can't be read whole ({sign}). Run the study's command again: it keeps all "
            "that is there, and asks only for the rest."
        )


def checksum_of(kind: str, key: str, value: str) -> int:
    return zlib.crc32(f"{kind}{key}{value}".encode())


def is_intact(kind: bytes, key: bytes, value: bytes, checksum: int | None) -> bool:
    """Whether a record matches its checksum. One that has none must have the form of its kind."""
    if checksum is not None:
        return checksum == zlib.crc32(kind + key + value)
    try:
        found = json.loads(value.decode())
    except ValueError:
        return False
    fields = set(found if isinstance(found, dict) else ())
    return key.isascii() and _NEEDED.get(kind, set()) <= fields


def check_format(version: int, where: str, newest: int = FORMAT) -> None:
    """Raise if something was written by a later raydist, in a format that this one can't read."""
    if version > newest:
        raise InputError(
            f"{where} has format {version}, and this raydist reads up to {newest}. Upgrade raydist."
        )


class Store:
    """The first value put under a key stays for good, so that a resumed run sees the same past."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        try:
            self._db = sqlite3.connect(path, timeout=30, check_same_thread=False)
            self._open()
        except (sqlite3.Error, UnicodeError) as error:
            if _is_damage(error):
                self._db.close()
                raise DamagedError(path, error) from None
            raise InputError(
                f"Can't open {path} as a raydist store ({error}). Choose another --out."
            ) from None

    def _open(self) -> None:
        (owner,) = self._db.execute("PRAGMA application_id").fetchone()
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if not owner and not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
            self._db.executescript(
                f"""BEGIN;
                CREATE TABLE records (
                    id INTEGER PRIMARY KEY,
                    kind TEXT NOT NULL,
                    key TEXT NOT NULL,
                    value TEXT NOT NULL,
                    checksum INTEGER,
                    UNIQUE (kind, key)
                );
                {EDIT_TRIGGER};
                PRAGMA application_id = {_APPLICATION_ID};
                PRAGMA user_version = {FORMAT};
                COMMIT;"""
            )
        elif owner != _APPLICATION_ID:
            if (owner ^ _APPLICATION_ID).to_bytes(4, signed=True).count(0) == 3:
                self._db.close()
                raise DamagedError(self.path, "a byte of its header has changed")
            raise sqlite3.DatabaseError("another program wrote it")
        check_format(version, str(self.path))

    def verify(self) -> None:
        """Raise if a page, the index or a record is damaged. It reads the whole file."""
        with self._explained():
            if (said := self._db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise DamagedError(self.path, said)
            columns = ", ".join(f"CAST({name} AS BLOB)" for name in ("kind", "key", "value"))
            rows = self._db.execute(f"SELECT {columns}, checksum FROM records")
            if not all(starmap(is_intact, rows)):
                raise DamagedError(self.path, "a record has changed")

    def get(self, kind: Kind, key: str) -> Any:
        """The value under `key`, or None."""
        with self._explained():
            query = "SELECT value FROM records WHERE kind = ? AND key = ?"
            row = self._db.execute(query, (kind, key)).fetchone()
            return json.loads(row[0]) if row else None

    def items(self, kind: Kind) -> Generator[tuple[str, Any], None, None]:
        """Every record of a kind, oldest first."""
        with self._explained():
            query = "SELECT key, value FROM records WHERE kind = ? ORDER BY id"
            for key, value in self._db.execute(query, (kind,)):
                yield key, json.loads(value)

    def last_answers(self) -> list[Any]:
        """For each study that finished, the newest answer that the store had by then."""
        query = """SELECT value FROM records WHERE id IN (
            SELECT (SELECT id FROM records WHERE +kind = 'answer' AND id < head.id ORDER BY id DESC)
            FROM records AS head WHERE kind = 'transcript' AND key NOT LIKE '%-%'
        ) ORDER BY id"""
        with self._explained():
            return [json.loads(value) for (value,) in self._db.execute(query).fetchall()]

    def put(self, kind: Kind, values: Mapping[str, Any]) -> None:
        """Commit all of `values` or none."""
        self.restore([(kind, key, json.dumps(value)) for key, value in values.items()])

    @property
    def size(self) -> int:
        """The number of records. None is ever deleted, so their ids run from 1 to this."""
        with self._explained():
            return int(self._db.execute("SELECT max(id) FROM records").fetchone()[0] or 0)

    @property
    def has_generations(self) -> bool:
        """Whether any model's answer or draft is stored."""
        with self._explained():
            query = "SELECT 1 FROM records WHERE kind IN ('answer', 'draft') LIMIT 1"
            return bool(self._db.execute(query).fetchone())

    def since(self, size: int, most: int) -> list[tuple[str, str, str]]:
        """Records after the first `size`, as `restore` takes them."""
        with self._explained():
            query = "SELECT kind, key, value FROM records WHERE id > ? ORDER BY id LIMIT ?"
            return self._db.execute(query, (size, most)).fetchall()

    def restore(self, rows: Iterable[Sequence[str]]) -> None:
        """Many rows go in one statement, since after each the thread must wait for the GIL."""
        with self._explained(), self._db:
            rest = iter(rows)
            while some := [*islice(rest, _ROWS_AT_ONCE)]:
                values = ", ".join(["(?, ?, ?, ?)"] * len(some))
                self._db.execute(
                    f"INSERT OR IGNORE INTO records (kind, key, value, checksum) VALUES {values}",
                    [cell for row in some for cell in (*row, checksum_of(*row))],
                )

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, json.JSONDecodeError, UnicodeDecodeError) as error:
            if _is_damage(error):
                raise DamagedError(self.path, error) from None
            raise RunError(f"Can't use {self.path} ({error}). Check the disk.") from None


def _is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_garbled = isinstance(error, ValueError) or str(error).startswith(_GARBLED)
    return code in _DAMAGE or is_garbled
