"""A file of questions, with or without choices and gold answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from raydist.cases import Case, Columns
from raydist.dialogue import Question, wording
from raydist.errors import InputError
from raydist.hashing import digest
from raydist.readers import gold
from raydist.readers.cells import asked_in
from raydist.readers.layout import Reading
from raydist.readers.log import Entry, Log
from raydist.readers.logs import read_folder, read_known
from raydist.readers.question_files import CHOICE_COLUMNS, question_table
from raydist.readers.replies import RecordError
from raydist.readers.table import Table, content


def read_case_files(
    files: Iterable[str], read: Callable[[str], tuple[list[Case], list[str]]]
) -> tuple[list[Case], list[str]]:
    """Several files of questions as one, with notes. A question counts in the first that has it."""
    cases, notes = list[Case](), list[str]()
    for number, file in enumerate(dict.fromkeys(files), 1):
        found, said = read(file)
        seen = {(wording(case.question), case.question.choices) for case in cases}
        taken = {case.question.id for case in cases}
        new = [
            c for c in found if not seen or (wording(c.question), c.question.choices) not in seen
        ]
        for case in new:
            id = case.question.id
            cases.append(case.with_question(id=f"{id} ({number})") if id in taken else case)
        notes += said
        if repeats := len(found) - len(new):
            notes.append(f"Skipped in {file}, as questions of an earlier file: {repeats:,}.")
    return cases, notes


def read_questions(
    location: str | Path, reading: Reading, gold_as: str | None = None, *, with_gold: bool = True
) -> tuple[list[Question], list[str]]:
    """As `read_cases`, without the user's own columns."""
    cases, notes = read_cases(location, reading, gold_as, with_gold=with_gold)
    return [case.question for case in cases], notes


def read_cases(
    location: str | Path,
    reading: Reading,
    gold_as: str | None = None,
    *,
    with_gold: bool = True,
    is_asked: bool = False,
) -> tuple[list[Case], list[str]]:
    """A file's cases, and notes on what was skipped. `gold_as` is a convention of `gold`.

    If it `is_asked`, a live model is to get its questions.
    """
    log, path = read_folder(str(location), reading), Path(location)
    if log := log or read_known(path, data := content(path, reading), reading):
        if log.unaskable and is_asked:
            raise InputError(log.unaskable)
        table: Table = log
        rows = _logged(log)
    else:
        rows = _tabled(table := question_table(path, data, reading), reading)
    for row in rows:
        row["gold"] = row["gold"] if with_gold else None
    _skip_the_empty(table, rows)
    rows = [row for row in rows if row["asked"].is_known]
    if gold.empty_list_is_no_gold(row["gold"] or "" for row in rows):
        for row in (row for row in rows if row["gold"] == "[]"):
            row["gold"] = None
    _letter_golds(table, [row for row in rows if row["choices"] and row["gold"]], gold_as)

    questions: dict[str, Question] = {}
    columns: dict[str, Columns] = {}
    ids: dict[str, str] = {}
    again: dict[str, list[Question]] = defaultdict(list)
    repeats, variants = [], []
    for number, row in enumerate(rows, 1):
        choices = tuple(row["choices"].values()) if row["choices"] else None
        answer = gold.final_gold(row["gold"] or "") or None
        id, topic = row.get("id") or str(number), row.get("topic") or None
        question = replace(row["asked"], id=id, choices=choices, gold=answer, topic=topic)
        key = digest(question.text if question.is_plain else [wording(question)], choices)
        if key not in questions and ids.get(id) == question.text and not choices:
            variants.append(row["line"])
            continue
        first = questions.setdefault(key, question)
        columns.setdefault(key, row["columns"])
        if first is not question and first.gold == question.gold:
            repeats.append(row["line"])
            again[key].append(question)
        elif first is not question:
            raise table.error(
                row["line"], "an earlier question again, with another gold. Delete one."
            )
        elif question.id in ids:
            raise table.error(row["line"], f"the id {question.id!r} is taken. Make the ids unique.")
        ids.setdefault(question.id, question.text)
    table.skipped("repeats of earlier questions", repeats)
    table.skipped("an earlier id and question again, in another conversation", variants)
    if not questions:
        raise InputError(f"{path} has no questions.")
    cases = [Case(_with_repeats(q, again[key]), columns[key]) for key, q in questions.items()]
    return cases, table.notes


