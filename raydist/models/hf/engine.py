"""The `hf` engine: transformers' networks, under a decoding loop of our own."""

import asyncio
import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from raydist.dialogue import Answer
from raydist.errors import InputError, RaydistError, RunError, gist
from raydist.models.codec import Codec
from raydist.models.engine import GPU_MEMORY, Engine, Outcome
from raydist.models.gpus import check_usable, turn_to_load
from raydist.models.hf import packed
from raydist.models.hf.generic import GenericDecoder
from raydist.models.hf.loading import device_for, load
from raydist.models.model import Model
from raydist.models.request import Request, Sampling
from raydist.models.rows import Generation

BATCH_TOKENS = {"cpu": 32_768, "mps": 32_768, "cuda": 131_072}
"""The most rows × positions in one batch, which bounds the memory of its keys and values."""

_ROWS_FOR_LANES = 12


class HfEngine(Engine):
    def __init__(
        self, model: Model, secrets: object = None, *, gpus: float = 0, threads: int = 1
    ) -> None:
        self._label, self._threads = model.label, threads
        check_usable(model.label, gpus)
        device = device_for(model, gpus)
        torch.set_num_threads(threads)
        # cuDNN's attention makes a plan for each new length, which takes longer than a whole step.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self._busy = threading.Lock()
        try:
            with turn_to_load(gpus):
                if 0 < gpus < 1:  # Ray only counts shares, and torch keeps all that it ever used.
                    torch.cuda.set_per_process_memory_fraction(GPU_MEMORY * gpus)
                network, tokenizer = load(model, device)
        except RaydistError:
            raise
        except Exception as error:
            hint = " Give it more gpus=, or quant=nf4." if _is_out_of_memory(error) else ""
            raise InputError(f"Can't load {model.label}: {gist(error)}.{hint}") from None
        self._codec = Codec(tokenizer, network.config, network.generation_config, network.dtype)
        self.tokens = self._codec.tokens
        is_packed = packed.supports(network.config) and device != "mps"
        kind = packed.PackedDecoder if is_packed else GenericDecoder
        self._decoder = kind(network, self._codec.picker)
        # Threads that split each matrix product spend much of their time waiting for each other,
        # so a CPU does more with two half batches side by side. int8 layers keep state in a call.
        shareable = kind is packed.PackedDecoder and model.spec.quant != "int8"
        self._lanes = 2 if shareable and device == "cpu" and threads % 2 == 0 else 1
        self._pool = ThreadPoolExecutor(self._lanes)
        self._batch_tokens = BATCH_TOKENS[device]

    async def _generate(self, requests: Sequence[Request]) -> list[Outcome]:
        try:
            return list(await asyncio.to_thread(self.answer, requests))
        except (RuntimeError, MemoryError, FloatingPointError) as error:
            fix = " Give it more gpus=, or lower --max-tokens."
            hint = fix if _is_out_of_memory(error) else ""
            return [RunError(f"{self._label} failed: {gist(error)}.{hint}")] * len(requests)

    def answer(self, requests: Sequence[Request]) -> list[Answer]:
        with self._busy:
            rows = list(map(self._codec.row, requests))
            self._run(requests, rows)
            self._run(requests, list(map(self._codec.sequel, requests, rows)))
            return list(map(self._codec.answer, requests, rows))

    def _run(self, requests: Sequence[Request], rows: Sequence[Generation]) -> None:
        groups: dict[Sampling, list[Generation]] = defaultdict(list)
        for request, row in zip(requests, rows, strict=True):
            if row.limit > 0:
                groups[request.sampling].append(row)
        for sampling, group in groups.items():
            self._decode(group, sampling)

    def _decode(self, rows: list[Generation], sampling: Sampling) -> None:
        lanes = self._lanes if len(rows) >= _ROWS_FOR_LANES else 1

        def run(share: list[Generation]) -> None:
            torch.set_num_threads(self._threads // lanes)
            waiting = deque(sorted(share, key=_positions))
            with torch.inference_mode():
                while waiting:
                    self._decode_next(waiting, sampling)

        list(self._pool.map(run, _shares(rows, lanes)))

    def _decode_next(self, waiting: deque[Generation], sampling: Sampling) -> None:
        """Decode a batch of rows of like length. Once memory has run out, batches stay smaller."""
        batch = [waiting.popleft()]
        while waiting and (len(batch) + 1) * _positions(waiting[0]) <= self._batch_tokens:
            batch.append(waiting.popleft())
        try:
            self._decoder.decode(batch, sampling)
        except (RuntimeError, MemoryError) as error:
            if len(batch) == 1 or not _is_out_of_memory(error):
                raise
            self._batch_tokens = len(batch) * _positions(batch[-1]) // 2
            for row in reversed(batch):
                if not row.done:
                    row.restart()
                    waiting.appendleft(row)


def _positions(row: Generation) -> int:
    return len(row.prompt) + row.limit


def _shares(rows: Sequence[Generation], lanes: int) -> list[list[Generation]]:
    """Split rows evenly among lanes. A prompt's rows stay together, so it is computed once."""
    alike: dict[tuple[int, ...], list[Generation]] = defaultdict(list)
    for row in rows:
        alike[tuple(row.prompt)].append(row)
    groups = sorted(alike.values(), key=lambda group: -len(group[0].prompt))
    shares: list[list[Generation]] = [[] for _ in range(lanes)]
    work = [0] * lanes
    for group in groups if len(groups) >= 2 * lanes else ([row] for row in rows):
        lane = work.index(min(work))
        shares[lane] += group
        work[lane] += len(group[0].prompt) + sum(row.limit for row in group)
    return shares


def _is_out_of_memory(error: Exception) -> bool:
    """Whether memory ran out. On a CPU, and in CUDA's libraries, that is a plain RuntimeError."""
    said = any(words in str(error) for words in ("allocate", "out of memory", "ALLOC_FAILED"))
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)
