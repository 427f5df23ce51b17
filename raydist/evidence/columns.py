"""The user's own columns in the table of evidence: their types, and their names."""

import re
from collections.abc import Container, Iterable, Sequence

import polars as pl

_WHOLE = re.compile(r"-?(?:0|[1-9]\d{0,17})", re.ASCII)
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d\d?)?", re.ASCII)


def text_column(name: str, cells: Iterable[str | None]) -> pl.Series:
    """A column of text, without the halves of surrogate pairs that JSON can carry."""
    whole = [cell and cell.encode(errors="replace").decode() for cell in cells]
    return pl.Series(name, whole, dtype=pl.String)


def typed_column(name: str, cells: Sequence[str | None]) -> pl.Series:
    """A column of numbers or of booleans if no cell loses by that, and otherwise one of text.

    So a code such as 007 stays text, and so do the versions 1.1 and 1.10.
    """
    texts, distinct = text_column(name, cells), {cell for cell in cells if cell}
    if all(map(_WHOLE.fullmatch, distinct)):
        return texts.cast(pl.Int64)
    if all(map(_DECIMAL.fullmatch, distinct)) and len({*map(float, distinct)}) == len(distinct):
        return texts.cast(pl.Float64)
    if {cell.lower() for cell in distinct} <= {"true", "false"}:
        return texts.str.to_lowercase() == "true"
    return texts


def free_name(name: str, taken: Container[str]) -> str:
    """The name for a user's column, with `column:` before it if raydist has a use for it."""
    return free_name(f"column:{name}", taken) if name in taken else name
