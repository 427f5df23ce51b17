"""The structure in an answer's text: its tool calls, or the JSON that is all of it."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from raydist.dialogue import STEP_BREAK, Answer, to_json

Path = tuple[str | int, ...]
_LONGEST_NAME = 3  # Words.
_ENDINGS = ("]", "}", "```")
_FENCED = re.compile(r"```(?:json)?\s*+(.*)```", re.DOTALL | re.IGNORECASE)


class Structure(NamedTuple):
    value: Any
    """For tool calls, their list: step by step, and within a step in an order of its own."""
    text: str
    """The whole answer in one spelling, whatever its spacing and the order of its keys."""
    is_calls: bool = False
    prose: str = ""
    """What is said beside the calls."""
    sequence: tuple[tuple[str, ...], ...] = ()
    """In an episode of several steps: the tools of each step that calls any."""


def structure_of(text: str) -> Structure | None:
    """None for prose. JSON may stand in a fence, with nothing around that."""
    return _parsed(text) if text.endswith(_ENDINGS) or STEP_BREAK in text else None


@lru_cache(maxsize=20_000)
def _parsed(text: str) -> Structure | None:
    return _of_steps(text.split(STEP_BREAK)) if STEP_BREAK in text else _of_step(text)


def _of_steps(texts: Sequence[str]) -> Structure | None:
    """An episode has a structure if it calls any tool. Its other steps are then its prose."""
    steps = [_of_step(text) or Structure(None, text) for text in texts]
    if not (calling := [step.value for step in steps if step.is_calls]):
        return None
    said = (step.prose if step.is_calls else step.text for step in steps)
    return Structure(
        [call for calls in calling for call in calls],
        STEP_BREAK.join(step.text for step in steps),
        is_calls=True,
        prose="\n\n".join(filter(None, said)),
        sequence=tuple(tuple(call["name"] for call in calls) for calls in calling),
    )


def _of_step(text: str) -> Structure | None:
    if not text.endswith(_ENDINGS):
        return None
    prose, _, last = text.rpartition("\n")
    try:
        if last.startswith('[{"') and _are_calls(calls := _loaded(last)):
            calls = sorted(calls, key=to_json) if len(calls) > 1 else calls
            listed = to_json([dict(sorted(call.items(), reverse=True)) for call in calls])
            return Structure(calls, f"{prose.rstrip()}\n\n{listed}".lstrip(), True, prose.rstrip())
        fenced = _FENCED.fullmatch(text)
        if isinstance(value := _loaded(fenced[1] if fenced else text), dict | list):
            spelt = to_json(value)
            return Structure(value, f"```json\n{spelt}\n```" if fenced else spelt)
    except RecursionError:
        pass
    return None


def respelt(text: str) -> str:
    if found := structure_of(text):
        return found.text
    return STEP_BREAK.join(map(respelt, text.split(STEP_BREAK))) if STEP_BREAK in text else text


def comparable(answer: Answer) -> Answer:
    """The answer without what is no difference, and what a file that held it would not keep."""
    text = respelt(unicodedata.normalize("NFC", answer.text).replace("\r\n", "\n"))
    return answer if text == answer.text else replace(answer, text=text)


def is_prose(value: Any) -> bool:
    """Whether a field's value is long enough to be put in other words."""
    return isinstance(value, str) and len(value.split(maxsplit=_LONGEST_NAME)) > _LONGEST_NAME


def prose_in(text: str) -> str:
    """All of a plain answer; and of any other, what is said beside its calls and in its fields."""
    if not (found := structure_of(text)):
        return text
    return "\n".join([found.prose, *(v for _, v in leaves(found.value) if is_prose(v))]).strip()


def leaves(value: Any) -> Iterator[tuple[Path, Any]]:
    """Each plain value or empty container in `value`, with the keys and places that lead to it."""
    waiting: list[tuple[Path, Any]] = [((), value)]
    while waiting:
        path, item = waiting.pop()
        if item and isinstance(item, dict | list):
            steps = item.items() if isinstance(item, dict) else enumerate(item)
            waiting += [((*path, step), inner) for step, inner in steps]
        else:
            yield path, item


def _number(written: str) -> float:
    return int(value) if (value := float(written)).is_integer() and abs(value) < 2**53 else value


_DECODER = json.JSONDecoder(parse_float=_number, object_hook=lambda o: dict(sorted(o.items())))


def _loaded(text: str) -> Any:
    """JSON with its keys in order, and with 2.0 as 2. None if it is not JSON."""
    try:
        return _DECODER.decode(text)
    except ValueError:
        return None


def _are_calls(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(call, dict)
        and call.keys() == {"name", "arguments"}
        and isinstance(call["name"], str)
        for call in value
    )
