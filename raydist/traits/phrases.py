"""Words, and the traits `phrase:WORDS` and `opening:WORDS`."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import polars as pl
import regex

from raydist.errors import InputError
from raydist.texts.words import UNSPACED, spaced
from raydist.traits.base import Reads, Span, Trait

# These patterns are read by polars too, so they keep to what Rust's and Python's engines share.
_EMOJI = r"\p{Emoji_Presentation}\p{Extended_Pictographic}"
_ALONE = rf"[{UNSPACED}]+|[{_EMOJI}]"
"""Words that no space need part from their neighbours. A text must be `spaced` to find them."""
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}\x{{FE0F}}]]"
WORD = rf"{_ALONE}|{_LETTER}+(?:['’]{_LETTER}+)*"
BREAKS = ".!?:;{}\n。！？：；।؟"  # noqa: RUF001
"""No phrase goes past one of these."""


def _compiled(pattern: str) -> "regex.Pattern[str]":
    return regex.compile(pattern.replace(r"\x{FE0F}", "\ufe0f"), regex.V1)


_WORD = _compiled(WORD)
_IS_ALONE = _compiled(_ALONE).fullmatch
_NO_WORD = rf"[^\p{{L}}\p{{N}}{_EMOJI}{BREAKS}]"


def normal(text: str) -> str:
    """The text as phrases are spelt."""
    return spaced(text.lower().replace("’", "'"))


def joined(words: Sequence[str]) -> str:
    """Words with spaces between, unless their script has none."""
    parts = (
        ("" if not at or (_IS_ALONE(words[at - 1]) and _IS_ALONE(word)) else " ") + word
        for at, word in enumerate(words)
    )
    return "".join(parts)


def _cue(words: Sequence[str]) -> str:
    """The words in a row. polars folds one letter to one, so it would not find ß in SS."""
    if any(len(word.casefold()) > len(word) for word in words):
        return ""
    spelt = (pl.escape_regex(word).replace("'", "['’]") for word in words)
    return f"(?i:{'[^a-z0-9]*'.join(spelt)})|[ßẞİıﬀ-ﬆ]"


class Phrase(Trait):
    """Some words in a row, in any case, whatever commas or emphasis come between them."""

    group, weight = "writes", 0.5

    def __init__(self, words: Sequence[str], *, opening: bool = False) -> None:
        self._between = _NO_WORD
        self.words, self.opening, text = tuple(words), opening, joined(words)
        self.reads = Reads.STEPS if opening else Reads.WHOLE
        self.cue = _cue(self.words)
        kind, verb = ("opening", "Opens with") if opening else ("phrase", "Says")
        super().__init__(f"{kind}:{text}", f"{verb} “{text}”")

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """The phrase or opening that `name` stands for, or None if it has neither form."""
        kind, colon, text = name.partition(":")
        if not (colon and kind in ("phrase", "opening")):
            return None
        if not (words := _WORD.findall(normal(text))):
            raise InputError(f"The trait {name!r} has no words. Write as in '{kind}:let me know'.")
        phrase = cls(words, opening=kind == "opening")
        phrase.name = name
        phrase._between = rf"(?:{_NO_WORD}|[{BREAKS}])"  # The user's may span sentences.
        return phrase

    def spans(self, text: str) -> Iterator[Span]:
        if self.opening:
            first = _WORD.search(text)
            found = self._pattern.match(text, first.start()) if first else None
            yield from [found.span()] if found else []
        else:
            yield from (match.span() for match in self._pattern.finditer(text))

    @cached_property
    def _pattern(self) -> "regex.Pattern[str]":
        def spelt(word: str) -> str:
            letters = regex.escape(word).replace("'", "['’]")
            if _IS_ALONE(word):
                return letters
            # The look back comes last, so that the engine can scan for the letters.
            return rf"(?i:{letters}(?<!{_LETTER}['’]?{letters}))(?!['’]?{_LETTER})"

        return _compiled(f"{self._between}{{0,20}}".join(map(spelt, self.words)))
