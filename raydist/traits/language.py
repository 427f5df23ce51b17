"""Whether an answer is in another language than its question."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from raydist.traits.base import Reply, Trait
from raydist.traits.formatting import prose

_READ, _SURE = 160, 0.85  # Characters, and a probability.
_ENGLISH = frozenset(
    "the and that with this you your it not from what how can which would there some about".split()
)
_OFTEN_ENGLISH = _ENGLISH.union("for are is of to have be an as by or was will in on a".split())
# Close relatives are left out, or they would share a text's probability between them.
_LANGUAGES = """am ar bg bn ca cs da de el en es et eu fa fi fr gu he hi hr hu hy id is it ja ka kk
km kn ko lo lt lv ml mr my nl pa pl pt ro ru sl sq sv sw ta te th tl tr uk ur vi zh zxx""".split()
_CODE = re.compile(r"[{}\\]|[\w)]\(\w*[),]|^\s*(?:def|class|import) |[=;]\s*$", re.MULTILINE)


class OtherLanguage(Trait):
    """Where a question's language is unclear, the commonest one in the batch stands for it.

    An answer too short to tell, or one of code alone, counts as being in the right language.
    """

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        texts = {text for question, answer in replies for text in (question.text, answer.text)}
        languages = {text: language_of(text) for text in texts}
        asked = Counter(languages[question.text] for question, _ in replies)
        given = Counter(languages[answer.text] for _, answer in replies)
        known = sorted(filter(None, asked or given)) or sorted(filter(None, given))
        usual = max(known, key=lambda language: (asked[language], given[language]), default=None)
        return [
            float(languages[answer.text] not in (None, languages[question.text] or usual))
            if answer.text
            else math.nan
            for question, answer in replies
        ]


def language_of(text: str) -> str | None:
    """The ISO code of the language in which a text starts, or None if that is unclear."""
    start = prose(text).lstrip()[:_READ].rstrip()
    # Most text is plain English, which needs neither the identifier's time nor its loading.
    words = _OFTEN_ENGLISH.intersection(start.lower().split())
    if start.isascii() and len(words) > 2 and not words.isdisjoint(_ENGLISH):
        return "en"
    if len(start.encode()) < 20 or _CODE.search(start):
        return None
    language, probability = _identifier().classify(start)
    return language if probability >= _SURE and language != "zxx" else None  # zxx: no language.


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(_LANGUAGES)
    return identifier
