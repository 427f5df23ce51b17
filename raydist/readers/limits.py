"""How large and how deep a user's file may be. Each is checked before the cost is paid."""

from pathlib import Path

from raydist.errors import InputError

TABLE_BYTES = 10**9
"""Once unpacked."""
TREE_BYTES = 10**8
TEXT_BYTES = 10**7
"""A config file or a prompt."""
CELLS = 10**8
"""Rows × columns, blanks included."""
TOPICS = 1_000_000
LEVELS = 100


def check_bytes(size: int, most: int, path: Path) -> None:
    if size > most:
        raise InputError(f"{path} holds more than the limit of {most // 10**6:,} MB. Split it.")


def check_cells(cells: int, path: Path) -> None:
    if cells > CELLS:
        raise InputError(
            f"{path} has more than the limit of {CELLS:,} cells. Keep fewer rows or columns."
        )


def too_deep(where: str | Path) -> InputError:
    return InputError(f"{where}: nested deeper than the limit of {LEVELS} levels. Flatten it.")
