"""The `hf` engine."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from raydist.errors import InputError, RunError, gist
from raydist.models.engine import STOP, Outcome, Reply, Request, Sampling, final_answer
from raydist.models.hf import packed
from raydist.models.hf.generic import GenericDecoder
from raydist.models.hf.loading import load
from raydist.models.hf.rows import Picker, Row
from raydist.models.model import Model
from raydist.models.tokens import Tokens

BATCH_TOKENS = 32_768
"""The most rows × positions in one batch, which bounds the memory of its keys and values."""

_ROWS_FOR_LANES = 12


class HfEngine:
    def __init__(self, model: Model, *, device: str = "cpu", threads: int = 1) -> None:
        self._label, self._threads = model.label, threads
        torch.set_num_threads(threads)
        self._busy = threading.Lock()
        try:
            network, tokenizer = load(model, device)
        except RunError:
            raise
        except Exception as error:
            raise InputError(f"Can't load {model.label}: {gist(error)}.") from None
        config = network.config.get_text_config()
        self._encoder_decoder = bool(network.config.is_encoder_decoder)
        self._context = _context(config, tokenizer)
        self.tokens = Tokens(tokenizer, encoder_decoder=self._encoder_decoder)
        picker = Picker(self.tokens, _stop_ids(network.generation_config, config, tokenizer))
        self._stop_id = next(iter(picker.stop_ids), -1)
        kind = packed.PackedDecoder if packed.supports(network.config) else GenericDecoder
        self._decoder = kind(network, picker)
        # Threads that split each matrix product spend much of their time waiting for each other,
        # so a CPU does more with two half batches side by side. int8 layers keep state in a call.
        shareable = kind is packed.PackedDecoder and model.spec.quant != "int8"
        self._lanes = 2 if shareable and device == "cpu" and threads % 2 == 0 else 1
        self._pool = ThreadPoolExecutor(self._lanes)

    async def generate(self, requests: Sequence[Request]) -> list[Outcome]:
        try:
            return list(await asyncio.to_thread(self.answer, requests))
        except (RuntimeError, MemoryError, FloatingPointError) as error:
            return [RunError(f"{self._label} failed: {gist(error)}.")] * len(requests)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        with self._busy:
            texts = [self.tokens.render(request) for request in requests]
            rows = [self._row(*pair) for pair in zip(requests, texts, strict=True)]
            groups: dict[Sampling, list[Row]] = defaultdict(list)
            for request, row in zip(requests, rows, strict=True):
                if row.limit > 0:
                    groups[request.sampling].append(row)
            for sampling, group in groups.items():
                self._decode(group, sampling)
            return [self._reply(*pair) for pair in zip(rows, texts, strict=True)]

    def _decode(self, rows: list[Row], sampling: Sampling) -> None:
        lanes = self._lanes if len(rows) >= _ROWS_FOR_LANES else 1

        def run(lane: int) -> None:
            torch.set_num_threads(self._threads // lanes)
            with torch.inference_mode():
                for batch in _batches(rows[lane::lanes]):
                    self._decoder.decode(batch, sampling)

        rows.sort(key=lambda row: len(row.prompt))
        list(self._pool.map(run, range(lanes)))

    def _row(self, request: Request, text: str) -> Row:
        if request.choices and _opens_reasoning(text):
            text += "\n</think>\n\n"
        prompt = self.tokens.encode(text)
        room = self._context - len(prompt)
        if self._encoder_decoder and room >= 0:
            room = self._context
        stop_after = None if _opens_reasoning(text) else request.stop_after
        limit = min(room, 1 if request.choices else request.sampling.max_tokens)
        choices = [self.tokens.openings(choice) for choice in request.choices]
        if pieces := request.follow:
            ids = zip(pieces, self.tokens.ids_of(pieces), strict=True)
            forced = [self._stop_id if piece == STOP else id for piece, id in ids]
            return Row(prompt, request.seed, min(room, len(forced)), traced=True, forced=forced)
        return Row(prompt, request.seed, limit, stop_after, choices, request.traced)

    def _reply(self, row: Row, prompt: str) -> Reply:
        if row.limit <= 0:
            return Reply(unanswered="prompt_too_long", prompt_tokens=len(row.prompt))
        if row.choices or row.forced:
            return Reply(prompt_tokens=len(row.prompt), probabilities=row.probabilities)
        text = ("<think>" if _opens_reasoning(prompt) else "") + self.tokens.decode(row.output)
        pieces = self.tokens.pieces(row.output) + [STOP] * row.stopped if row.traced else []
        sizes = len(row.prompt), len(row.output)
        return final_answer(Reply(text, None, not row.stopped, *sizes, row.probabilities, pieces))


def _opens_reasoning(prompt: str) -> bool:
    return prompt.rstrip().endswith("<think>")


def _batches(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Rows of like length together, within the token budget."""
    batch: list[Row] = []
    for row in sorted(rows, key=lambda row: len(row.prompt) + row.limit):
        if batch and (len(batch) + 1) * (len(row.prompt) + row.limit) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(row)
    yield batch


def _context(config: Any, tokenizer: Any) -> int:
    stated = (getattr(config, name, None) for name in ("max_position_embeddings", "n_positions"))
    return int(next(filter(None, stated), tokenizer.model_max_length))


def _stop_ids(*sources: Any) -> set[int]:
    ids: set[int] = set()
    for source in sources:
        if (given := getattr(source, "eos_token_id", None)) is not None:
            ids.update([given] if isinstance(given, int) else given)
    return ids
