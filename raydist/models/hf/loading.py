"""Loading a transformers model for inference."""

import logging
import platform
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from raydist.models.hf.packed import PACKABLE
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
    if device == "cpu" and dtype == torch.float32 and network.num_parameters() <= _SMALL:
        _speed_up(network)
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


class _PackedLinear(nn.Module):
    """A linear layer whose weight oneDNN has laid out once, instead of at every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, 64)
        self._bias = bias

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x, self._packed, self._bias, "none", [], "")
        return y


def _speed_up(network: Any) -> None:
    """Unpack nf4 weights once and not at every step, and pack all weights for oneDNN.

    The products are the same. Only known architectures qualify: others read their layers' weights.
    """
    usable = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")
    if not usable or network.config.model_type not in PACKABLE:
        return
    _pack_layers(network)


def _pack_layers(parent: nn.Module) -> None:
    layer: Any
    for name, layer in list(parent.named_children()):
        if hasattr(layer, "base_layer"):
            continue  # A LoRA wrapper, which inspects the layers inside it.
        if type(layer) is nn.Linear:
            setattr(parent, name, _PackedLinear(layer.weight.data, layer.bias))
        elif type(layer).__name__ == "Linear4bit":
            from bitsandbytes.functional import dequantize_4bit

            weight = dequantize_4bit(layer.weight.data, layer.weight.quant_state).float()
            setattr(parent, name, _PackedLinear(weight, layer.bias))
        else:
            _pack_layers(layer)
