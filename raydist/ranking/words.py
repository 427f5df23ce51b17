"""What the answers' words say about each pair of models."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy import sparse

from raydist.distances.lexical import words
from raydist.ranking.blocks import BlockMeans


class WordOverlap:
    def __init__(self, models: Sequence[str], questions: Iterable[Mapping[str, str]]) -> None:
        """Each question is given as the models' answers, with blanks left out or empty."""
        self.similarity = BlockMeans(len(models))
        """The cosine of two models' sets of words."""
        self.coverage = BlockMeans(len(models))
        """The share of the column's words that the row's answer has."""
        self.length = BlockMeans(len(models))
        """On the diagonal, the characters in an answer."""
        self.questions = 0
        for number, answers in enumerate(questions):
            self.questions += 1
            texts = [answers.get(model, "") for model in models]
            ids: dict[str, int] = {}
            sets = [[ids.setdefault(w, len(ids)) for w in words(t)] if t else [] for t in texts]
            starts = np.cumsum([0, *map(len, sets)])
            used = np.array([id for found in sets for id in found], dtype=int)
            has = sparse.csr_array(
                (np.ones(len(used)), used, starts), shape=(len(models), len(ids) + 1)
            )
            shared = (has @ has.T).toarray()
            sizes = np.array([len(found) or np.nan for found in sets])
            self.similarity.add(number, shared / np.sqrt(np.outer(sizes, sizes)))
            self.coverage.add(number, shared / sizes + 0 * sizes[:, None])
            self.length.add(number, np.diag([float(len(text)) or np.nan for text in texts]))
