"""A decoding loop that computes no padding, and each shared prefix once.

Prompts are split into the spans of their prefix tree, and many spans go through the network as one
sequence. Finished rows leave the batch.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from raydist.models.hf.attention import Cache, PaddedPrefill, Prefill, Span, Step, attend
from raydist.models.request import Sampling
from raydist.models.rows import Generation, Picker

PACKABLE = ("gpt2", "llama", "mistral", "olmo2", "qwen2", "qwen3")
"""Architectures whose attention is plain causal attention. The tests check each one."""

_SHARED = 8  # A prefix shorter than this saves less than its own span costs.
_KEPT = 2048  # Tokens of shared prefixes that are remembered between batches.


def supports(config: Any) -> bool:
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type", "default")
    return (
        config.model_type in PACKABLE
        and not getattr(config, "sliding_window", None)
        and not getattr(config, "scale_attn_by_inverse_layer_idx", False)
        # Other kinds rescale by the longest sequence in the batch.
        and rope in ("default", "linear", "llama3", "yarn")
    )


def _common(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of the common prefix."""
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _spans(prompts: Sequence[list[int]], first: int, last: int, start: int) -> Iterator[Span]:
    """The prefix tree of sorted prompts, parents first. Each prompt's last token is left out."""
    end = _common(prompts[first][:-1], prompts[last - 1][:-1])
    if end > start:
        yield Span(first, last, start, end)
    if last - first > 1:
        for tokens, group in groupby(
            range(first, last), key=lambda row: prompts[row][:-1][end : end + _SHARED]
        ):
            members = list(group)
            if tokens:
                yield from _spans(prompts, members[0], members[-1] + 1, end)


class PackedDecoder:
    def __init__(self, network: Any, picker: Picker) -> None:
        AttentionInterface.register("raydist", attend)
        network.set_attn_implementation("raydist")
        self._network, self._picker = network, picker
        self._prefill_tokens = 512 if network.device.type == "cpu" else 8192
        self._prefixes: OrderedDict[tuple[int, ...], dict[int, Tensor]] = OrderedDict()
        self._prefix_lock = threading.Lock()

    def decode(self, rows: Sequence[Generation], sampling: Sampling) -> None:
        active = sorted(rows, key=lambda row: row.prompt)
        cache = Cache(len(active), max(len(row.prompt) + row.limit for row in active))
        self._prefill([row.prompt for row in active], cache)
        while active:
            last = self._tensor([(row.output or row.prompt)[-1] for row in active])
            positions = self._tensor([len(row.prompt) + len(row.output) - 1 for row in active])
            logits = self._network(
                input_ids=last[:, None],
                position_ids=positions[:, None],
                use_cache=False,
                packed=Step(cache, positions),
            ).logits
            self._picker.advance(active, logits[:, 0], sampling)
            self._drop_finished(active, cache)

    def _drop_finished(self, active: list[Generation], cache: Cache) -> None:
        """The last rows move into the places of those that are done."""
        left = sum(not row.done for row in active)
        holes = [at for at in range(left) if active[at].done]
        moving = [at for at in range(left, len(active)) if not active[at].done]
        if holes:
            into, out_of = self._tensor(holes), self._tensor(moving)
            for kv in cache.layers.values():
                kv.index_copy_(1, into.to(kv.device), kv.index_select(1, out_of.to(kv.device)))
        for hole, at in zip(holes, moving, strict=True):
            active[hole] = active[at]
        del active[left:]

    def _prefill(self, prompts: Sequence[list[int]], cache: Cache) -> None:
        tree = list(_spans(prompts, 0, len(prompts), 0))
        chunk: list[Span] = []
        for span in tree:
            with self._prefix_lock:
                span = self._skip_known(span, prompts[span.first], cache)
            for start in range(span.start, span.end, self._prefill_tokens):
                end = min(span.end, start + self._prefill_tokens)
                chunk.append(Span(span.first, span.last, start, end))
                if sum(part.end - part.start for part in chunk) >= self._prefill_tokens:
                    self._run(chunk, prompts, cache)
                    chunk = []
        if chunk:
            self._run(chunk, prompts, cache)
        for span in tree:
            if span.last - span.first > 1 and span.end - span.start >= 2 * _SHARED:
                with self._prefix_lock:
                    self._remember(prompts[span.first][: span.end], span.first, cache)

    def _run(self, spans: Sequence[Span], prompts: Sequence[list[int]], cache: Cache) -> None:
        ids = [id for span in spans for id in prompts[span.first][span.start : span.end]]
        positions = [position for span in spans for position in range(span.start, span.end)]
        device = self._network.device
        self._network.base_model(
            input_ids=self._tensor(ids)[None],
            position_ids=self._tensor(positions)[None],
            use_cache=False,
            packed=Prefill(cache, spans)
            if device.type == "cpu"
            else PaddedPrefill(cache, spans, device),
        )

    def _skip_known(self, span: Span, prompt: list[int], cache: Cache) -> Span:
        """Copy in what an earlier batch computed of `span`, and return the rest of it."""
        wanted = tuple(prompt[: span.end])
        known, prefix = max(
            ((_common(prefix, wanted), prefix) for prefix in self._prefixes),
            default=(0, ()),
        )
        if known <= span.start:
            return span
        self._prefixes.move_to_end(prefix)
        for layer, saved in self._prefixes[prefix].items():
            kv, part = cache.layer(layer, saved), slice(span.start, known)
            kv[:, span.first : span.last, :, part] = saved[:, None, :, part]
        return Span(span.first, span.last, known, span.end)

    def _remember(self, prefix: list[int], row: int, cache: Cache) -> None:
        self._prefixes[tuple(prefix)] = {
            layer: kv[:, row, :, : len(prefix)].clone() for layer, kv in cache.layers.items()
        }
        while sum(map(len, self._prefixes)) > _KEPT:
            self._prefixes.popitem(last=False)

    def _tensor(self, values: Sequence[int]) -> Tensor:
        return torch.tensor(values, device=self._network.device)
