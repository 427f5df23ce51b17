"""A trait of the user's own: a regular expression or a function, with a name."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import regex

from raydist.errors import InputError, gist
from raydist.functions import Function
from raydist.results.comparison import ON_AVERAGE
from raydist.traits.base import Reads, Reply, Span, Trait, Values, scaled_gaps

_MOST_SECONDS = 2  # On one answer.


class Matches(Trait):
    def __init__(self, name: str, pattern: "regex.Pattern[str]") -> None:
        super().__init__(name, f"Shows your trait “{name}”")
        self._pattern = pattern

    @classmethod
    def parse(cls, term: str) -> Self:
        name, _, pattern = term.partition("=")
        if not (pattern and regex.fullmatch(r"\w[\w .-]*", name := name.strip())):
            raise InputError(
                "--trait takes NAME=REGEX, with a name of letters, digits and hyphens, as in "
                f"'apologises=(?i)sorry'. It can't read {term!r}."
            )
        try:
            return cls(name, regex.compile(pattern))
        except (regex.error, OverflowError, RecursionError, ValueError) as error:
            raise InputError(
                f"The trait {name!r} has a bad regular expression, {pattern} ({gist(error)}). "
                "Put a backslash before any of ( ) [ ] * + ? that is meant as it stands."
            ) from None

    def spans(self, text: str) -> Iterator[Span]:
        try:
            yield from (m.span() for m in self._pattern.finditer(text, timeout=_MOST_SECONDS))
        except TimeoutError:
            raise InputError(
                f"The trait {self.name!r} took over {_MOST_SECONDS} seconds on one answer. Its "
                "regular expression probably nests repeats, as (a+)+ does: simplify it."
            ) from None


class Computed(Trait):
    """It is a share of the answers, until the function returns something other than 0 or 1."""

    reads = Reads.WHOLE

    def __init__(self, name: str, function: Function) -> None:
        super().__init__(name, f"Shows your trait “{name}”")
        self._function, self._known = function, dict[str, float]()

    @property
    def is_share(self) -> bool:
        return not any(value < 0 or value > 1 for value in self._known.values())

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        for _, answer in replies:
            if answer.text and answer.text not in self._known:
                value = self._known[answer.text] = self._function.number(answer.text)
                if not (math.isnan(value) or value in (0, 1)):
                    self.unit = ON_AVERAGE
        return [self._known.get(answer.text, math.nan) for _, answer in replies]

    def gaps(self, a: Values, b: Values) -> Values:
        return scaled_gaps(a, b)
