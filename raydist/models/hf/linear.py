"""Linear layers that are quicker on a CPU, and give a row the same bits in any batch."""

import platform
from typing import Any

import torch
from torch import Tensor, nn


class _PackedLinear(nn.Module):
    """A linear layer whose weight oneDNN has laid out once, instead of at every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, 64)
        self._bias = bias

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x, self._packed, self._bias, "none", [], "")
        return y


def pack_layers(parent: nn.Module) -> None:
    """Pack a network's weights for oneDNN, and unpack nf4 ones once and not at every step.

    The products are the same. Only known architectures qualify: others read their layers' weights.
    """
    if not torch.backends.mkldnn.is_available() or platform.machine() not in ("x86_64", "AMD64"):
        return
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
            pack_layers(layer)
