"""The `vllm` engine."""

import asyncio
import os
import sys
import uuid
from collections.abc import Sequence
from contextlib import aclosing, suppress
from typing import Any

import torch
from transformers import AutoConfig, GenerationConfig

from raydist.errors import InputError, RaydistError, RunError, gist
from raydist.models.codec import Codec
from raydist.models.engine import Engine, Outcome
from raydist.models.gpus import check_usable, turn_to_load
from raydist.models.model import Model
from raydist.models.request import Request, Sampling
from raydist.models.rows import Generation
from raydist.models.vllm.arguments import engine_arguments
from raydist.models.weights import check_without_loading

# By default vLLM reports usage, and finds an address by a socket towards a public DNS server. An
# engine here never spans nodes, so loopback is enough.
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
    "VLLM_USE_V2_MODEL_RUNNER": "1",  # The one whose logits processors ours is written for.
} | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})


class VllmEngine(Engine):
    def __init__(
        self, model: Model, secrets: object = None, *, gpus: float = 0, threads: int = 1
    ) -> None:
        assert model.checkpoint
        self._label, folder = model.label, model.checkpoint.folder()
        os.environ.update(_ENVIRONMENT | os.environ)
        try:
            import vllm
            from vllm.lora.request import LoRARequest
            from vllm.v1.engine.async_llm import AsyncLLM
        except ImportError as error:
            raise InputError(
                f"{model.label} needs vLLM ({gist(error, 80)}). On the nodes that run it, run "
                """`pip install ".[vllm]"` in raydist's clone."""
            ) from None
        check_usable(model.label, gpus)
        self._vllm, tokenizer = vllm, model.chat.tokenizer()
        self._adapter = LoRARequest("adapter", 1, model.adapter.folder()) if model.adapter else None
        try:
            given = engine_arguments(model, folder, gpus)
            check_without_loading(model)
            if self._adapter:
                _check_supported(self._adapter.lora_path, given["max_lora_rank"])
            with turn_to_load(gpus):
                self._engine = AsyncLLM.from_engine_args(vllm.AsyncEngineArgs(**given))
        except RaydistError:
            raise
        except Exception as error:
            where = "" if gpus else " It has no GPU: use the hf engine on a CPU."
            raise InputError(f"vLLM can't load {model.label}: {gist(error)}.{where}") from None
        generation = None
        with suppress(OSError):
            generation = GenerationConfig.from_pretrained(folder)
        loaded = tokenizer, AutoConfig.from_pretrained(folder)
        config = self._engine.model_config
        self._codec = Codec(*loaded, generation, config.dtype, config.max_model_len)

    @property
    def dead(self) -> bool:
        """Any error inside vLLM's engine ends it."""
        return bool(self._engine.errored)

    async def close(self) -> None:
        self._engine.shutdown()

    async def _generate(self, requests: Sequence[Request]) -> list[Outcome]:
        return await asyncio.gather(*map(self._answer, requests))

    async def _answer(self, request: Request) -> Outcome:
        row = self._codec.row(request)
        try:
            await self._run(row, request.sampling)
            await self._run(self._codec.sequel(request, row), request.sampling)
        except Exception as error:
            return RunError(f"{self._label} failed: {gist(error)}.")
        return self._codec.answer(request, row)

    async def _run(self, row: Generation, sampling: Sampling) -> None:
        if row.limit <= 0:
            return
        outputs = self._engine.generate(
            {"prompt_token_ids": row.prompt},
            self._parameters(row, sampling),
            uuid.uuid4().hex,
            lora_request=self._adapter,
        )
        async with aclosing(outputs):  # Closing it early cancels the request.
            async for output in outputs:
                (new,) = output.outputs
                for at, id in enumerate(new.token_ids):
                    logits = (
                        {k: v.logprob for k, v in new.logprobs[at].items()} if new.logprobs else {}
                    )
                    if row.choices:
                        row.choose(
                            [torch.tensor([logits[i] for i in ids]) for ids in row.choices], id
                        )
                    lacking = row.forced and not row.done and row.forced[len(row.output)] != id
                    self._codec.picker.extend(row, -1 if lacking else id, logits.get(id, 0.0))
                if row.done:
                    return

    def _parameters(self, row: Generation, sampling: Sampling) -> Any:
        kinds = self._vllm.sampling_params.RequestOutputKind
        ours = {"seed": row.seed, "traced": row.traced, "forced": list(row.forced)}
        ours |= {"temperature": sampling.temperature, "top_p": sampling.top_p}
        may_end_early = row.stop_after is not None or row.only_reasoning
        return self._vllm.SamplingParams(
            temperature=0,
            max_tokens=row.limit,
            ignore_eos=True,
            stop_token_ids=list(self._codec.picker.stop_ids),
            detokenize=False,
            logprobs=0 if row.traced else None,
            logprob_token_ids=sorted({id for ids in row.choices for id in ids}) or None,
            output_kind=kinds.DELTA if may_end_early else kinds.FINAL_ONLY,
            extra_args=None if row.choices else {"raydist": ours},
        )


def _check_supported(adapter: str, rank: int) -> None:
    """vLLM itself would find out at the first request, and then die."""
    from vllm.config.lora import LoRAConfig
    from vllm.lora.peft_helper import PEFTHelper

    try:
        PEFTHelper.from_local_dir(adapter, None).validate_legal(LoRAConfig(max_lora_rank=rank))
    except ValueError as error:
        raise InputError(f"vLLM can't apply {adapter}: {gist(error)}. Use the hf engine.") from None
