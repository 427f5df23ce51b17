"""Identifying the language of a text."""

import re
from functools import cache
from typing import Any

from raydist.texts.markdown import prose

_READ, _SURE = 160, 0.85  # Characters, and a probability.
_ENGLISH = frozenset(
    "the and that with this you your it not from what how can which would there some about".split()
)
_OFTEN_ENGLISH = _ENGLISH.union("for are is of to have be an as by or was will in on a".split())
# Close relatives are left out, or they would share a text's probability between them.
_LANGUAGES = """am ar bg bn ca cs da de el en es et eu fa fi fr gu he hi hr hu hy id is it ja ka kk
km kn ko lo lt lv ml mr my nl pa pl pt ro ru sl sq sv sw ta te th tl tr uk ur vi zh zxx""".split()
_CODE = re.compile(r"[{}\\]|[\w)]\(\w*[),]|^\s*(?:def|class|import) |[=;]\s*$", re.MULTILINE)


def language_of(text: str) -> str | None:
    """The ISO code of the language in which a text starts, or None if that is unclear."""
    start = prose(text).lstrip()[:_READ].rstrip()
    # Most text is plain English, which needs neither the identifier's time nor its loading.
    words = _OFTEN_ENGLISH.intersection(start.lower().split())
    if start.isascii() and len(words) > 2 and not words.isdisjoint(_ENGLISH):
        return "en"
    if len(start.encode()) < 20 or _CODE.search(start):
        return None
    language, probability = identifier().classify(start)
    return language if probability >= _SURE and language != "zxx" else None  # zxx: no language.


@cache
def identifier() -> Any:
    """The model that tells languages apart. It takes half a second to load."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    loaded = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    loaded.set_languages(_LANGUAGES)
    return loaded
