"""A file of questions, with or without choices and gold answers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.readers import gold
from raydist.readers.layout import Reading
from raydist.readers.question_files import CHOICE_COLUMNS, question_table
from raydist.readers.table import Table


def read_questions(
    path: Path, reading: Reading, gold_as: str | None = None, *, with_gold: bool = True
) -> tuple[list[Question], list[str]]:
    """The questions, and notes on what was skipped. `gold_as` is a convention of `gold`."""
    table = question_table(path, reading)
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
        id, topic = row.get("id") or str(number), row.get("topic") or None
        question = Question(row["text"], id, choices=choices, gold=answer, topic=topic)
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
