"""One minus the cosine between the sentence embeddings of two whole answers."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

from raydist.distances.base import TextDistance
from raydist.distances.lexical import lexical_distance
from raydist.errors import InputError, gist
from raydist.models.checkpoint import Checkpoint
from raydist.texts.scripts import part_by_signs

# Room for special tokens, and for a window's text to split differently once it stands alone.
_MARGIN = 16
_GIST = 96  # Tokens.


def load_embedder(embedder: Checkpoint) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = embedder.folder()
    try:
        return SentenceTransformer(folder, device="cpu")
    except Exception as error:
        raise InputError(
            f"Can't load the embedder {embedder.location} ({gist(error)}). "
            "Give --embedder a sentence-transformers model."
        ) from None


class EmbeddingDistance(TextDistance):
    def __init__(self, embedder: Checkpoint) -> None:
        super().__init__(embedder)
        self._model = load_embedder(embedder)
        self._window = max(_MARGIN, min(self._model.max_seq_length or 512, 2048) - _MARGIN)
        self._vector = lru_cache(maxsize=20_000)(self._embed)

    def between(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return [0.0 if a == b else self._distance(a, b) for a, b in pairs]

    def _distance(self, a: str, b: str) -> float:
        """Even a multilingual embedder hardly hears emoji, or Thai within an English sentence."""
        distance = float(np.square(self._vector(a) - self._vector(b)).sum() / 2)
        return max(distance, lexical_distance(a, b)) if part_by_signs(a, b) else distance

    def nearest(self, texts: Sequence[str], candidates: Sequence[str]) -> list[int]:
        """For each text, the index of the nearest candidate. Candidates must be short."""
        known = self._model.encode(
            list(candidates), normalize_embeddings=True, show_progress_bar=False
        )
        return [int(np.argmax(known @ self._vector(text))) for text in texts]

    def gists(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Embeddings of the texts' first words, made in batches: quick, and not exact."""
        self._model.max_seq_length, whole = min(_GIST, self._window), self._model.max_seq_length
        try:
            options = {"batch_size": 64, "normalize_embeddings": True, "show_progress_bar": False}
            return np.asarray(self._model.encode(list(texts), **options))
        finally:
            self._model.max_seq_length = whole

    def _embed(self, text: str) -> NDArray[np.float32]:
        """The mean of the windows' embeddings, by length: the embedder alone would truncate.

        Each text is a batch of its own, because padding moves the last bits of an embedding, and
        the search would grow that into different proposals.
        """
        windows, sizes = zip(*self._windows(text), strict=True)
        vectors = self._model.encode(
            list(windows), normalize_embeddings=True, show_progress_bar=False
        )
        vector = np.average(vectors, axis=0, weights=sizes)
        return np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)

    def _windows(self, text: str) -> Iterator[tuple[str, int]]:
        offsets = self._model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        starts = range(0, max(1, len(offsets)), self._window)
        cuts = [0, *(offsets[start][0] for start in starts[1:]), len(text)]
        for index, start in enumerate(starts):
            size = min(self._window, len(offsets) - start)
            yield text[cuts[index] : cuts[index + 1]], max(1, size)
