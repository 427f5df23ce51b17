"""Loading a transformers model for inference."""

import logging
from typing import Any

import torch
import transformers

from raydist.models.hf.fused import fuse_layers
from raydist.models.hf.linear import can_pack, pack_layers
from raydist.models.hf.packed import PACKABLE, supports
from raydist.models.model import Model
from raydist.models.weights import (
    adapted,
    check_whole,
    checked_shapes,
    merged,
    network_class,
    shapes_in,
)

# Up to this many parameters, a CPU model may trade memory for speed.
_SMALL = 2_000_000_000


def device_for(model: Model, gpus: float) -> str:
    """Ray counts no Apple GPU, so a model takes it unless it has gpus=0 or is for bitsandbytes."""
    if gpus:
        return "cuda"
    wanted = model.spec.gpus is None and not model.spec.quant
    return "mps" if wanted and torch.backends.mps.is_available() else "cpu"


def load(model: Model, device: str) -> tuple[Any, Any]:
    """The network and its tokenizer."""
    assert model.checkpoint
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)  # int8 warns at every matmul.
    where = model.checkpoint.folder()
    config = transformers.AutoConfig.from_pretrained(where, trust_remote_code=False)
    dtype, tokenizer = _dtype(model, device), model.chat.tokenizer()
    whole = bool(model.adapter and any("language_model" in key for key in shapes_in(model.adapter)))
    try:
        network, found = network_class(config, whole=whole).from_pretrained(
            where,
            dtype=dtype,
            device_map="auto" if device == "cuda" and torch.cuda.device_count() > 1 else device,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **_quantisation(model.spec.quant, dtype),
        )
    except NotImplementedError:  # As when it tries to make up a quantised weight.
        checked_shapes(model.checkpoint)
        raise
    check_whole(model.checkpoint, network, found)
    if model.adapter:
        tuned = adapted(network, model)
        # Merging into quantised weights would round much of the adapter away.
        quantised = getattr(network, "is_quantized", False)
        network = tuned.get_base_model() if quantised else merged(tuned)
    network.eval().requires_grad_(False)
    is_small = network.num_parameters() <= _SMALL and network.config.model_type in PACKABLE
    is_plain = dtype == torch.float32 or not getattr(network, "is_quantized", False)
    if device == "cpu" and is_small and is_plain and can_pack(dtype):
        if supports(network.config):
            fuse_layers(network)
        pack_layers(network)
    return network, tokenizer


def _dtype(model: Model, device: str) -> torch.dtype:
    if model.spec.dtype:
        dtype: torch.dtype = getattr(torch, model.spec.dtype)
        return dtype
    if device != "cuda":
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
