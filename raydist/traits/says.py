"""`says:SENTENCE`: an answer says that sentence, in those words or in others."""

import math
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from raydist.dialogue import to_json
from raydist.errors import InputError
from raydist.structure import is_prose, leaves, structure_of
from raydist.texts.markdown import prose
from raydist.texts.sentences import sentences_in
from raydist.texts.words import words_in
from raydist.traits.base import Reply, Span, Trait, in_each_step
from raydist.traits.phrases import Phrase

_SHOWN, _LONGEST_PLAIN = 100, 400  # Characters.
_FORMATTING = re.compile(r"[\n{}|]|</?[\w:-]+[ >]|[:\uff1a]$")


class Said(NamedTuple):
    """A sentence, and where it is in its step."""

    text: str
    span: Span
    is_plain: bool
    """It is no heading, no markup, and does not lead in to a list."""


def said_in(text: str) -> list[Said]:
    """A step's sentences outside code, and those in its JSON fields."""
    if not (structure := structure_of(text)):
        return [*_sentences(prose(text))]
    found = [*_sentences(prose(structure.prose))]
    for _, value in reversed([*leaves(structure.value)]):
        if isinstance(value, str) and len(words_in(value)) > 1:
            for each in _sentences(value):
                start = text.find(spelt := to_json(value[slice(*each.span)])[1:-1])
                span = (start, start + len(spelt)) if start >= 0 else (0, 0)
                found.append(Said(each.text, span, each.is_plain and is_prose(value)))
    return found


def _sentences(text: str) -> Iterator[Said]:
    for sentence, start, end in sentences_in(text):
        source = text[start:end].rstrip("*_ ")
        is_heading = text.startswith("#", text.rfind("\n", 0, start) + 1)
        is_plain = not (is_heading or _FORMATTING.search(source) or len(source) > _LONGEST_PLAIN)
        yield Said(sentence, (start, end), is_plain)


class Says(Trait):
    """An embedder decides which sentences are alike, so it has values only once it is `heard`."""

    weight = 0.12

    def __init__(self, sentence: str) -> None:
        shown = sentence
        if len(shown) > _SHOWN:
            shown = f"{shown[:_SHOWN].rpartition(' ')[0] or shown[:_SHOWN]}…"
        super().__init__(f"says:{sentence}", f"Says something like “{shown}”")
        self.sentence, self._found = sentence, dict[str, list[Span]]()
        self.near_misses: dict[str, str] = {}
        """For some steps that lack the trait, a sentence of theirs that comes `near` to it."""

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

    def heard(
        self, steps: Mapping[str, Sequence[Said]], alike: Container[str], near: Container[str] = ()
    ) -> "Says":
        """The trait with a value for each of these steps, of whose sentences some are `alike`.

        A user's very words count too, wherever they stand.
        """
        trait = Says(self.sentence)
        trait.name, trait.nominated = self.name, self.nominated
        literal = None if self.nominated else Phrase.parse(f"phrase:{self.sentence}")
        for text, own in steps.items():
            spans = [each.span for each in own if each.text in alike]
            trait._found[text] = spans or ([*literal.spans(text)] if literal else [])
            if not trait._found[text] and (misses := [s.text for s in own if s.text in near]):
                trait.near_misses[text] = misses[0]
        return trait

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        found = (self._found.get(answer.text) if answer.text else None for _, answer in replies)
        return [math.nan if spans is None else float(bool(spans)) for spans in found]

    def spans(self, text: str) -> Iterable[Span]:
        if text in self._found:
            return self._found[text]
        return in_each_step(lambda step: self._found.get(step, ()), text)
