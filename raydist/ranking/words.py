"""What the answers' words say about each pair of models."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np
from scipy import sparse

from raydist.distances.lexical import words
from raydist.ranking.blocks import BlockMeans

Q = TypeVar("Q")


class WordOverlap:
    """Words weigh as in TF-IDF, with all answers to a question as one document.

    Those that come up whatever is asked show a model's manner, and the others what it knows.
    """

    def __init__(
        self,
        models: Sequence[str],
        questions: Sequence[Q],
        answers_to: Callable[[Q], Mapping[str, str]],
    ) -> None:
        """Blank answers are left out or empty. Each is read twice, so that none need be held."""
        self.similarity = BlockMeans(len(models))
        """The cosine of two models' words."""
        self.coverage = BlockMeans(len(models))
        """The share of the column's words, by weight, that the row's answer has."""
        self.length = BlockMeans(len(models))
        """On the diagonal, the characters in an answer."""

        def all_texts() -> Iterator[list[str]]:
            return ([own.get(m, "") for m in models] for own in map(answers_to, questions))

        uses = Counter[str]()
        for texts in all_texts():
            uses.update({word for text in texts if text for word in words(text)})
        for number, texts in enumerate(all_texts()):
            vocabulary, has = _incidence(texts)
            rarity = np.log((len(questions) + 1) / np.array([uses[word] for word in vocabulary]))
            shared = ((has * rarity**2) @ has.T).toarray()
            sizes = np.where(shared.diagonal() > 0, shared.diagonal(), np.nan)
            self.similarity.add(number, shared / np.sqrt(np.outer(sizes, sizes)))
            self.coverage.add(number, shared / sizes + 0 * sizes[:, None])
            self.length.add(number, np.diag([float(len(text)) or np.nan for text in texts]))

    def shared_questions(self, models: Sequence[int]) -> float:
        """How many the median pair of these models both answered, of the pairs that have any."""
        counts = np.triu(self.similarity.counts()[np.ix_(models, models)], 1)
        return float(np.median(counts[counts > 0])) if counts.any() else 0


def _incidence(texts: Sequence[str]) -> tuple[list[str], sparse.csr_array]:
    """The words, and texts × words. They are sorted, so that every process sums in one order."""
    sets = [words(text) if text else frozenset[str]() for text in texts]
    ids = {word: at for at, word in enumerate(sorted({word for own in sets for word in own}))}
    used = np.array([at for own in sets for at in sorted(map(ids.__getitem__, own))], dtype=int)
    starts = np.cumsum([0, *map(len, sets)])
    return [*ids], sparse.csr_array((np.ones(len(used)), used, starts), (len(sets), len(ids)))
