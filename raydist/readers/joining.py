"""Pairing saved answers by a column of the user's, and saying which column would pair them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from raydist.errors import InputError, suggest
from raydist.readers.costs import is_about_cost
from raydist.readers.layout import squashed
from raydist.readers.log import Entry, Log
from raydist.readers.participants import Participant
from raydist.readers.table import tidy_name, whole_number

_USUAL = "task_id"
_IDS = ("questionid", "id", "customid")
"""The names by which the user may know a question's own id."""


def usual_column(saved: Mapping[str, Participant]) -> str | None:
    """`task_id`, if all rows have one, unless it is a heading over several single questions."""
    for log, model, _ in saved.values():
        own = [entry for entry in log.entries if entry.model == model]
        tasks = [_cell(log, entry, _USUAL) for entry in own]
        if not all(tasks):
            return None
        has_turns = any(m.role == "assistant" for entry in own for m in entry.question.messages)
        asked = {(task, e.trial, e.question.text) for task, e in zip(tasks, own, strict=True)}
        if not has_turns and len(asked) > len({each[:2] for each in asked}):
            return None
    return _USUAL


def with_ids(log: Log, column: str) -> Log:
    """The log, with the cells of a column as its questions' ids."""
    cells = [_cell(log, entry, column) for entry in log.entries]
    if not any(cells):
        known = dict.fromkeys(name for entry in log.entries for name in _cells(log, entry))
        hint = suggest(column, known) if known else "Add it, or leave out --join."
        raise InputError(f"--join {column} names no column of {log.path}. {hint}")
    has_samples = "sample" in log.headings or not log.headings
    entries = [
        entry._replace(
            question=replace(entry.question, id=cell),
            sample=entry.sample if has_samples and cell == entry.question.id else None,
        )
        for entry, cell in zip(log.entries, cells, strict=True)
    ]
    return replace(log, entries=entries)


def better_join(saved: Mapping[str, Participant], paired: int) -> str:
    """A sentence on the column that would pair the most cases, if that is far more than now."""
    sides = []
    for log, model, _ in saved.values():
        values: dict[str, set[str]] = defaultdict(set)
        for entry in (entry for entry in log.entries if entry.model == model):
            for name, cell in _cells(log, entry).items():
                values[name].add(cell)
        sides.append(values)
    shared = {
        name: len(set.intersection(*(side[name] for side in sides)) - {""})
        for name in [*sides[0]]
        if not is_about_cost(name)
    }
    # A column of labels has values in common too, but far fewer than there are rows.
    rows = min(sum(e.model == model for e in log.entries) for log, model, _ in saved.values())
    best = max(shared, key=shared.__getitem__, default=None)
    is_an_id = best and (squashed(best).endswith("id") or shared[best] >= rows / 4)
    if not (best and is_an_id and shared[best] >= max(2, 2 * paired)):
        return ""
    return f"--join {best} would pair {shared[best]:,} cases, whatever their texts."


def _cells(log: Log, entry: Entry) -> dict[str, str]:
    own = {log.headings.get("question_id", "id"): entry.question.id} if entry.question.id else {}
    return own | dict(entry.columns)


def _cell(log: Log, entry: Entry, column: str) -> str:
    cells, wanted = _cells(log, entry), squashed(column)
    alike = (cell for name, cell in cells.items() if squashed(name) == wanted)
    cell = cells.get(column, next(alike, entry.question.id if wanted in _IDS else ""))
    return whole_number(tidy_name(cell)) if cell else ""
