"""The records of a log that was exported as Parquet or CSV."""

import csv
import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import polars as pl

from raydist.errors import InputError, gist
from raydist.readers.frames import without_nulls
from raydist.readers.limits import check_cells
from raydist.readers.log import Log


def rows_in(log: Log, data: bytes, text: str, fits: Callable[[Any], bool]) -> list[tuple[int, Any]]:
    """The numbered rows of a Parquet file or of a CSV `text`, if its header `fits`."""
    is_parquet, header = data.startswith(b"PAR1"), list[str]()
    errors = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    with suppress(csv.Error, *errors):  # The reader of tables says what is wrong.
        first = text[:100_000].splitlines()[:1]
        header = [*pl.read_parquet_schema(data)] if is_parquet else next(csv.reader(first), [])
    if not fits(dict.fromkeys(header)):
        return []
    log.unit = "row"
    try:
        if is_parquet:
            lazy = pl.scan_parquet(io.BytesIO(data))
        else:
            lazy = pl.scan_csv(io.BytesIO(text.encode(errors="replace")), infer_schema=False)
        check_cells(lazy.select(pl.len()).collect().item() * len(header), log.path)
        rows = lazy.collect().iter_rows(named=True)
        blank = dict.fromkeys(header)
        return [(number, blank | without_nulls(row)) for number, row in enumerate(rows, 1)]
    except errors as error:
        raise InputError(f"{log.path} is damaged ({gist(error, 100)}). Export it again.") from None
