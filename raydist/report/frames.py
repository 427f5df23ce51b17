"""A result's tables, as data frames."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import polars as pl

from raydist.errors import InputError, suggest
from raydist.evidence.stored import stored_evidence
from raydist.report.export import TABLES, tables
from raydist.results.common import Result
from raydist.results.comparison import Comparison
from raydist.results.ranking import Distinction, Ranking
from raydist.store import open_folder

_OWN = {
    "compare": (
        "changes",
        "measures",
        "themes",
        "distinguishers",
        "examples",
        "conflicts",
        "turns",
    ),
    "rank": ("ranking", "pairs", "matrix", "changes"),
    "score": ("models", "pairs", "unparsed_answers"),
    "winrate": ("ranking", "pairs"),
    "dry_run": ("expected",),
}
_ESTIMATE = ("", "_low", "_high", "_n")
_EMPTY = {
    "changes": "trait group description topic p_value confirmed".split()
    + [f"{side}{part}" for side in "ab" for part in _ESTIMATE],
    "themes": "id name confirmed p_value".split() + [f"distance{part}" for part in _ESTIMATE],
    "distinguishers": "topics confirmed p_value".split() + [f"distance{p}" for p in _ESTIMATE],
}


def frame_of(result: Result, table: str | None) -> pl.DataFrame:
    names = [*_OWN.get(result.study, ()), *(TABLES if result.transcript else ())]
    if (table := table or names[0]) not in names:
        raise InputError(f"This result has no table {table!r}. {suggest(table, names)}")
    if table in TABLES:
        with (folder := open_folder(result.out)).visit():
            if not (evidence := stored_evidence(result, folder, traits=table == "evidence")):
                raise InputError(f"{result.out} no longer holds this run. Run the study again.")
        return tables(evidence, result.shared_noise)[table]
    if isinstance(result, Ranking) and table == "matrix":
        models, far, measured = result.matrix.models, result.matrix.distance, result.matrix.measured
        places = combinations(range(len(models)), 2)
        cells = [(models[i], models[j], far[i][j], measured[i][j]) for i, j in places]
        return pl.DataFrame(cells, ["a", "b", "distance", "measured"], orient="row")
    found = result.model_dump(include={table})[table] or []
    rows = [dict(_flat(row)) for row in (found["examples"] if isinstance(found, dict) else found)]
    if isinstance(result, Comparison) and table == "changes":
        rows = [row | {"unit": result.unit(row["trait"])} for row in rows]
    is_ours = isinstance(result, Ranking) and table == "changes"
    columns = Distinction.model_fields if is_ours else _EMPTY.get(table, ())
    return pl.DataFrame(rows or dict.fromkeys(columns, ()), infer_schema_length=None)


def _flat(row: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """An estimate is four columns, and topics are their names."""
    for name, value in row.items():
        if isinstance(value, dict) and value.keys() == {"mean", "low", "high", "n"}:
            yield from zip((name + part for part in _ESTIMATE), value.values(), strict=True)
        elif name == "topic":
            yield name, value and value["name"]
        elif name == "topics":
            yield name, " + ".join(topic["name"] for topic in value)
        elif name == "answers":
            yield from zip(("answer_a", "answer_b"), value.values(), strict=True)
        elif name not in ("examples", "tuples"):
            yield name, value
