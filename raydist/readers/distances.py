"""A table of distances: one row a pair of models."""

import re
from dataclasses import dataclass
from pathlib import Path

from raydist.readers.layout import Layout, Reading
from raydist.readers.table import read_table

LAYOUT = Layout(
    columns={
        "model_a": ("a", "left", "model_1"),
        "model_b": ("b", "right", "model_2"),
        "distance": ("mean", "value"),
        "low": (),
        "high": (),
    },
    required=(["model_a"], ["model_b"], ["distance"]),
)
_UNMEASURED = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


@dataclass(frozen=True)
class PairDistance:
    a: str
    b: str
    mean: float | None
    """None where the pair is named and was not measured."""
    width: float = 0
    """Of the 95% interval, or 0 if there is none."""


def read_distances(path: Path, reading: Reading) -> tuple[list[PairDistance], list[str]]:
    """The pairs, and notes on what was skipped."""
    table = read_table(path, LAYOUT, reading)

    def number(row: dict[str, str], column: str) -> float | None:
        text = row.get(column, "").replace("−", "-")
        if text.casefold() in _UNMEASURED:
            return None
        # No distance runs into thousands, so a comma is a decimal comma.
        if re.fullmatch(r"[-+]?(\d{1,30}([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?", text):
            return float(text.replace(",", "."))
        raise table.error(int(row["line"]), f"the {column} {text!r} is no number. Correct it.")

    pairs, remarks, diagonal = [], [], []
    for row in table.frame.iter_rows(named=True):
        a, b = row["model_a"], row["model_b"]
        if not (a and b):
            if (a or b) and row["distance"]:
                raise table.error(row["line"], "a model is missing. Fill it in, or delete the row.")
            remarks.append(row["line"])
        elif a == b:
            diagonal.append(row["line"])
        else:
            low, high = number(row, "low"), number(row, "high")
            width = 0 if low is None or high is None else abs(high - low)
            pairs.append(PairDistance(a, b, number(row, "distance"), width))
    table.skipped("remarks with a single cell", remarks)
    table.skipped("a model against itself", diagonal)
    table.note_lookalikes({label for pair in pairs for label in (pair.a, pair.b)})
    return pairs, table.notes
