"""Any file of questions, as a table: with a header, without one, or a plain list."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from raydist.errors import InputError
from raydist.readers import gold
from raydist.readers.cells import COLUMNS as CHAT_COLUMNS
from raydist.readers.layout import Layout, NoHeaderError, Reading
from raydist.readers.records import as_text, json_values, with_numbers
from raydist.readers.safe_yaml import FastLoader, checked_yaml
from raydist.readers.table import Table, is_binary, is_json, read_table
from raydist.readers.text import decode

CHOICE_COLUMNS = "abcdefghij"
LAYOUT = Layout(
    columns={
        "id": ("question_id", "qid", "uid"),
        "question": ("prompt query instruction problem questions prompts question_text").split(),
        "text": ("input",),
        "context": ("passage",),
        **CHAT_COLUMNS,
        "choices": ("options",),
        **{c: (f"option_{c}", f"choice_{c}", f"op{c}") for c in CHOICE_COLUMNS},
        "gold": ("answer_idx", "answer_key", "gold_answer", "correct_answer", "correct"),
        "answer": ("target", "label", "expected"),
        "topic": ("topics", "category", "subject", "theme", "topic_name", "domain"),
    },
    required=(["question", "text", "messages"],),
    free_text=(
        *"question text context choices gold answer".split(),
        *CHOICE_COLUMNS,
        *CHAT_COLUMNS,
    ),
    nested=("question", "gold", "answer", *CHAT_COLUMNS),
    keeps_others=True,
)
_LISTS = {"questions", "prompts", "queries", "inputs", "texts", "data", "items", "examples"}


def question_table(path: Path, data: bytes, reading: Reading) -> Table:
    if is_binary(data):
        return read_table(path, LAYOUT, reading, data)
    text, suffixes = decode(data, path, reading.encoding), set(map(str.lower, path.suffixes))
    tabular = suffixes & {".csv", ".tsv"} or reading.separator or reading.columns
    if not suffixes.isdisjoint({".yaml", ".yml"}):
        with checked_yaml(text, path) as checked:
            text = json.dumps(yaml.load(checked, FastLoader))
        data, reading = text.encode(), replace(reading, encoding=None)
    listed = str(path) in reading.frames or re.match(r'\s*\[\s*"[^\n]*",?\s*["\]]', text)
    if listed or is_json(text, path):
        values = json_values(text, path)
        alone = values[0][1] if len(values) == 1 else None
        if isinstance(alone, dict):
            alone = _wrapped(alone)
        # A list of texts, or a conversation on each line.
        if isinstance(alone, list) and all(isinstance(item, str | list) for item in alone):
            values = list(enumerate(alone, 1))
        if values and all(isinstance(value, str) or _is_chat(value) for _, value in values):
            return _listed(path, [(n, as_text(with_numbers(v, path))) for n, v in values])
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


def _wrapped(document: dict[str, Any]) -> Any:
    """The one list of questions beside some metadata. Lists alone are a table's columns."""
    lists = [key for key, value in document.items() if isinstance(value, list)]
    named = [key for key in lists if key.casefold() in _LISTS]
    are_columns = len(lists) == len(document) > 1
    is_record = not LAYOUT.missing(LAYOUT.candidates([*document.keys() - named], Reading()))
    return document[named[0]] if len(named) == 1 and not (are_columns or is_record) else document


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
                | dict(zip(CHOICE_COLUMNS, cells[1:-1], strict=False))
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
