"""One minus the cosine between the sentence embeddings of two whole answers."""

import math
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, groupby
from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

from raydist.distances.base import AnswerPair, TextDistance, texts
from raydist.distances.estimators import Measurement, Scoring
from raydist.distances.lexical import lexical_distance
from raydist.distances.nli import best_device
from raydist.distances.structured import by_structure
from raydist.errors import InputError, gist
from raydist.models.checkpoint import Checkpoint
from raydist.models.hf.linear import can_pack, pack_layers
from raydist.texts.scripts import part_by_signs

Vector = NDArray[np.float32]

# Room for special tokens, and for a window's text to split differently once it stands alone.
_MARGIN = 16
_GIST, _STEP = 96, 16  # Tokens.
_TOKENS_AT_ONCE = {"cpu": 1024, "cuda": 32_768}  # On a CPU, so few that they stay in its cache.
_REMEMBERED = 20_000
_PACKABLE = ("bert", "roberta", "xlm-roberta")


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
        self._vectors: OrderedDict[str, Vector] = OrderedDict()

    def measure(self, cases: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        self.prepare(cases)
        return super().measure(cases, scoring)

    def prepare(self, cases: Sequence[AnswerPair]) -> None:
        """Embed together all that `between` will be asked of these cases."""
        wanted: list[str] = []

        def note(pairs: Sequence[tuple[str, str]]) -> list[float]:
            wanted.extend(text for a, b in pairs if a != b for text in (a, b))
            return [0.0] * len(pairs)

        for case in cases:
            answers = filter(None, texts([*case.a, *case.b]))
            by_structure(note)([*combinations(answers, 2)])
        self._embed(wanted)

    def between(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        vectors = self._embed(text for a, b in pairs if a != b for text in (a, b))

        def distance(a: str, b: str) -> float:
            """Even a multilingual embedder hardly hears emoji, or Thai in an English sentence."""
            apart = float(np.square(vectors[a] - vectors[b]).sum() / 2)
            return max(apart, lexical_distance(a, b)) if part_by_signs(a, b) else apart

        return [0.0 if a == b else distance(a, b) for a, b in pairs]

    def nearest(self, texts: Sequence[str], candidates: Sequence[str]) -> list[int]:
        """For each text, the index of the nearest candidate."""
        vectors = self._embed([*texts, *candidates])
        known = np.array([vectors[candidate] for candidate in candidates])
        return [int(np.argmax(known @ vectors[text])) for text in texts]

    def vectors(self, texts: Sequence[str]) -> Vector:
        """A row of unit length for each text."""
        found = self._embed(texts)
        return np.array([found[text] for text in texts])

    def sketches(self, texts: Sequence[str]) -> Vector:
        """For each text, the sum of its tokens' input vectors, which takes no pass of the model."""
        table = self._model.transformers_model.get_input_embeddings().weight.detach()
        tokens = self._model.tokenizer(list(texts), add_special_tokens=False, verbose=False)
        return np.array([table[ids].float().sum(0).cpu().numpy() for ids in tokens["input_ids"]])

    def gists(self, texts: Sequence[str]) -> Vector:
        """Embeddings of the texts' first words: quick, and not exact."""
        self._model.max_seq_length, whole = min(_GIST, self._window), self._model.max_seq_length
        try:
            return self._encode(texts, batch_size=64)
        finally:
            self._model.max_seq_length = whole

    def _embed(self, texts: Iterable[str]) -> dict[str, Vector]:
        """Each text's mean of its windows' embeddings, by length: the embedder would truncate."""
        found = {text: self._vectors.pop(text, None) for text in dict.fromkeys(texts)}
        windows = {text: [*self._windows(text)] for text in found if found[text] is None}
        embedded = self._in_batches({part: n for own in windows.values() for part, n in own})
        for text, own in windows.items():
            parts, sizes = zip(*own, strict=True)
            vector = np.average([embedded[part] for part in parts], axis=0, weights=sizes)
            found[text] = np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)
        vectors = {text: vector for text, vector in found.items() if vector is not None}
        self._vectors |= vectors
        while len(self._vectors) > _REMEMBERED:
            self._vectors.popitem(last=False)
        return vectors

    def _in_batches(self, sizes: dict[str, int]) -> dict[str, Vector]:
        """Padding moves an embedding's last bits, so a text's own length decides its padding."""
        step = math.gcd(_STEP, self._model.max_seq_length or 1)
        added = self._model.tokenizer.num_special_tokens_to_add()
        padded = {text: -(-(size + added) // step) * step for text, size in sizes.items()}
        found: dict[str, Vector] = {}
        for length, group in groupby(sorted(padded, key=padded.__getitem__), padded.__getitem__):
            alike, rows = [*group], max(1, _TOKENS_AT_ONCE[self._device] // length)
            padding = {"text": {"pad_to_multiple_of": step}}
            vectors = self._encode(alike, batch_size=rows, processing_kwargs=padding)
            found |= zip(alike, vectors, strict=True)
        return found

    def _encode(self, texts: Sequence[str], **options: Any) -> Vector:
        options |= {"normalize_embeddings": True, "show_progress_bar": False}
        return np.asarray(self._model.encode(list(texts), device=self._device, **options))

    @cached_property
    def _device(self) -> str:
        """It is chosen at the first answers, by when the models under study have their memory."""
        device, network = best_device(), self._model.transformers_model
        is_known = network and network.config.model_type in _PACKABLE
        if device == "cpu" and is_known and can_pack(network.dtype):
            pack_layers(network)
        return device

    def _windows(self, text: str) -> Iterator[tuple[str, int]]:
        offsets = self._model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        starts = range(0, max(1, len(offsets)), self._window)
        cuts = [0, *(offsets[start][0] for start in starts[1:]), len(text)]
        for index, start in enumerate(starts):
            size = min(self._window, len(offsets) - start)
            yield text[cuts[index] : cuts[index + 1]], max(1, size)
