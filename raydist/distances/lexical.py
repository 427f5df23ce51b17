"""One minus the cosine between two answers' sets of words. It needs no model."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from raydist.distances.base import TextDistance

# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W{_UNSPACED}]+")


@lru_cache(maxsize=5000)
def words(text: str) -> frozenset[str]:
    """The set of a text's words, in lower case. A text of symbols alone is one word."""
    return frozenset(_WORD.findall(text.casefold()) or [text])


class LexicalDistance(TextDistance):
    def between(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        sets = ((words(a), words(b)) for a, b in pairs)
        return [1 - len(a & b) / math.sqrt(len(a) * len(b)) for a, b in sets]
