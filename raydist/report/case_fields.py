"""The traits and columns by which a page's cases can be filtered and sorted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from raydist.evidence.scores import UNPARSED
from raydist.evidence.table import Evidence, listed
from raydist.evidence.wins import BEATS
from raydist.report.charts import heading
from raydist.report.views import leading_views
from raydist.results.common import Result
from raydist.results.comparison import Comparison
from raydist.traits import (
    CONDITIONAL,
    CORRECT,
    COSTS,
    PREFERRED,
    RELEVANCE,
    TOOL_CALLS,
    TRAITS,
    VERSION,
    built_in,
)
from raydist.traits.phrases import Phrase
from raydist.traits.structured import named_part

_AMOUNTS = (TOOL_CALLS, RELEVANCE, *COSTS)
_WORDS = ("phrase:", "opening:", "says:")
_MOST_TOOLS = 60


def add_missing_traits(result: Result, evidence: Evidence) -> None:
    """Measure the built-in traits that the study did not, and any that only its result names."""
    taken = {*evidence.table.columns, *CONDITIONAL, VERSION}
    evidence.add(built_in(name) for name in TRAITS if name not in taken)
    evidence.add(built_in(name) for name in _measured(result) if name in COSTS)
    for name in sorted({view.trait for view in leading_views(result)} - {*evidence.traits}):
        trait = built_in(name) if name == CORRECT else Phrase.parse(name) or named_part(name)
        evidence.add(filter(None, [trait]))


def _measured(result: Result) -> list[str]:
    return [each.trait for each in result.measures] if isinstance(result, Comparison) else []


def _named(result: Result) -> list[str]:
    """The traits that the result is about, the most important first."""
    if not isinstance(result, Comparison):
        return [CORRECT, UNPARSED, PREFERRED]
    return [view.trait for view in leading_views(result)] + _measured(result)


def shown_traits(result: Result, evidence: Evidence) -> list[str]:
    """A study tries many phrases and sentences. Those that it did not list would only distract."""
    named = _named(result)
    return sorted(name for name in evidence.traits if name in named or not name.startswith(_WORDS))


def fields_of(result: Result, evidence: Evidence, rows: Sequence[int]) -> list[dict[str, Any]]:
    """Each field has a value for each of the `rows`. One that tells no rows apart is left out."""
    named = _named(result)
    fields = [*_traits(result, evidence, rows), *_other_tools(evidence, rows)]
    fields += _columns(result, evidence, rows)
    fields.sort(
        key=lambda f: (named.index(f["name"]) if f["name"] in named else len(named), f["title"])
    )
    return [f for f in fields if f["name"] in named or len({*f["values"]} - {None}) > 1]


def _traits(result: Result, evidence: Evidence, rows: Sequence[int]) -> Iterator[dict[str, Any]]:
    against = {}
    for name in shown_traits(result, evidence):
        values = listed(evidence.values(name)[rows].round(6))
        if result.study == "winrate" and name.startswith(BEATS):
            against[name.removeprefix(BEATS)] = values
            continue
        is_flag = {*values} <= {0, 1, None} and name not in _AMOUNTS
        title = "Could not be marked" if name == UNPARSED else heading(name)
        yield _field(name, title, "flag" if is_flag else "number", values) | {"isTrait": True}
    if against:  # Its values depend on the pair that is shown.
        yield _field(PREFERRED, heading(PREFERRED), "flag", []) | {
            "isTrait": True,
            "against": against,
        }


def _other_tools(evidence: Evidence, rows: Sequence[int]) -> Iterator[dict[str, Any]]:
    """The study measured only the tools on which the models differ, and a reader may want any."""
    called = [
        {
            f"tool:{call['name']}"
            for step in evidence.reader.steps_of(row)
            for call in step.tool_calls
        }
        for row in rows
    ]
    counts = Counter(name for own in called for name in sorted(own) if name not in evidence.traits)
    for name, _ in counts.most_common(_MOST_TOOLS):
        values = [int(name in own) for own in called]
        yield _field(name, heading(name), "flag", values) | {"isTrait": True}


def _columns(result: Result, evidence: Evidence, rows: Sequence[int]) -> Iterator[dict[str, Any]]:
    """A score's own column would only repeat it. In a split, a case's model is a column too."""
    repeats = {f"column:{name}" for name in _measured(result)}
    own = [name for name in evidence.own_columns if name not in repeats]
    for name in ["purpose", *own, *(["model"] if getattr(result, "split", None) else [])]:
        column = evidence.table[name].gather([*rows])
        if column.dtype == pl.Boolean:
            yield _field(name, name, "flag", column.cast(pl.Int8).to_list())
        else:
            yield _field(
                name, name, "text" if column.dtype == pl.String else "number", column.to_list()
            )


def _field(name: str, title: str, kind: str, values: Sequence[object]) -> dict[str, Any]:
    return {"name": name, "title": title, "kind": kind, "values": values}
