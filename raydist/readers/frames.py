"""Data frames and lists from Python, as the bytes of a file that the readers know."""

import json
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def is_frame(given: Any) -> bool:
    return type(given).__name__ in ("DataFrame", "LazyFrame")


def as_lines(given: Any) -> bytes | None:
    """JSON Lines of a polars or pandas frame, or of a list of records; None for anything else."""
    polars, pandas = sys.modules.get("polars"), sys.modules.get("pandas")
    if polars and isinstance(given, polars.DataFrame | polars.LazyFrame):
        rows = without_nulls(given.lazy().collect().to_dicts())
    elif pandas and isinstance(given, pandas.DataFrame):
        named = given.reset_index() if any(given.index.names) else given
        rows = named.rename(columns=str).to_dict("records")
    elif any(library and isinstance(given, library.Series) for library in (polars, pandas)):
        rows = given.to_list()
    elif isinstance(given, list | tuple) and given and not _are_paths(given):
        rows = list(given)
    else:
        return None
    return "\n".join(json.dumps(row, default=_plain) for row in rows).encode()


def _are_paths(items: Any) -> bool:
    """Texts are questions if some have spaces, and none names a file."""
    if any(isinstance(item, Mapping | list) for item in items):
        return False
    if not all(isinstance(item, str) for item in items) or len(items) == 1:
        return True
    exists = any(
        len(item.encode()) < 256 and "\0" not in item and Path(item).exists() for item in items
    )
    return exists or not any(" " in item or "?" in item for item in items)


def without_nulls(value: Any) -> Any:
    """A column of structs gives every row the keys that any has, as nulls."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [*map(without_nulls, value)] if isinstance(value, list) else value


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # An array or a number of numpy's.
        return value.tolist()
    return math.nan if str(value) in ("<NA>", "NaT") else str(value)
