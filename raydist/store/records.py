"""The store: immutable JSON records, each under a kind and a content key, in one SQLite file."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from raydist.batching import batches
from raydist.errors import InputError, RunError

FORMAT = 1
_APPLICATION_ID = 0x52445354  # "RDST"
_ROWS_AT_ONCE = 300

Kind = Literal[
    "model",
    "draft",
    "question",
    "answer",
    "distance",
    "sheet",
    "round",
    "result",
    "transcript",
    "file",
]


def check_format(version: int, where: str) -> None:
    if version > FORMAT:
        raise InputError(
            f"{where} has format {version}, and this raydist reads up to {FORMAT}. Upgrade raydist."
        )


class Store:
    """The first value put under a key stays for good, so that a resumed run sees the same past."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        try:
            self._db = sqlite3.connect(path, timeout=30, check_same_thread=False)
            self._open()
        except sqlite3.Error as error:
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
                    UNIQUE (kind, key)
                );
                PRAGMA application_id = {_APPLICATION_ID};
                PRAGMA user_version = {FORMAT};
                COMMIT;"""
            )
        elif owner != _APPLICATION_ID:
            raise sqlite3.DatabaseError("another program wrote it")
        check_format(version, str(self.path))

    def get(self, kind: Kind, key: str) -> Any:
        """The value under `key`, or None."""
        with self._explained():
            query = "SELECT value FROM records WHERE kind = ? AND key = ?"
            row = self._db.execute(query, (kind, key)).fetchone()
        return json.loads(row[0]) if row else None

    def find(self, kind: Kind, keys: Iterable[str]) -> dict[str, Any]:
        """Those of `keys` that have a value, with it."""
        return {key: value for key in keys if (value := self.get(kind, key)) is not None}

    def items(self, kind: Kind) -> Iterator[tuple[str, Any]]:
        """Every record of a kind, oldest first."""
        with self._explained():
            query = "SELECT key, value FROM records WHERE kind = ? ORDER BY id"
            for key, value in self._db.execute(query, (kind,)):
                yield key, json.loads(value)

    def put(self, kind: Kind, values: Mapping[str, Any]) -> None:
        """Commit all of `values` or none."""
        self.restore([(kind, key, json.dumps(value)) for key, value in values.items()])

    @property
    def size(self) -> int:
        """The number of records. None is ever deleted, so their ids run from 1 to this."""
        with self._explained():
            return int(self._db.execute("SELECT max(id) FROM records").fetchone()[0] or 0)

    def since(self, size: int, most: int) -> list[tuple[str, str, str]]:
        """Records after the first `size`, as `restore` takes them."""
        with self._explained():
            query = "SELECT kind, key, value FROM records WHERE id > ? ORDER BY id LIMIT ?"
            return self._db.execute(query, (size, most)).fetchall()

    def restore(self, rows: Iterable[Sequence[str]]) -> None:
        """Many rows go in one statement, since after each the thread must wait for the GIL."""
        with self._explained(), self._db:
            for some in batches([*rows], _ROWS_AT_ONCE):
                values = ", ".join(["(?, ?, ?)"] * len(some))
                self._db.execute(
                    f"INSERT OR IGNORE INTO records (kind, key, value) VALUES {values}",
                    [cell for row in some for cell in row],
                )

    def has(self, kind: Kind) -> bool:
        with self._explained():
            query = "SELECT 1 FROM records WHERE kind = ? LIMIT 1"
            return bool(self._db.execute(query, (kind,)).fetchone())

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise RunError(f"Can't use {self.path} ({error}). Check the disk.") from None
