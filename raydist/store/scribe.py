"""The store's one writer during a study."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from raydist.store.records import Kind, Store


class Scribe:
    """Writes on a thread of its own, so that putting a record waits for no disk and no bucket.

    Records are committed in the order in which they were put, and can be read at once. Only a read
    from the file may wait, for one commit. If a write fails, the next call raises that.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._thread = store, ThreadPoolExecutor(1, "raydist-scribe")
        self._unwritten: dict[tuple[Kind, str], str] = {}
        self._lock = threading.Lock()
        self._failure: Exception | None = None

    def get(self, kind: Kind, key: str) -> Any:
        text = self._unwritten.get((kind, key))
        return self._store.get(kind, key) if text is None else json.loads(text)

    def find(self, kind: Kind, keys: Iterable[str]) -> dict[str, Any]:
        found = {key: self.get(kind, key) for key in keys}
        return {key: value for key, value in found.items() if value is not None}

    def items(self, kind: Kind) -> Iterator[tuple[str, Any]]:
        self.flush()
        return self._store.items(kind)

    def put(self, kind: Kind, values: Mapping[str, Any]) -> None:
        """All of `values` will be in one commit."""
        texts = {(kind, key): json.dumps(value) for key, value in values.items()}
        with self._lock:
            for place, text in texts.items():
                self._unwritten.setdefault(place, text)
        self.then(self._write)

    def then(self, step: Callable[[], None]) -> None:
        """Have `step` done once all that was put so far is committed."""
        self._thread.submit(self._noting_failure, step)
        self.check()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def flush(self) -> None:
        self._thread.submit(self._noting_failure, self._write).result()
        self.check()

    def _write(self) -> None:
        with self._lock:
            rows = [(*place, text) for place, text in self._unwritten.items()]
        self._store.restore(rows)
        with self._lock:
            for kind, key, _ in rows:
                del self._unwritten[kind, key]

    def _noting_failure(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            self._failure = self._failure or error
