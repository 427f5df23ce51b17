"""A sheet: the distances of any number of pairs on one question, as one record.

It is `{"measure", "answers", "pairs"}`. `answers` has the keys of each model's samples, and each of
`pairs` is two places in that list, and then the fields of a measurement.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Side = tuple[str, ...]
"""The keys of one model's samples."""
Sides = tuple[Side, Side]


def sheet_of(measure: str, measurements: Mapping[Sides, Sequence[Any]]) -> dict[str, Any]:
    places: dict[Side, int] = {}
    pairs = [
        [places.setdefault(a, len(places)), places.setdefault(b, len(places)), *fields]
        for (a, b), fields in measurements.items()
    ]
    return {"measure": measure, "answers": [*places], "pairs": pairs}


def entries(sheet: Mapping[str, Any]) -> Iterator[tuple[Sides, list[Any]]]:
    sides = [*map(tuple, sheet["answers"])]
    return (((sides[a], sides[b]), fields) for a, b, *fields in sheet["pairs"])
