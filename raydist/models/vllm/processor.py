"""Coupled sampling as a vLLM logits processor.

vLLM's own `seed` hashes a token's absolute position, so it couples two models only where their
prompts have equal lengths. Requests therefore run at temperature 0, and this leaves just one token
standing. That token's logit is its chance, which is how a traced request gets it back.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

from raydist.models.chat import Chat
from raydist.models.checkpoint import Checkpoint
from raydist.models.request import Sampling
from raydist.models.rows import Generation, Picker
from raydist.models.tokens import Tokens


class CoupledSampling(LogitsProcessor):  # type: ignore[misc]
    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        folders = vllm_config.model_config.model, vllm_config.model_config.tokenizer
        tokenizer = Chat(*(Checkpoint(folder, "") for folder in folders)).tokenizer()
        self._picker, self._states = Picker(Tokens(tokenizer), ()), req_states
        self._slots: dict[int, tuple[Generation, Sampling]] = {}

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        self._slots.pop(req_idx, None)  # Slots are used again, and nothing says when one is left.
        if given := (sampling_params.extra_args or {}).get("raydist"):
            row = Generation([], given["seed"], 0, traced=given["traced"], forced=given["forced"])
            self._slots[req_idx] = row, Sampling(given["temperature"], given["top_p"], 0)
            self._picker.stop_ids = sampling_params.stop_token_ids
        return bool(given)

    def apply(self, logits: Tensor, ctx: Any) -> Tensor:
        groups: dict[Sampling, list[tuple[int, Generation, int]]] = defaultdict(list)
        slots, positions = ctx.expanded_idx_mapping.tolist(), ctx.pos.tolist()
        for at, (slot, position) in enumerate(zip(slots, positions, strict=True)):
            # The step is negative part-way through a long prompt, where vLLM discards the token.
            step = position + 1 - int(self._states.prompt_len.np[slot])
            if slot in self._slots and step >= 0:
                row, sampling = self._slots[slot]
                groups[sampling].append((at, row, step))
        for sampling, members in groups.items():
            places, rows, steps = (list(column) for column in zip(*members, strict=True))
            picks, chances = self._picker.draw(rows, steps, logits[places], sampling)
            logits[places] = -torch.inf
            logits[places, [max(0, pick) for pick in picks]] = logits.new_tensor(chances)
        return logits
