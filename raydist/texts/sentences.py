"""An answer's sentences, without its Markdown."""

from collections.abc import Iterator
from typing import NamedTuple

import regex
from icu4py.breakers import SentenceBreaker

from raydist.texts.words import words_in

_MARKER = regex.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,3}[.)]|#{1,6})\s+)*")
_ABBREVIATED = regex.compile(
    r"\b(?:Dr|Mrs?|Ms|Prof|St|Mt|Gen|Sen|Rep|Gov|Jr|vs|(?:\p{L}\.)+\p{L}|(?<!(?i:vitamin|hepatitis"
    r"|type|group|°) ?)\p{Lu})\.\s*$"
)
_SHORTEST, _LONGEST = 4, 600  # Words, and characters.
# Thai ends a sentence with a space, and some answers never end one.
_PART = regex.compile(
    rf"(?=\S)(?:(?:(?!(?<=\p{{Thai}}{{20}}) \p{{Thai}}).){{1,{_LONGEST}}}(?<!\s)(?=\s|$)"
    rf"|\S{{1,{_LONGEST}}})"
)


class Sentence(NamedTuple):
    text: str
    start: int
    end: int


def sentences_in(text: str) -> list[Sentence]:
    """A fragment, such as "No." or a list's item, joins its neighbours."""
    spans: list[tuple[int, int]] = []
    is_open = False
    for start, end in _pieces(text):
        is_short = len(words_in(text[start:end])) < _SHORTEST
        is_item = is_short and spans and "\n" in text[spans[-1][1] : start]
        is_item = is_item and text[spans[-1][1] - 1] not in ".!?。"
        if (is_open or is_item) and end - spans[-1][0] <= _LONGEST:
            start = spans.pop()[0]
        spans.append((start, end))
        is_open = len(words_in(text[start:end])) < _SHORTEST
        is_open |= bool(_ABBREVIATED.search(text[max(start, end - 30) : end]))
    return [Sentence(_plain(text[start:end]), start, end) for start, end in spans]


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    for line in regex.finditer(r".+", text):
        marker = _MARKER.match(line[0])
        at = line.start() + (marker.end() if marker else 0)
        if line[0].lstrip().startswith(("```", "~~~")):
            continue
        for sentence in SentenceBreaker(text[at : line.end()], "und"):
            for part in _PART.finditer(sentence):
                if words_in(part[0]):
                    yield at + part.start(), at + part.end()
            at += len(sentence)


def _plain(text: str) -> str:
    text = regex.sub(r"\*\*|__|`", "", text)
    text = regex.sub(rf"(?<=\p{{P}}) *\n{_MARKER.pattern}", " ", text)
    text = regex.sub(rf" *\n{_MARKER.pattern}| \| ", ", ", text)
    return " ".join(text.strip("| ").split())
