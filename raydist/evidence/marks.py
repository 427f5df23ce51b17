"""Finding the stretches of answers that show a trait, for the report to mark."""

from collections.abc import Mapping, Sequence
from itertools import islice

from raydist.distances.estimators import Clashes
from raydist.store.transcript import Marks
from raydist.traits.base import Span, Trait, in_each_step

_MOST = 30  # In one answer.


def marks_in(text: str, trait: Trait) -> list[Span]:
    """The first stretches of an answer, or of an episode's steps, that show a trait."""
    return [*islice(in_each_step(trait.spans, text), _MOST)]


def trait_marks(texts: Mapping[int, str], trait: Trait) -> Marks:
    """The marks in some rows' texts. A trait such as `length` has none."""
    if type(trait).spans is Trait.spans:
        return {}
    found = {row: marks_in(text, trait) for row, text in texts.items()}
    return {row: spans for row, spans in found.items() if spans}


def conflict_marks(texts: Mapping[int, str], clashes: Mapping[int, Clashes | None]) -> Marks:
    """In each row's text, the sentence that conflicts most with the other model's answer."""
    found = {}
    for row, text in texts.items():
        for sentence in own.worst.sentences if (own := clashes[row]) and own.worst else ():
            if (start := text.find(sentence)) >= 0:
                found[row] = [(start, start + len(sentence))]
    return found


def renumbered(marks: Marks, rows: Sequence[int]) -> Marks:
    """The marks of some rows, by their places in `rows`."""
    return {at: marks[row] for at, row in enumerate(rows) if row in marks} if marks else {}
