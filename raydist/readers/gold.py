"""A question's choices and its gold answer, in the forms that benchmarks keep them."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from string import ascii_uppercase

LETTERS = ascii_uppercase
_USUAL_CHOICES = 10
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_BETWEEN_CHOICES = r"\s*(?:,?\s*(?:\band\b|&)|[,;|、\uff0c\s])\s*"


def structured(cell: str) -> object:
    """The list or mapping in a cell, as JSON or as Python prints it; otherwise the cell."""
    if cell[:1] in ("[", "{"):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(cell)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return cell


def accepted_answers(gold: str) -> list[str]:
    """The answers that a gold lists, of which any is right; or else just the gold.

    A list of numbers is one answer, such as an interval.
    """
    value = structured(f"[{gold[1:-1]}]" if re.fullmatch(r"\(['\"].*\)", gold) else gold)
    if re.fullmatch(rf"\[{_QUOTED}(?:\s+{_QUOTED})+\]", gold):  # As NumPy prints an array.
        value = structured(f"[{', '.join(re.findall(_QUOTED, gold))}]")
    match value:
        case {"text": list() as texts, "answer_start": _}:  # SQuAD's.
            value = texts
        case {"value": first, "aliases": list() as aliases}:  # TriviaQA's.
            value = [first, *aliases]
    if not (isinstance(value, list) and all(isinstance(x, str | int | float) for x in value)):
        return [gold]
    has_text = any(isinstance(each, str) and each.strip() for each in value)
    return [text for each in value if (text := str(each).strip())] if has_text else [gold]


def empty_list_is_no_gold(golds: Iterable[str]) -> bool:
    """Whether a file's `[]` accepts no answer. Beside a gold such as `[1, 2]`, it is an answer."""
    lists = (gold for gold in golds if gold.startswith("[") and gold != "[]")
    return not any(accepted_answers(gold) == [gold] for gold in lists)


def _listed_choices(gold: str) -> list[str]:
    """The parts of a gold that may name several choices, by letter, by number or by text."""
    if isinstance(listed := structured(gold), list):
        return [str(each) for each in listed]
    if re.fullmatch("[A-Z]+", gold):
        return list(gold)
    parts = re.split(_BETWEEN_CHOICES, gold)
    is_short = all(len(part.strip("().")) <= 2 for part in parts)
    return parts if is_short else re.split(r"\s*[;|,\n]\s*", gold)


def gold_letters(gold: str, choices: int) -> str:
    """The letters that a gold names, if it has nothing else. `choices` is their number, or 0.

    With no choices at hand, BD is a word, and a list with a letter as late as O is of names.
    """
    parts = [part.strip("()") for part in _listed_choices(gold)]
    is_a_word = gold.isalpha() and len(gold) > 1 and not choices
    letters = set(LETTERS[: choices or _USUAL_CHOICES] if len(parts) > 1 else LETTERS)
    are_letters = set(parts) <= letters and len(set(parts)) == len(parts)
    return "".join(parts) if are_letters and not is_a_word else ""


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
    """The letter that `gold` means under each convention that it fits, or its several letters."""
    if whole := _readings(gold, choices):
        return whole
    parts = [_readings(part, choices) for part in _listed_choices(gold)]
    return {
        how: ", ".join(dict.fromkeys(part[how] for part in parts))
        for how in (parts[0] if parts else ())
        if all(how in part for part in parts)
    }


def _readings(gold: str, choices: dict[str, str]) -> dict[str, str]:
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
