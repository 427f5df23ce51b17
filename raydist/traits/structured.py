"""Traits of tool calls and of JSON: how many calls, which tool, and which field has which value."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, Self

import numpy as np

from raydist.dialogue import STEP_BREAK, Answer, to_json
from raydist.structure import leaves, structure_of
from raydist.traits.base import Reads, Reply, Span, Trait, Values

Fields = dict[str, dict[str, list[Any]]]
"""By tool, or under "" for a JSON answer: the values of each field, such as `items[].size`."""

WHICH_TOOL = "the choice of tool"
_FEWEST, _MOST, _LONGEST_VALUE = 6, 60, 40
_TYPES = {str: "text", int: "number", float: "number", bool: "boolean", type(None): "null"}
_TERM = re.compile(r"field:(?:([^()]+)\(\)\.)?(.+?)(?:(=|>| is )(.+))?", re.DOTALL)


class ToolCalls(Trait):
    unit = "calls"

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        return [answer.calls if answer.text else math.nan for _, answer in replies]

    def gaps(self, a: Values, b: Values) -> Values:
        return np.clip(b - a, -1, 1)


class CallsTool(Trait):
    """`tool:NAME`."""

    is_part, reads = True, Reads.WHOLE

    def __init__(self, tool: str) -> None:
        super().__init__(f"tool:{tool}", f"Calls the tool “{tool}”")
        self.tool = tool

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        return [float(self.tool in _fields(a)) if a.text else math.nan for _, a in replies]

    def spans(self, text: str) -> Iterator[Span]:
        return (m.span(1) for m in re.finditer(f'"name": ({re.escape(to_json(self.tool))})', text))


class Field(Trait):
    """`field:PATH`, which may go on with `=VALUE`, `>NUMBER` or ` is TYPE`.

    A tool's argument is `TOOL().PATH`. An answer that has no call of that tool, or is no JSON, has
    no value: that is another change. Nor has one that lacks a field whose value is in question.
    """

    is_part, reads = True, Reads.WHOLE

    def __init__(self, tool: str, path: str, test: str = "", value: str = "") -> None:
        self.tool, self.path, self._test, self._value = tool, path, test, value
        what = f"the argument “{path}” of “{tool}”" if tool else f"the field “{path}”"
        habit = {
            "": f"Gives {what}",
            "=": f"Sets {what} to “{value}”",
            ">": f"Sets {what} above {value}",
            " is ": f"Gives {what} as {value}",
        }[test]
        super().__init__(f"field:{f'{tool}().' if tool else ''}{path}{test}{value}", habit)

    @classmethod
    def parse(cls, name: str) -> Self | None:
        found = _TERM.fullmatch(name)
        return cls(*found.groups("")) if found else None

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        return [self._of(_fields(answer).get(self.tool)) for _, answer in replies]

    def _of(self, fields: dict[str, list[Any]] | None) -> float:
        if fields is None or (self._test and self.path not in fields):
            return math.nan
        return float(any(map(self._passes, fields[self.path]))) if self.path in fields else 0.0

    def _passes(self, value: Any) -> bool:
        if self._test == ">":
            return _is_number(value) and _is_above(value, self._value)
        if self._test == " is ":
            return _TYPES.get(type(value)) == self._value
        return not self._test or _is_spelt(value, self._value)

    def spans(self, text: str) -> Iterator[Span]:
        key = re.escape(to_json(self.path.replace("[]", "").rpartition(".")[2]))
        return (m.span() for m in re.finditer(rf'{key}: (?:"[^"]{{0,80}}"|[\w.+-]+)?', text))


def _is_spelt(value: Any, spelling: str) -> bool:
    """A rule may spell a value as JSON or Python does, and must not pass by missing it."""
    if spelling == _spelt(value):
        return True
    if isinstance(value, str):
        return spelling in (f'"{value}"', f"'{value}'")
    if _is_number(value):
        with suppress(ValueError):
            return bool(float(spelling) == value)
    return spelling.lower() in (_spelt(value), str(value).lower())


def named_part(name: str) -> Trait | None:
    """The trait that a name such as `tool:search` or `field:approved=true` stands for."""
    kind, _, rest = name.partition(":")
    return CallsTool(rest) if kind == "tool" and rest else Field.parse(name)


def tool_of(trait: Trait) -> str:
    """The tool that a trait is about, if it is about one."""
    return trait.tool if isinstance(trait, CallsTool | Field) else ""


def parts_in(answers: Iterable[Answer]) -> set[str]:
    """The names of the traits that say that these answers have a tool or a field."""
    found = {
        (tool, path) for x in answers for tool, paths in _fields(x).items() for path in ("", *paths)
    }
    return {
        (Field(tool, path) if path else CallsTool(tool)).name
        for tool, path in found
        if tool or path
    }


def parts_that_differ(
    cases: Iterable[Sequence[Answer]], fewest: int = _FEWEST, most: int | None = _MOST
) -> list[Trait]:
    """The tools, fields and values on which the answers to a case most often part.

    No count here reads which model gave an answer, so these may be tested on the same answers.
    """
    structured = [answers for answers in cases if any(map(_fields, answers))]
    numbers: dict[tuple[str, str], list[float]] = defaultdict(list)
    for fields in (_fields(answer) for answers in structured for answer in answers):
        for tool, path, value in _each(fields):
            numbers[tool, path] += [value] if _is_number(value) else []
    bounds = {key: _deciles(found) for key, found in numbers.items() if len(found) >= fewest}
    counts = Counter[tuple[str, ...]]()
    for answers in structured:
        facts = Counter(fact for answer in answers for fact in {*_facts(_fields(answer), bounds)})
        # A fact varies among the answers that have what it is about: the tool, or the field.
        facts[()] = len(answers)
        counts.update(f for f, n in facts.items() if n < facts[f[: min(2, len(f) - 1)]])
    common: dict[tuple[str, ...], tuple[str, ...]] = {}
    for _, fact in sorted((-n, f) for f, n in counts.items() if n >= fewest and f != ("",)):
        common.setdefault(fact[:3] if fact[2:3] == (">",) else fact, fact)  # One bound a field.
    return [CallsTool(*f) if len(f) == 1 else Field(*f) for f in islice(common.values(), most)]


def fields_that_part(pairs: Iterable[tuple[Answer, Answer]]) -> list[tuple[str, int, int]]:
    """Each field, the pairs that give it other values, and those in which both have it.

    `WHICH_TOOL` stands among them for the tools that are called.
    """
    differing, shared = Counter[str](), Counter[str]()
    for a, b in (map(_fields, pair) for pair in pairs):
        if a.keys() - {""} and b.keys() - {""}:
            shared[WHICH_TOOL] += 1
            differing[WHICH_TOOL] += a.keys() != b.keys()
        for tool in a.keys() & b.keys():
            for path in a[tool].keys() & b[tool].keys():
                shared[name := f"{tool}().{path}" if tool else path] += 1
                differing[name] += to_json(a[tool][path]) != to_json(b[tool][path])
    return [
        (name, -n, shared[name]) for n, name in sorted((-n, k) for k, n in differing.items()) if n
    ]


def _facts(fields: Fields, bounds: dict[tuple[str, str], set[float]]) -> Iterator[tuple[str, ...]]:
    yield from ((tool,) for tool in fields)
    for tool, path, value in _each(fields):
        yield tool, path
        if kind := _TYPES.get(type(value)):
            yield tool, path, " is ", kind
        if _is_number(value):
            below = (bound for bound in bounds.get((tool, path), ()) if bound < value)
            yield from ((tool, path, ">", _spelt(bound)) for bound in below)
        elif value is True or (isinstance(value, str) and 0 < len(value) <= _LONGEST_VALUE):
            yield tool, path, "=", _spelt(value)


def _deciles(numbers: Sequence[float]) -> set[float]:
    ordered = sorted(numbers)
    return {ordered[len(ordered) * tenth // 10] for tenth in range(10)}


def _each(fields: Fields) -> Iterator[tuple[str, str, Any]]:
    for tool, paths in fields.items():
        yield from ((tool, path, value) for path, values in paths.items() for value in values)


def _fields(answer: Answer) -> Fields:
    return _fields_in(answer.text, bool(answer.calls))


@lru_cache(maxsize=50_000)
def _fields_in(text: str, has_calls: bool) -> Fields:
    fields: Fields = {}
    for tool, root in _roots(text, has_calls):
        paths = fields.setdefault(tool, {})
        for steps, value in leaves(root):
            path = "".join("[]" if isinstance(step, int) else f".{step}" for step in steps)
            if steps:
                path = path.removeprefix(".").removesuffix("[]") or "[]"
                paths.setdefault(path, []).append(value)
    return fields


def _roots(text: str, has_calls: bool) -> Iterator[tuple[str, Any]]:
    """In each step: every call's tool and arguments, or else "" and the JSON that is all of it."""
    for found in filter(None, map(structure_of, text.split(STEP_BREAK))):
        if found.is_calls and has_calls:
            yield from ((call["name"], call["arguments"]) for call in found.value)
        else:
            yield "", found.value


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_above(value: float, bound: str) -> bool:
    try:
        return value > float(bound)
    except ValueError:
        return False


def _spelt(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)
