"""Telling the texts that a model for English can't read."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import regex

from raydist.texts.words import EMOJI, words_in

_FOREIGN = regex.compile(r"(?![\p{Latin}\p{Common}\p{Inherited}])\p{L}")
_SYMBOL = regex.compile(r"\p{Greek}[\p{Latin}\d_]*")  # As in mathematics, or μg.
_UNUSUAL = regex.compile(rf"{_FOREIGN.pattern}|\p{{M}}|{EMOJI.pattern}")
_SHARE = 1 / 3


def is_latin(text: str) -> bool:
    """Whether it has no other script, no emoji and no loose accent."""
    return text.isascii() or not _UNUSUAL.search(text)


@lru_cache(maxsize=5000)
def foreign_words(text: str) -> tuple[str, ...]:
    """Those in a script other than Latin."""
    if is_latin(text):
        return ()
    return tuple(w for w in words_in(text) if _FOREIGN.search(w) and not _SYMBOL.fullmatch(w))


def script_of(text: str) -> str | None:
    """The other script that a third of its words are in, as Unicode's names have it: THAI, CJK."""
    if not (words := foreign_words(text)) or len(words) < _SHARE * len(words_in(text)):
        return None
    scripts = Counter(unicodedata.name(word[0], "OTHER").split()[0] for word in words[:200])
    script, _ = scripts.most_common(1)[0]
    return "CJK" if script.startswith(("HIRAGANA", "KATAKANA")) else script


def differences(texts: Sequence[str]) -> list[str]:
    """Each text's words that not all have; or the whole text, if it has none of its own.

    An English frame around a Thai translation tells two answers apart no better than no frame.
    """
    words = [words_in(text) for text in texts]
    shared = set.intersection(*map(set, words)) if words else set()
    own = (" ".join(word for word in each if word not in shared) for each in words)
    return [said or text for said, text in zip(own, texts, strict=True)]


def part_by_signs(first: str, second: str) -> bool:
    """Whether a third of what tells two texts apart is emoji, or another script inside Latin.

    An emoji that only one of them adds is decoration, and does not count.
    """
    if is_latin(first) and is_latin(second):
        return False
    a, b = set(words_in(first)), set(words_in(second))
    emoji = [{word for word in own if EMOJI.match(word)} for own in (a - b, b - a)]
    signs = {
        word for text in (first, second) if not script_of(text) for word in foreign_words(text)
    }
    signs |= emoji[0] | emoji[1] if all(emoji) else set()
    return bool(signs) and len(signs & (a ^ b)) >= _SHARE * len(a ^ b)
