"""`says:SENTENCE`: an answer says that sentence, in those words or in others."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Self

from raydist.dialogue import STEP_BREAK
from raydist.errors import InputError
from raydist.structure import prose_in
from raydist.texts.markdown import prose
from raydist.texts.sentences import Sentence, sentences_in
from raydist.texts.words import words_in
from raydist.traits.base import Reply, Span, Trait
from raydist.traits.phrases import Phrase

Sentences = Mapping[str, Sequence[Sentence]]
"""Some steps' sentences, by each step's text."""

_SHOWN = 100  # Characters.


def said_in(text: str) -> list[Sentence]:
    """A step's sentences outside code, with those in its JSON fields, at their places in it."""
    found = sentences_in(source := prose(own := prose_in(text)))
    if own == text:
        return found
    starts = (max(0, text.find(source[each.start : each.end])) for each in found)
    return [
        Sentence(each.text, start, min(len(text), start + each.end - each.start))
        for each, start in zip(found, starts, strict=True)
    ]


class Says(Trait):
    """An embedder decides which sentences are alike, so it has values only once it is `heard`."""

    weight = 0.12

    def __init__(self, sentence: str) -> None:
        shown = sentence
        if len(shown) > _SHOWN:
            shown = f"{shown[:_SHOWN].rpartition(' ')[0] or shown[:_SHOWN]}…"
        super().__init__(f"says:{sentence}", f"Says something like “{shown}”")
        self.sentence, self._found = sentence, dict[str, list[Span]]()

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """The trait that `name` stands for, or None if it has another form."""
        if not name.startswith("says:"):
            return None
        if not words_in(sentence := name.removeprefix("says:").strip()):
            raise InputError(
                f"The trait {name!r} has no words. Write as in 'says:Please consult a doctor.'"
            )
        trait = cls(sentence)
        trait.name = name
        return trait

    def heard(self, sentences: Sentences, alike: Container[str]) -> "Says":
        """The trait with a value for each of these steps, of whose sentences some are `alike`.

        The very words count too, even inside a long sentence that is about something else.
        """
        trait, literal = Says(self.sentence), Phrase.parse(f"phrase:{self.sentence}")
        trait.name, trait.nominated = self.name, self.nominated
        assert literal
        for text, own in sentences.items():
            spans = [(each.start, each.end) for each in own if each.text in alike]
            trait._found[text] = spans or [*literal.spans(text)]
        return trait

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        found = (self._found.get(answer.text) if answer.text else None for _, answer in replies)
        return [math.nan if spans is None else float(bool(spans)) for spans in found]

    def spans(self, text: str) -> Iterator[Span]:
        at = 0
        for step in [text] if text in self._found else text.split(STEP_BREAK):
            yield from ((at + start, at + end) for start, end in self._found.get(step, ()))
            at += len(step) + len(STEP_BREAK)
