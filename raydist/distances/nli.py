"""A model of natural language inference (NLI): how likely is one text to contradict another?"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from raydist.distances.encoders import contradiction_label
from raydist.errors import InputError, gist
from raydist.models.checkpoint import Checkpoint

_LONGEST = 320  # Tokens.
_TOKENS_AT_ONCE = {"cpu": 768, "cuda": 16_384}
_GPU_ROOM = 3e9  # Bytes.


def best_device() -> str:
    """A GPU, if the models under study have left room on it."""
    has_room = torch.cuda.is_available() and torch.cuda.mem_get_info()[0] > _GPU_ROOM
    return "cuda" if has_room else "cpu"


class Nli:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._label, folder = contradiction_label(checkpoint), checkpoint.folder()
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self.network = AutoModelForSequenceClassification.from_pretrained(
                folder, dtype=torch.float32
            ).eval()
        except Exception as error:
            raise InputError(
                f"Can't load the NLI model {checkpoint.location} ({gist(error)}). Give --nli a "
                "classifier that transformers can load."
            ) from None
        self._longest = min(_LONGEST, self._tokenizer.model_max_length)
        config = self.network.config
        if config.model_type == "deberta-v2" and getattr(config, "relative_attention", False):
            _spare_work(self.network.base_model.encoder.layer)

    def contradictions(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each premise and claim, the probability that they contradict."""
        if not (distinct := sorted(set(pairs))):
            return []
        sides = map(list, zip(*distinct, strict=True))
        encoded = self._tokenizer(*sides, truncation=True, max_length=self._longest)
        found: dict[tuple[str, str], float] = {}
        for rows in self._batches([len(ids) for ids in encoded["input_ids"]]):
            batch = {name: [column[row] for row in rows] for name, column in encoded.items()}
            inputs = self._tokenizer.pad(batch, return_tensors="pt").to(self.network.device)
            with torch.inference_mode():
                odds = self.network(**inputs).logits.double().softmax(-1)[:, self._label]
            found |= zip((distinct[row] for row in rows), odds.tolist(), strict=True)
        return [found[pair] for pair in pairs]

    def _batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Rows of like length. On a CPU, padding costs more than another batch."""
        device, rows = self.network.device.type, list[int]()
        for row in sorted(range(len(lengths)), key=lengths.__getitem__):
            size = lengths[row] * (len(rows) + 1)
            padding = size - lengths[row] - sum(lengths[each] for each in rows)
            if rows and (size > _TOKENS_AT_ONCE[device] or (device == "cpu" and padding > 48)):
                yield rows
                rows = []
            rows.append(row)
        yield rows


def _spare_work(layers: Sequence[Any]) -> None:
    """Leave out of DeBERTa's layers what can't reach its verdict, which is a third of its time.

    That is the relative positions that a short text doesn't have; and in the last layer, all
    tokens but the first.
    """

    def near_positions(attention: Any, args: Any, kwargs: Any) -> tuple[Any, Any]:
        table = kwargs["rel_embeddings"]
        middle = len(table) // 2
        attention.pos_ebd_size = span = min(middle, args[0].shape[1])
        return args, kwargs | {"rel_embeddings": table[middle - span : middle + span]}

    for layer in layers:
        layer.attention.self.register_forward_pre_hook(near_positions, with_kwargs=True)
    last = layers[-1].attention.output
    last.register_forward_pre_hook(lambda _, args: tuple(states[:, :1] for states in args))
