"""A trait of the user's own: a regular expression with a name."""

from collections.abc import Iterator
from typing import Self

import regex

from raydist.errors import InputError, gist
from raydist.traits.base import Span, Trait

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
