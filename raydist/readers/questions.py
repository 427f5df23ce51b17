"""A file of questions, with or without choices and gold answers."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from raydist.errors import InputError
from raydist.readers import gold
from raydist.readers.layout import Layout, NoHeaderError, Reading
from raydist.readers.records import as_text, json_values
from raydist.readers.safe_yaml import FastLoader, checked_yaml
from raydist.readers.table import Table, is_binary, is_json, read_table, unpacked
from raydist.readers.text import decode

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
            "conversation",
            "conversations",
            "questions",
            "prompts",
            "question_text",
        ),
        "text": ("input",),
        "context": ("passage",),
        "system": ("system_prompt",),
        "choices": ("options",),
        **{c: (f"option_{c}", f"choice_{c}", f"op{c}") for c in _CHOICE_COLUMNS},
        "gold": ("answer_idx", "answer_key", "gold_answer", "correct_answer", "correct"),
        "answer": ("target", "label", "expected"),
        "topic": ("topics", "category", "subject", "theme", "topic_name", "domain"),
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
    path: Path, reading: Reading, gold_as: str | None = None, *, with_gold: bool = True
) -> tuple[list[Question], list[str]]:
    """The questions, and notes on what was skipped. `gold_as` is a convention of `gold`."""
    table = _table(path, reading)
    rows, remarks = [], []
    if "system" in table.frame.columns:
        table.note(f"The system prompts in {path.name} are not sent. Give the models system=.")
    for row in table.frame.iter_rows(named=True):
        row["text"] = _prompt(table, row)
        row["gold"] = (row.get("gold") or row.get("answer")) if with_gold else None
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
                first,
                other_ids=(*first.other_ids, question.id),
                topic=" | ".join(
                    dict.fromkeys([*(first.topic or "").split(" | "), question.topic or ""])
                ).strip(" |")
                or None,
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
    if is_binary(data := unpacked(path)):
        return read_table(path, LAYOUT, reading, data)
    text, suffixes = decode(data, path, reading.encoding), set(map(str.lower, path.suffixes))
    tabular = suffixes & {".csv", ".tsv"} or reading.separator or reading.columns
    if not suffixes.isdisjoint({".yaml", ".yml"}):
        with checked_yaml(text, path) as checked:
            text = json.dumps(yaml.load(checked, FastLoader))
        data, reading = text.encode(), replace(reading, encoding=None)
    if is_json(text, path) or re.match(r'\s*\[\s*"[^\n]*",?\s*["\]]', text):
        values = json_values(text, path)
        alone = values[0][1] if len(values) == 1 else None
        if isinstance(alone, dict) and alone.keys() in ({"prompts"}, {"questions"}):
            (alone,) = alone.values()
        # A list of texts, or a conversation on each line.
        if isinstance(alone, list) and all(isinstance(item, str | list) for item in alone):
            values = list(enumerate(alone, 1))
        if values and all(isinstance(value, str) or _is_chat(value) for _, value in values):
            return _listed(path, [(line, as_text(value)) for line, value in values])
    elif not tabular and (table := _plain_lines(path, text)):
        return table
    try:
        return read_table(path, LAYOUT, reading, data)
    except NoHeaderError as error:
        if is_json(text, path):
            raise
        try:
            return _headerless(path, text, reading, error)
        except csv.Error:
            raise error from None


def _plain_lines(path: Path, text: str) -> Table | None:
    """One question a line; or None for a table, which Excel may have saved as .txt."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    kept = [(n, line) for n, line in lines if not line.startswith("# ")]
    first = kept[0][1].strip() if kept else ""
    cells = re.split("[,;|\t]", first)
    found = LAYOUT.candidates(cells, Reading())
    headed = not LAYOUT.missing(found) and (len(found) > 1 or len(first.split()) <= len(cells))
    tabbed = sum("\t" in line.strip() for _, line in kept) > max(1, len(kept) / 2)
    if tabbed or (headed and len(cells) > 1):
        return None
    table = _listed(path, kept[1:] if headed else kept)
    table.skipped("comments", [n for n, line in lines if line.startswith("# ")])
    return table


def _is_chat(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(t, str) or (isinstance(t, dict) and "role" in t) for t in value
    )


def _listed(path: Path, lines: Sequence[tuple[int, str]]) -> Table:
    rows = [(line, text.strip()) for line, text in lines if text.strip()]
    return Table(path, pl.DataFrame(rows, schema=["line", "question"], orient="row"))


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
    said = [_said(turn) for turn in turns if _is_users(turn)]
    if not said or not said[0].strip():
        raise table.error(row["line"], "no text from the user in this conversation. Add some.")
    if len(turns) > 1:
        table.note(
            f"Of the conversations in {table.path.name}, only the user's first turn is "
            "asked. For a system prompt, give the models system=."
        )
    return said[0].strip()


def _is_users(turn: str | dict[str, Any]) -> bool:
    return isinstance(turn, str) or str(turn.get("role", turn.get("from", "user"))).lower() in (
        "user",
        "human",
    )


def _said(turn: Any) -> str:
    """A message's content may be a list of parts, of which some are text."""
    if isinstance(turn, dict):
        return _said(turn.get("content") or turn.get("value") or turn.get("text"))
    if isinstance(turn, list):
        return "\n".join(filter(None, map(_said, turn)))
    return turn if isinstance(turn, str) else ""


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


def _headerless(path: Path, text: str, reading: Reading, error: InputError) -> Table:
    """MMLU's rows of a question, its choices and a letter; or one column of questions."""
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
    reader = csv.reader(io.StringIO(text))
    rows = [(reader.line_num, cells) for row in reader if (cells := _trimmed(row))]
    # A first row of a word or two is more likely a header that we don't know.
    if all(len(c) == 1 for _, c in rows) and "\t" not in text and len(rows[0][1][0].split()) > 2:
        return _listed(path, [(line, cells[0]) for line, cells in rows])
    raise error


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_mmlu(cells: list[str]) -> bool:
    return 4 <= len(cells) <= 12 and cells[-1].upper() in list(gold.LETTERS[: len(cells) - 2])
