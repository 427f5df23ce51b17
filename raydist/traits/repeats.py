"""Finding an answer that goes round in a loop."""

import re

from raydist.texts.markdown import prose
from raydist.traits.base import Span

_LONGEST_TAIL = 3000
_PROBE, _TIMES = 16, 3
_LETTER = re.compile(r"[^\W\d_]")
_ITEM_NUMBER = re.compile(r"\n(\d+)(?=[.)] )")


def loops(text: str) -> list[Span]:
    """The repeats of a stretch that comes three times or more in a row, its numbering aside.

    A loop ends only when the tokens do, so it is looked for in the answer's last part. A few probes
    there give the period, which needs no notion of a word, and so works in any script.
    """
    text = _ITEM_NUMBER.sub(lambda number: "\n" + "0" * len(number[1]), prose(text))
    start = max(0, len(text) - _LONGEST_TAIL)
    for end in (len(text), (start + 3 * len(text)) // 4, (start + len(text)) // 2):
        probe = text[max(0, end - _PROBE) : end]
        if not _LETTER.search(probe) or (before := text.rfind(probe, start, end - 1)) < 0:
            continue
        period = end - _PROBE - before
        reach = max(period * (_TIMES - 1), 2 * _PROBE)
        if end - reach - period < 0:
            continue
        if text[end - reach - period : end - period] == text[end - reach : end]:
            return [(end - reach, end)]
    return []
