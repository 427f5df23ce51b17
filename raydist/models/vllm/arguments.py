"""From a model's keys to the arguments of vLLM's engine. This module does not import vLLM."""

import json
from typing import Any

from raydist.errors import InputError
from raydist.models.engine import GPU_MEMORY
from raydist.models.model import Model

_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)


def engine_arguments(model: Model, folder: str, gpus: float) -> dict[str, Any]:
    spec = model.spec
    arguments: dict[str, Any] = {
        "model": folder,
        "dtype": spec.dtype or {"awq": "float16", "nf4": "bfloat16"}.get(spec.quant or "", "auto"),
        "quantization": {"awq": "awq", "nf4": "bitsandbytes"}.get(spec.quant or ""),
        "max_model_len": -1,  # As much of the model's context as the memory holds.
        "disable_log_stats": True,
        "language_model_only": True,
        "skip_tokenizer_init": True,  # It gets ids, and gives ids.
    }
    if gpus:
        arguments["gpu_memory_utilization"] = GPU_MEMORY * min(1, gpus)
    if gpus > 1:  # Ray has put all of them on this node, and made them the only ones visible.
        arguments |= {"tensor_parallel_size": int(gpus), "distributed_executor_backend": "mp"}
    if model.adapter:
        config = model.adapter.read_json("adapter_config.json")
        if config.get("peft_type") != "LORA":
            raise InputError(f"vLLM takes no {config.get('peft_type')} adapter. Use the hf engine.")
        rank = max([config["r"], *(config.get("rank_pattern") or {}).values()])
        fitting = next((most for most in _LORA_RANKS if most >= rank), rank)
        arguments |= {"enable_lora": True, "max_lora_rank": fitting}
    ours = {
        "tokenizer": model.chat.vocabulary.folder(),
        "generation_config": "vllm",  # The checkpoint's own settings don't apply.
        "logits_processors": ["raydist.models.vllm.processor:CoupledSampling"],
        "logprobs_mode": "processed_logits",
    }
    return arguments | dict(json.loads(spec.engine_args or "{}")) | ours
