"""Decoding through transformers' `generate`, for any architecture."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from raydist.models.request import Sampling
from raydist.models.rows import Generation, Picker


class GenericDecoder:
    def __init__(self, network: Any, picker: Picker) -> None:
        self._network, self._picker = network, picker
        # `generate` fills unset options from the checkpoint's config: penalties, banned words.
        own = network.generation_config
        network.generation_config = GenerationConfig(
            decoder_start_token_id=own.decoder_start_token_id,
            bos_token_id=own.bos_token_id,
            pad_token_id=0,
        )

    def decode(self, rows: Sequence[Generation], sampling: Sampling) -> None:
        # Rows run for as long as the longest, so one near the end of the context can't be in a
        # batch with rows that have further to go.
        for limit in sorted({row.limit for row in rows}):
            self._decode([row for row in rows if row.limit == limit], sampling)

    def _decode(self, rows: Sequence[Generation], sampling: Sampling) -> None:
        width = max(len(row.prompt) for row in rows)
        ids = torch.zeros(len(rows), width, dtype=torch.int64)
        mask = torch.zeros_like(ids)
        for index, row in enumerate(rows):
            start = 0 if self._network.config.is_encoder_decoder else width - len(row.prompt)
            ids[index, start : start + len(row.prompt)] = torch.tensor(row.prompt)
            mask[index, start : start + len(row.prompt)] = 1

        def force_picks(_: Tensor, logits: Tensor) -> Tensor:
            # The sampler takes operations that Apple's GPU lacks, and its memory is the CPU's too.
            drawn = logits.cpu() if logits.device.type == "mps" else logits
            picks = torch.tensor(self._picker.advance(rows, drawn, sampling), device=logits.device)
            return torch.full_like(logits, -torch.inf).scatter(1, picks[:, None], 0.0)

        def finished(so_far: Tensor, *_: Any, **__: Any) -> Tensor:
            return torch.tensor([row.done for row in rows], device=so_far.device)

        self._network.generate(
            input_ids=ids.to(self._network.device),
            attention_mask=mask.to(self._network.device),
            max_new_tokens=rows[0].limit,
            do_sample=False,
            logits_processor=[force_picks],
            stopping_criteria=[finished],
        )
