"""One minus the cosine between two answers' sets of words. It needs no model."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from raydist.distances.base import TextDistance
from raydist.texts.words import EMOJI, words_in


@lru_cache(maxsize=500)
def words(text: str) -> frozenset[str]:
    """The set of a text's words. A text of symbols alone is one word, and five stars are five."""
    said = words_in(text) or [text]
    if text.isascii():
        return frozenset(said)
    emoji = Counter(word for word in said if not word.isascii() and EMOJI.match(word))
    return frozenset([*said, *(f"{sign}{n}" for sign in emoji for n in range(1, emoji[sign]))])


def lexical_distance(first: str, second: str) -> float:
    a, b = words(first), words(second)
    return 1 - len(a & b) / math.sqrt(len(a) * len(b))


class LexicalDistance(TextDistance):
    def between(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return [lexical_distance(*pair) for pair in pairs]
