"""Loading a transformers model for inference."""

import logging
from typing import Any

import torch
import transformers

from raydist.models.hf.fused import fuse_layers
from raydist.models.hf.linear import can_pack, pack_layers
from raydist.models.hf.packed import PACKABLE, supports
from raydist.models.model import Model

# Up to this many parameters, a CPU model may trade memory for speed.
_SMALL = 2_000_000_000


def load(model: Model, device: str) -> tuple[Any, Any]:
    """The network and its tokenizer."""
    assert model.checkpoint
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)  # int8 warns at every matmul.
    where = model.checkpoint.folder()
    config = transformers.AutoConfig.from_pretrained(where)
    kind = (
        transformers.AutoModelForSeq2SeqLM
        if config.is_encoder_decoder
        else transformers.AutoModelForCausalLM
    )
    dtype = _dtype(model, device)
    network = kind.from_pretrained(
        where,
        dtype=dtype,
        device_map="auto" if device == "cuda" and torch.cuda.device_count() > 1 else device,
        **_quantisation(model.spec.quant, dtype),
    )
    if model.adapter:
        from peft import PeftModel

        tuned = PeftModel.from_pretrained(network, model.adapter.folder())
        # Merging into quantised weights would round much of the adapter away.
        quantised = getattr(network, "is_quantized", False)
        network = tuned.get_base_model() if quantised else tuned.merge_and_unload()
    network.eval().requires_grad_(False)
    is_small = network.num_parameters() <= _SMALL and network.config.model_type in PACKABLE
    is_plain = dtype == torch.float32 or not getattr(network, "is_quantized", False)
    if device == "cpu" and is_small and is_plain and can_pack(dtype):
        if supports(network.config):
            fuse_layers(network)
        pack_layers(network)
    return network, transformers.AutoTokenizer.from_pretrained(where)


def _dtype(model: Model, device: str) -> torch.dtype:
    if model.spec.dtype:
        dtype: torch.dtype = getattr(torch, model.spec.dtype)
        return dtype
    if device == "cpu":
        return torch.float32
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def _quantisation(quant: str | None, dtype: torch.dtype) -> dict[str, Any]:
    if quant is None:
        return {}
    options = (
        {"load_in_8bit": True}
        if quant == "int8"
        else {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": dtype}
    )
    return {"quantization_config": transformers.BitsAndBytesConfig(**options)}
