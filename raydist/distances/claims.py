"""Cutting two answers into claims, and finding which of them are about the same thing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from raydist.texts.idioms import with_amounts_in_digits
from raydist.texts.language import language_of
from raydist.texts.markdown import prose
from raydist.texts.quantities import Quantity, has_decimal_comma, quantities_in
from raydist.texts.sentences import sentences_in
from raydist.texts.words import with_emoji_named, words_in

Vectors = Mapping[str, NDArray[np.float32]]

_JOINERS = "and|but|so|while|whereas|though|although|then|since|because|as"
_CLAUSE_END = regex.compile(
    rf"(?<=(?:\S+ ){{3}}\S+)(?:[;:]|,(?= (?:{_JOINERS}|with|making|which)\b)) (?=(?:\S+ ){{3}})"
    "|\uff1b"
)
_FIRST, _LAST = 200, 100  # Of a longer answer, the sentences that are read.
_CONTEXT, _CONTEXT_GAP = 3, 0.3  # Sentences, and how far their cosine may be below the best.
_LEAST_ALIKE = 0.25


@dataclass(frozen=True)
class Statement:
    """A sentence."""

    written: str
    text: str
    """As the models read it: without Markdown, and with its amounts in digits."""
    quantities: Sequence[Quantity]
    first_text: str
    """`text` before any amount was respelt, which is where the quantities are."""

    @property
    def clauses(self) -> list[str]:
        """An NLI model misses a conflict in a claim that goes on to say something more."""
        parts = (regex.sub(f"^(?:{_JOINERS}) ", "", part) for part in _CLAUSE_END.split(self.text))
        said = [regex.sub("^which ", "this ", part) for part in parts if part]
        return [f"{part}." if part[-1].isalnum() else part for part in said]


class Claim(NamedTuple):
    text: str
    sentence: Statement
    context: str
    """The other answer's sentences that are most like it."""
    own_words: Sequence[str]
    """Those that the other answer lacks, as they are written."""


@lru_cache(maxsize=2000)
def statements_in(answer: str) -> tuple[Statement, ...]:
    """Code is left out."""
    language, found = language_of(answer) or "en", sentences_in(prose(answer))
    statements = []
    for sentence in found[:_FIRST] + found[_FIRST:][-_LAST:]:
        text = " ".join(with_amounts_in_digits(with_emoji_named(sentence.text), language).split())
        quantities = quantities_in(text, decimal_comma=has_decimal_comma(language))
        statements.append(Statement(answer[sentence.start : sentence.end], text, quantities, text))
    return tuple(statements)


def spelt_as(these: Sequence[Statement], others: Sequence[Statement]) -> list[Statement]:
    """`these`, with the others' spelling of equal amounts. To a model, 0.5 g contradicts 500 mg."""
    known = [(q, other.text) for other in others for q in other.quantities if q.kind][:_FIRST]

    def respelt(statement: Statement) -> Statement:
        text = statement.text
        for own in reversed(statement.quantities):
            twin, source = next(((q, s) for q, s in known if own.kind and q.equals(own)), (own, ""))
            if source and (twin.unit != own.unit or not (twin.borrows or own.borrows)):
                spelling = source[twin.number.start : twin.end]
                spelling += f" {twin.unit}s" if twin.borrows else ""
                text = text[: own.number.start] + spelling + text[own.end :]
        return replace(statement, text=text)

    return [*map(respelt, these)]


class Alignment:
    """Two answers' statements, and how alike their `vectors` say that they are."""

    def __init__(self, a: Sequence[Statement], b: Sequence[Statement], vectors: Vectors) -> None:
        self.a, self.b, self._vectors = a, b, vectors

    def alike(self) -> NDArray[np.float32]:
        """For each sentence of `a` and of `b`, the cosine of their most alike clauses."""
        (rows, first), (columns, second) = self._table(self.a), self._table(self.b)
        by_row = np.maximum.reduceat(first @ second.T, rows, axis=0)
        return np.asarray(np.maximum.reduceat(by_row, columns, axis=1))

    def links(self) -> Iterator[tuple[Claim, Claim, float]]:
        """Each claim that one answer has alone, the nearest such of the other, and their cosine."""
        first, second = self._claims(self.a, self.b), self._claims(self.b, self.a)
        if not (first and second):
            return
        rows, columns = (np.array([self._vectors[c.text] for c in x]) for x in (first, second))
        alike, is_short = rows @ columns.T, min(len(first), len(second)) <= 2
        nearest = {*enumerate(alike.argmax(axis=1))}
        nearest |= {(row, column) for column, row in enumerate(alike.argmax(axis=0))}
        for row, column in sorted(nearest):
            is_mutual = alike[row, column] >= max(alike[row].max(), alike[:, column].max())
            if alike[row, column] >= _LEAST_ALIKE or (is_short and is_mutual):
                yield first[row], second[column], float(alike[row, column])

    def _claims(self, own: Sequence[Statement], others: Sequence[Statement]) -> list[Claim]:
        starts, table = self._table(others)
        shared, claims = {clause for other in others for clause in other.clauses}, []
        known = {word for other in others for word in words_in(other.text)}
        for statement in own:
            for clause in (clause for clause in statement.clauses if clause not in shared):
                alike = np.maximum.reduceat(table @ self._vectors[clause], starts)
                nearest = sorted(np.argsort(-alike, kind="stable")[:_CONTEXT])
                near = (others[n].text for n in nearest if alike[n] >= alike.max() - _CONTEXT_GAP)
                words = regex.findall(r"\p{L}[\p{L}\d]*", clause[:1].lower() + clause[1:])
                own_words = [word for word in words if word.casefold() not in known]
                claims.append(Claim(clause, statement, " ".join(near), own_words))
        return claims

    def _table(self, side: Sequence[Statement]) -> tuple[list[int], NDArray[np.float32]]:
        """Where each sentence's clauses start, and the vectors of them all."""
        starts = np.cumsum([0, *(len(statement.clauses) for statement in side)])[:-1]
        return starts.tolist(), np.array([self._vectors[c] for s in side for c in s.clauses])