def _with_repeats(first: Question, repeats: Sequence[Question]) -> Question:
    if not repeats:
        return first
    topics = dict.fromkeys(t for q in (first, *repeats) for t in (q.topic or "").split(" | ") if t)
    return replace(first, other_ids=tuple(q.id for q in repeats), topic=" | ".join(topics) or None)


def _tabled(table: Table, reading: Reading) -> list[dict[str, Any]]:
    """The table's rows, each with what is `asked`. An instruction's input follows it."""
    if "question" in reading.columns and "messages" not in reading.columns:
        table.frame = table.frame.drop("messages", strict=False)
    rows = list(table.frame.iter_rows(named=True))
    for place, row in enumerate(rows):
        row["columns"] = table.own_columns(place)
        texts = row.get("question", ""), row.get("text", "")
        try:
            row["asked"], _ = asked_in(table, row, *texts)
        except RecordError as error:
            raise table.error(row["line"], f"{error}. Correct it, or delete it.") from None
        row["is_chat"] = any([*texts, row.get("context"), row.get("messages")])
        row["gold"], row["choices"] = row.get("gold") or row.get("answer"), _choices(table, row)
    return rows


def _logged(log: Log) -> list[dict[str, Any]]:
    """A log's questions as rows. Where its models had other prompts, the first one's count."""
    firsts: dict[object, Entry] = {}
    for entry in sorted(log.entries, key=lambda entry: not entry.question.is_known):
        firsts.setdefault(entry.question.id or entry.line, entry)
    if not any(entry.question.is_known for entry in firsts.values()):
        raise InputError(f"{log.path} has answers, and not their questions. Give its requests.")
    return [
        {"line": entry.line, "asked": q, "id": q.id, "gold": q.gold, "topic": q.topic}
        | {"choices": None, "is_chat": True, "columns": entry.columns}
        for entry in firsts.values()
        for q in [entry.question]
    ]


def _skip_the_empty(table: Table, rows: Sequence[dict[str, Any]]) -> None:
    empty = [row for row in rows if not row["asked"].is_known]
    for row in empty:
        if not row["is_chat"] and (row["gold"] or row["choices"]):
            raise table.error(row["line"], "no question. Fill it in, or delete the row.")
    table.skipped("rows with no question", [row["line"] for row in empty if not row["is_chat"]])
    silent = [row["line"] for row in empty if row["is_chat"]]
    table.skipped("empty conversations, in which the user says nothing", silent)


def _choices(table: Table, row: dict[str, Any]) -> dict[str, str] | None:
    if cell := row.get("choices", "").removeprefix("[]"):
        if not (choices := gold.labelled_choices(cell)):
            raise table.error(
                row["line"], "its choices are no list of 2 to 26. Separate them by |."
            )
        return choices
    choices = {c.upper(): row[c] for c in CHOICE_COLUMNS if row.get(c)}
    return choices if len(choices) > 1 else None


def _letter_golds(table: Table, rows: Sequence[dict[str, Any]], gold_as: str | None) -> None:
    """One convention must fit the whole file: a 1 may be A, B, or a choice that reads "1"."""
    readings = [gold.gold_readings(row["gold"], row["choices"]) for row in rows]
    fitting = [gold_as] if gold_as else gold.fitting_conventions(readings)
    if len(fitting) > 1:
        options = " or ".join(f"--gold-as {how}" for how in fitting)
        raise InputError(f"{table.path}: its gold can be read in several ways. Give {options}.")
    hows = ("letter", "text", "from0", "from1")
    how = fitting[0] if fitting else max(hows, key=lambda h: sum(h in r for r in readings))
    for row, reading in zip(rows, readings, strict=True):
        if how not in reading:
            raise table.error(
                row["line"], f"the gold {row['gold'][:40]!r} is none of its choices. Correct it."
            )
        row["gold"] = reading[how]
