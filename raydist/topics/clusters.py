"""A tree made from prompts: clusters of their embeddings, each named by its distinctive words."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.linear_model import SGDClassifier

from raydist.texts.words import spaced, words_in
from raydist.topics.tree import Node

MOST_EMBEDDED = 8000
"""Ward's method holds the distance between every two of these."""

_LEVELS = (6, 24, 64)  # The clusters on each, in a pool that is large enough.
_SMALLEST_MEAN = 12  # Prompts in a leaf.
_READ, _WORDS = 1000, 3
_WORD = regex.compile(r"[\p{L}\p{M}]{2,30}")


class Clusters(NamedTuple):
    nodes: list[Node]
    leaves: list[str]
    """Each text's."""


def clusters(
    texts: Sequence[str], embed: Callable[[Sequence[str]], NDArray[np.float32]]
) -> Clusters:
    """`texts` are in random order. Past `MOST_EMBEDDED`, they are placed by their words."""
    texts = _without_boilerplate(texts)
    sample = texts[:MOST_EMBEDDED]
    most = max(2, len(sample) // _SMALLEST_MEAN)
    sizes = [size for size in _LEVELS if 2 * size <= most and size < _LEVELS[-1]]
    sizes.append(min(most, _LEVELS[-1]))
    merges = hierarchy.ward(embed(sample))
    paths = np.column_stack([hierarchy.fcluster(merges, size, "maxclust") for size in sizes])
    namer, nodes, leaves = _Namer(sample), list[Node](), [""] * len(sample)

    def split(rows: NDArray[np.int64], level: int, parent: str | None) -> None:
        groups = [rows[paths[rows, level] == label] for label in np.unique(paths[rows, level])]
        for number, group in enumerate(sorted(groups, key=lambda g: (-len(g), g[0])), 1):
            id = parent
            if len(groups) > 1 or not parent:  # An only child would be its parent over again.
                id = f"{parent}.{number}" if parent else str(number)
                nodes.append(Node(id, namer.name(group, rows), parent))
            for row in group:
                leaves[row] = str(id)
            if level + 1 < len(sizes):
                split(group, level + 1, id)

    split(np.arange(len(sample)), 0, None)
    return Clusters(nodes, leaves + _placed(texts[len(sample) :], sample, leaves))


def _without_boilerplate(texts: Sequence[str]) -> list[str]:
    """A line that a third of the prompts have is their template, and would fill the embedder."""
    counts = Counter(line for text in texts[:MOST_EMBEDDED] for line in set(text.splitlines()))
    least = max(10, min(len(texts), MOST_EMBEDDED) / 3)
    own = ("\n".join(x for x in text.splitlines() if counts[x] < least) or text for text in texts)
    return [text[:_READ] for text in own]


class _Namer:
    def __init__(self, texts: Sequence[str]) -> None:
        vectorizer = CountVectorizer(binary=True, analyzer=_naming_words)
        # The last text is a stand-in, which keeps the vocabulary from being empty.
        self._has = vectorizer.fit_transform([*texts, "prompts"])[:-1]
        self._words, self._taken = vectorizer.get_feature_names_out(), set[str]()

    def name(self, rows: NDArray[np.int64], parent: NDArray[np.int64]) -> str:
        """Words that many of its prompts have, and few others: in the pool, and in its parent."""
        inside, above, total = (self._count(each) for each in (rows, parent, slice(None)))
        share, scores = inside / len(rows), np.zeros(len(inside))
        for counts, size in ((total, self._has.shape[0]), (above, len(parent))):
            others = (counts - inside + 1) / (size - len(rows) + 2)
            scores += share * np.log((share + 1e-9) / others)
        words: list[str] = []
        for at in np.lexsort((self._words, -np.where(inside > 0, scores, -np.inf)))[:20]:
            word, enough = self._words[at], len(words) >= _WORDS
            if not inside[at] or (enough and ", ".join(words) not in self._taken):
                break
            if not any(
                word[:5] == other[:5] or word.rstrip("s") == other.rstrip("s") for other in words
            ):
                words.append(word)
        name = ", ".join(words) or "other"
        self._taken.add(name := f"{name} {len(self._taken)}" if name in self._taken else name)
        return name

    def _count(self, rows: object) -> NDArray[np.int64]:
        return np.asarray(self._has[rows].sum(axis=0)).ravel()


def _naming_words(text: str) -> list[str]:
    return [w for w in words_in(text) if w not in ENGLISH_STOP_WORDS and _WORD.fullmatch(w)]


def _placed(texts: Sequence[str], sample: Sequence[str], leaves: Sequence[str]) -> list[str]:
    """A linear model of the sample's words, which is a hundred times as fast as the embedder."""
    if not texts or len(set(leaves)) == 1:
        return [leaves[0]] * len(texts)
    words = TfidfVectorizer(
        sublinear_tf=True, preprocessor=lambda text: spaced(text.lower()), token_pattern=r"\w+|\S"
    )
    model = SGDClassifier(alpha=1e-5, max_iter=10, tol=None, random_state=0)
    return list(
        map(str, model.fit(words.fit_transform(sample), leaves).predict(words.transform(texts)))
    )
