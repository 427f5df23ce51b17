"""A question's choices and its gold answer, in the forms that benchmarks keep them."""

import ast
import json
import re
from collections.abc import Sequence
from string import ascii_uppercase

LETTERS = ascii_uppercase


def structured(cell: str) -> object:
    """The list or mapping in a cell, as JSON or as Python prints it; otherwise the cell."""
    if cell[:1] in ("[", "{"):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(cell)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return cell


def labelled_choices(cell: str) -> dict[str, str] | None:
    """Each choice's text, under the file's label for it, or else its letter. None if unreadable."""
    value = structured(cell)
    if isinstance(value, dict) and {"text", "label"} <= value.keys():  # As ARC has them.
        value = dict(zip(value["label"], value["text"], strict=False))
    if isinstance(value, str):
        parts = re.split(r"\s*\n\s*" if "\n" in value else r"\s*\|\s*", value)
        value = parts if len(parts) > 1 else re.split(r"\s*;\s*", value)
    if isinstance(value, list | tuple):
        items = [item.get("text") if isinstance(item, dict) else item for item in value]
        marks = [
            re.fullmatch(rf"\(?{letter}\s*[.):]\s*(.+)", str(item), re.IGNORECASE | re.DOTALL)
            for letter, item in zip(LETTERS, items, strict=False)
        ]
        items = [mark[1] for mark in marks if mark] if all(marks) else items
        value = dict(zip(LETTERS, items, strict=False)) if len(value) <= len(LETTERS) else None
    if not isinstance(value, dict) or not 2 <= len(value) <= len(LETTERS):
        return None
    if all(len(str(label)) == 1 for label in value):
        value = dict(sorted(value.items(), key=lambda item: str(item[0]).upper()))
    return {
        str(label).upper(): str(text).strip() for label, text in value.items() if text is not None
    }


def gold_readings(gold: str, choices: dict[str, str]) -> dict[str, str]:
    """The letter that `gold` means under each convention that it fits."""
    labels, texts = list(choices), [text.casefold() for text in choices.values()]
    bare = gold.strip("(). ").upper()
    places: dict[str, int] = {}
    if bare in labels:
        places["letter"] = labels.index(bare)
    elif len(bare) == 1 and bare in LETTERS and not labels[0].isalpha():
        places["letter"] = LETTERS.index(bare)
    if gold in choices.values():
        places["text"] = list(choices.values()).index(gold)
    elif gold.casefold() in texts:
        places["text"] = texts.index(gold.casefold())
    if re.fullmatch(r"\d{1,2}(\.0)?", gold) and bare not in labels:
        places |= {"from0": int(float(gold)), "from1": int(float(gold)) - 1}
    return {how: LETTERS[place] for how, place in places.items() if 0 <= place < len(labels)}


def fitting_conventions(readings: Sequence[dict[str, str]]) -> list[str]:
    """Those that fit every question. Of two that give the same letters, the first stands."""
    fitting: dict[tuple[str, ...], str] = {}
    for how in ("letter", "text", "from0", "from1"):
        if all(how in reading for reading in readings):
            fitting.setdefault(tuple(reading[how] for reading in readings), how)
    return ["letter"] if "letter" in fitting.values() else list(fitting.values())


def final_gold(gold: str) -> str:
    """GSM8K's gold is a worked solution, whose result follows `####`."""
    return gold.rpartition("####")[2].strip()
