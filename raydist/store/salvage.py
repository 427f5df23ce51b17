"""Replacing a damaged store by one with every record that can still be read."""

import json
import logging
import mmap
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import date
from itertools import count
from pathlib import Path
from typing import get_args

from raydist.errors import InputError, RunError
from raydist.store import migrate
from raydist.store.carving import carve
from raydist.store.records import DamagedError, Kind, Store, is_intact


def verify(path: Path) -> None:
    """Raise `DamagedError` unless all of the store can be read."""
    with closing(Store(path)) as store:
        store.verify()


def mend(path: Path) -> None:
    """Make a store fit for use. One that is damaged is set aside. Its folder must be claimed."""
    if not path.is_file():
        return
    written = migrate.last_written(path)
    with suppress(DamagedError):
        migrate.upgrade(path)
        verify(path)
        return
    try:
        aside, kept = _salvage(path, written)
    except OSError as error:
        raise RunError(f"{path} is damaged, and can't be mended ({error.strerror}).") from None
    logging.getLogger(__name__).warning(
        "Warning: %s was damaged. The %s answers that could be read are kept, and only the others "
        "will be asked again. The damaged file is now %s.",
        path,
        f"{kept:,}",
        aside.name,
    )


def _salvage(path: Path, written: date) -> tuple[Path, int]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        rows = [
            (kind.decode(), key.decode(), value.decode())
            for kind, key, value, checksum in carve(data, (*get_args(Kind), *migrate.RETIRED_KINDS))
            if is_intact(kind, key, value, checksum)
        ]
    if not rows:
        raise InputError(
            f"{path} is damaged or no raydist store, and no record in it can be read. Move it "
            "away, or choose another --out."
        )
    answers = {key for kind, key, _ in rows if kind == "answer"}
    (new := path.with_name(f".{path.name}.partial")).unlink(missing_ok=True)
    with closing(Store(new)) as store:
        store.restore(still_true(rows, answers))
    migrate.upgrade_records(new, written)
    names = (path.with_name(f"store-damaged-{number}.sqlite") for number in count(1))
    path.rename(aside := next(name for name in names if not name.exists()))
    new.rename(path)
    return aside, len(answers)


def still_true(rows: Iterable[Sequence[str]], answers: Collection[str]) -> Iterator[Sequence[str]]:
    """The rows, less what was worked out from lost answers, which may come out otherwise."""
    for row in rows:
        kind, _, value = row
        sides = json.loads(value).get("answers", ()) if kind == "sheet" else ()
        if kind != "result" and all(key in answers for side in sides for key in side):
            yield row
