"""A file of questions, with or without choices and gold answers."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from raydist.errors import InputError
from raydist.readers import gold
from raydist.readers.layout import Layout, NoHeaderError, Reading
from raydist.readers.table import Table, read_table
from raydist.readers.text import decode, read_bytes

_CHOICE_COLUMNS = "abcdefghij"
LAYOUT = Layout(
    columns={
        "id": ("question_id", "qid", "uid"),
        "question": (
            "prompt",
            "query",
            "instruction",
            "problem",
            "turns",
            "messages",
            "question_text",
        ),
        "text": ("input",),
        "context": ("passage",),
        "choices": ("options",),
        **{c: (f"option_{c}", f"choice_{c}", f"op{c}") for c in _CHOICE_COLUMNS},
        "gold": ("answer_idx", "answer_key", "gold_answer", "correct_answer", "correct"),
        "answer": ("target", "label", "expected"),
        "topic": ("category", "subject"),
    },
    required=(["question", "text"],),
    free_text=("question", "text", "context", "choices", "gold", "answer", *_CHOICE_COLUMNS),
)


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    choices: tuple[str, ...] | None = None
    gold: str | None = None
    """The choice's letter, or the answer's text."""
    topic: str | None = None
    other_ids: tuple[str, ...] = ()
    """Those of its repeats."""


def read_questions(
    path: Path, reading: Reading, gold_as: str | None = None
) -> tuple[list[Question], list[str]]:
    """The questions, and notes on what was skipped. `gold_as` is a convention of `gold`."""
    table = _table(path, reading)
    rows, remarks = [], []
    for row in table.frame.iter_rows(named=True):
        row["text"] = _prompt(table, row)
        row["gold"] = row.get("gold") or row.get("answer")
        row["choices"] = _choices(table, row)
        if row["text"]:
            rows.append(row)
        elif row["gold"] or row["choices"]:
            raise table.error(row["line"], "no question. Fill it in, or delete the row.")
        else:
            remarks.append(row["line"])
    table.skipped("rows with no question", remarks)
    _letter_golds(table, [row for row in rows if row["choices"] and row["gold"]], gold_as)

    questions: dict[tuple[object, ...], Question] = {}
    ids, repeats = set(), []
    for number, row in enumerate(rows, 1):
        choices = tuple(row["choices"].values()) if row["choices"] else None
        answer = gold.final_gold(row["gold"] or "") or None
        if isinstance(listed := gold.structured(answer or ""), list) and all(
            isinstance(x, str) for x in listed
        ):
            answer = listed[0] if listed else None
            table.note(f"Where {path.name} lists several golds, only the first counts.")
        question = Question(
            row.get("id") or str(number), row["text"], choices, answer, row.get("topic") or None
        )
        first = questions.setdefault((question.text, choices), question)
        if first is not question and first.gold == question.gold:
            repeats.append(row["line"])
            questions[question.text, choices] = replace(
                first, other_ids=(*first.other_ids, question.id)
            )
        elif first is not question:
            raise table.error(
                row["line"], "an earlier question again, with another gold. Delete one."
            )
        elif question.id in ids:
            raise table.error(row["line"], f"the id {question.id!r} is taken. Make the ids unique.")
        ids.add(question.id)
    table.skipped("repeats of earlier questions", repeats)
    if not questions:
        raise InputError(f"{path} has no questions.")
    return list(questions.values()), table.notes


def _table(path: Path, reading: Reading) -> Table:
    if path.suffix.lower() == ".txt":
        lines = [
            line.strip() for line in decode(read_bytes(path), path, reading.encoding).split("\n")
        ]
        first = next(filter(None, lines), "")
        # Excel saves its tab-separated tables as .txt.
        if "\t" not in first and not reading.separator and first.casefold() != "question":
            frame = pl.DataFrame({"line": range(1, len(lines) + 1), "question": lines})
            return Table(path, frame.filter(pl.col("question") != ""))
    try:
        return read_table(path, LAYOUT, reading)
    except NoHeaderError as error:
        return _headerless(path, reading, error)


def _prompt(table: Table, row: dict[str, Any]) -> str:
    """Of a conversation, the user's first turn. An instruction's input follows it."""
    text = "\n\n".join(filter(None, map(row.get, ("context", "question", "text"))))
    turns = gold.structured(text)
    if (
        not isinstance(turns, list)
        or not turns
        or not all(isinstance(t, str | dict) for t in turns)
    ):
        return text
    said = [t.get("content") if isinstance(t, dict) else t for t in turns if _is_users(t)]
    if not said or not isinstance(said[0], str):
        raise table.error(row["line"], "no text from the user in this conversation. Add some.")
    if len(turns) > 1:
        table.note(f"Of the conversations in {table.path.name}, only the first turn is asked.")
    return said[0].strip()


def _is_users(turn: str | dict[str, Any]) -> bool:
    return isinstance(turn, str) or turn.get("role", "user") in ("user", "human")


def _choices(table: Table, row: dict[str, Any]) -> dict[str, str] | None:
    if cell := row.get("choices", "").removeprefix("[]"):
        if not (choices := gold.labelled_choices(cell)):
            raise table.error(
                row["line"], "its choices are no list of 2 to 26. Separate them by |."
            )
        return choices
    choices = {c.upper(): row[c] for c in _CHOICE_COLUMNS if row.get(c)}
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


def _headerless(path: Path, reading: Reading, error: InputError) -> Table:
    """MMLU's rows of a question, its choices and a letter."""
    data = read_bytes(path)
    if b"\0" in data[:2000] and path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise error
    text = decode(data, path, reading.encoding)
    for separator in [reading.separator] if reading.separator else ",\t;|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, cells) for row in reader if (cells := _trimmed(row))]
        if (
            rows
            and all(_is_mmlu(cells) for _, cells in rows if len(cells) > 1)
            and _is_mmlu(rows[-1][1])
        ):
            records = [
                {"line": line, "question": cells[0], "gold": cells[-1]}
                | dict(zip(_CHOICE_COLUMNS, cells[1:-1], strict=False))
                for line, cells in rows
                if len(cells) > 1
            ]
            table = Table(path, pl.DataFrame(records, infer_schema_length=None).fill_null(""))
            table.skipped("remarks with a single cell", [n for n, cells in rows if len(cells) == 1])
            return table
    raise error


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_mmlu(cells: list[str]) -> bool:
    return 4 <= len(cells) <= 12 and cells[-1].upper() in list(gold.LETTERS[: len(cells) - 2])
