"""A function of the user's that stands for a model, a trait or a distance."""

import dis
import functools
import inspect
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

from raydist.errors import InputError
from raydist.hashing import digest

_PLAIN = (str, bytes, int, float, type(None))


class Function:
    """It is called in the caller's own process, so it need not pickle, and raises as it would."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self.call, self.raised = call, False
        named = call.func if isinstance(call, functools.partial) else call
        self.name: str = getattr(named, "__name__", type(named).__name__).strip("<>")

    def number(self, *texts: str) -> float:
        """Its value, as a trait's or a distance's. NaN where it returns None."""
        value = self.call(*texts)
        with suppress(TypeError, ValueError):
            if not isinstance(value, str | bytes):
                number = math.nan if value is None else float(value)
                return number if math.isfinite(number) else math.nan
        raise InputError(f"The function {self.name} must return a number, not {value!r:.60}.")

    @property
    def fingerprint(self) -> str:
        """Its code and the settings that it reads, with those of the functions that it calls.

        Lists, sets and counters are left out: they are how a function keeps state.
        """
        return digest([*_facts(self.call, {}, getattr(self.call, "__module__", None))])


def _facts(value: Any, seen: dict[int, Any], home: str | None) -> Iterator[str]:
    """`home` is the module whose functions are followed. A library's go by their names."""
    if isinstance(value, _PLAIN):
        yield repr(value)
        return
    if id(value) in seen:
        return
    seen[id(value)] = value
    parts: list[Any] = []
    if isinstance(value, tuple):
        parts = list(value)
    elif isinstance(value, frozenset):
        parts = sorted(map(repr, value))
    elif isinstance(value, dict) and not isinstance(value, Counter | defaultdict):
        parts = [part for item in value.items() for part in item]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_names, *value.co_consts]
    elif isinstance(value, functools.partial):
        parts, home = [value.func, *value.args, *value.keywords.values()], value.func.__module__
    elif inspect.ismethod(value):
        parts = [value.__func__, value.__self__]
    elif inspect.isfunction(value):
        parts = _read_by(value) if value.__module__ == home else [value.__qualname__]
    elif inspect.isclass(value):
        own = vars(value).values() if value.__module__ == home else ()
        parts = [value.__qualname__, *filter(inspect.isfunction, own)]
    elif hasattr(value, "__wrapped__"):
        parts = [value.__wrapped__]
    elif type(value).__module__ == home:
        parts = [type(value), _without_counters(getattr(value, "__dict__", None))]
    for part in parts:
        yield from _facts(part, seen, home)


def _read_by(function: Any) -> list[Any]:
    codes, steps = [function.__code__], list[dis.Instruction]()
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        steps += dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    values = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            values[name] = cell.cell_contents
    written = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    read = [values[name] for name in sorted(values.keys() - written)]
    if any(step.opname == "STORE_SUBSCR" for step in steps):
        read = [*map(_without_counters, read)]
    return [codes[0], function.__defaults__, *(function.__kwdefaults__ or {}).values(), *read]


def _without_counters(value: Any) -> Any:
    if type(value) is not dict:
        return value
    return {key: item for key, item in value.items() if type(item) is not int}
