"""Attention for the packed loop: the network has no cache of its own, and its layers call `attend`.

Keys and values are kept in buffers of rows × heads × positions × features, allocated once a batch.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


@dataclass(frozen=True)
class Span:
    """Positions `start:end` of the prompts `first:last`, which agree up to `end`."""

    first: int
    last: int
    start: int
    end: int


class Cache:
    """Each layer's keys and values, for a batch of rows."""

    def __init__(self, rows: int, length: int) -> None:
        self._rows, self._length = rows, length
        self.layers: dict[int, Tensor] = {}

    def layer(self, index: int, like: Tensor) -> Tensor:
        """Keys and values, stacked, with the heads and features of `like`."""
        if index not in self.layers:
            shape = (2, self._rows, like.shape[-3], self._length, like.shape[-1])
            self.layers[index] = like.new_zeros(shape)
        return self.layers[index]


class _Pass(Protocol):
    def attend(self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor: ...


@dataclass
class Prefill:
    """One span at a time, with no padding."""

    cache: Cache
    spans: Sequence[Span]

    def attend(self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        kv, new = self.cache.layer(layer, k), torch.stack([k, v])
        outputs, at = [], 0
        for span in self.spans:
            size = span.end - span.start
            kv[:, span.first : span.last, :, span.start : span.end] = new[..., at : at + size, :]
            keys, values = kv[:, span.first : span.first + 1, :, : span.end]
            mask = torch.ones(size, span.end, dtype=torch.bool, device=q.device).tril(span.start)
            outputs.append(
                scaled_dot_product_attention(
                    q[:, :, at : at + size], keys, values, mask, scale=scale, enable_gqa=True
                )
            )
            at += size
        return torch.cat(outputs, dim=2)


class PaddedPrefill:
    """All spans in one call, padded to the longest. On a GPU, calls cost more than padding."""

    def __init__(self, cache: Cache, spans: Sequence[Span], device: torch.device) -> None:
        self._cache = cache
        first, last, start, end = torch.tensor([*map(astuple, spans)], device=device).T
        sizes = end - start
        offsets = torch.arange(int(sizes.max()), device=device)
        real, positions = offsets < sizes[:, None], start[:, None] + offsets
        mask = torch.arange(int(end.max()), device=device) <= positions[:, None, :, None]
        padded = (sizes.cumsum(0) - sizes)[:, None] + offsets * real
        # Each token is written to every row of its span.
        span = torch.repeat_interleave(sizes)
        copies = (last - first)[span]
        token = torch.repeat_interleave(copies)
        rows = torch.arange(len(token), device=device) + (last[span] - copies.cumsum(0))[token]
        self._reading = first, padded, mask, real.flatten().nonzero()[:, 0]
        self._writing = rows, positions[real][token], token

    def attend(self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        first, padded, mask, real = (index.to(q.device) for index in self._reading)
        rows, positions, token = (index.to(q.device) for index in self._writing)
        kv = self._cache.layer(layer, k)
        kv[:, rows, :, positions] = torch.cat([k, v]).movedim(2, 0)[token]
        # The kernel that takes a mask without storing all scores wants a key for each query head.
        keys, values = kv[:, first, :, : mask.shape[-1]].repeat_interleave(
            q.shape[1] // k.shape[1], dim=2
        )
        queries = q[0][:, padded].transpose(0, 1)
        output = scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
        return output.transpose(0, 1).flatten(1, 2)[None, :, real]


class Step:
    """Attention for one new token in each row."""

    def __init__(self, cache: Cache, positions: Tensor) -> None:
        self._cache, self._positions = cache, positions
        self._rows = torch.arange(len(positions), device=positions.device)
        seen = torch.arange(int(positions.max()) + 1, device=positions.device)
        self._mask = (seen <= positions[:, None])[:, None, None]

    def attend(self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        keys, values = self._cache.layer(layer, k)[:, : len(q), :, : self._mask.shape[-1]]
        place = (self._rows.to(q.device), slice(None), self._positions.to(q.device))
        keys[place], values[place] = k[:, :, 0], v[:, :, 0]
        # The query heads that share a key head pose as its positions, so no key is copied.
        grouped = q.reshape(len(q), k.shape[1], -1, q.shape[-1])
        mask = self._mask.to(q.device)
        output = scaled_dot_product_attention(grouped, keys, values, mask, scale=scale)
        return output.reshape(q.shape)


def attend(
    module: Any, q: Tensor, k: Tensor, v: Tensor, _mask: None, *, packed: _Pass, **options: Any
) -> tuple[Tensor, None]:
    scale = options.get("scaling") or q.shape[-1] ** -0.5
    return packed.attend(module.layer_idx, q, k, v, scale).transpose(1, 2), None
