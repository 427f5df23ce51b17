"""Linear layers that are quicker on a CPU."""

import platform
from typing import Any

import torch
from torch import Tensor, nn


class PackedLinear(nn.Module):
    """A linear layer whose weight oneDNN has laid out once, instead of at every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, 64)
        self._bias = bias

    def forward(self, x: Tensor, activation: str = "none") -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            x, self._packed, self._bias, activation, [], ""
        )
        return y

    def then(self, operation: str, x: Tensor, other: Tensor) -> Tensor:
        """Its output for `x`, with `other` put to it by "add" or "mul"."""
        y: Tensor = torch.ops.mkldnn._linear_pointwise.binary(
            x, other, self._packed, self._bias, operation
        )
        return y


class HalvedLinear(nn.Module):
    """As `PackedLinear`, for a float32 weight that was published in 16 bits.

    FBGEMM keeps it in 16, and widens it as it multiplies. The sums are float32's, and a step of
    decoding, which mostly waits for its weights, reads half as much.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)

    def forward(self, x: Tensor, activation: str = "none") -> Tensor:
        y: Tensor = torch.ops.quantized.linear_dynamic_fp16.default(x, self._packed)
        return nn.functional.silu(y, inplace=True) if activation == "swish" else y

    def then(self, operation: str, x: Tensor, other: Tensor) -> Tensor:
        return self.forward(x).add_(other) if operation == "add" else self.forward(x).mul_(other)


def quick_linear(weight: Tensor, bias: Tensor | None) -> PackedLinear | HalvedLinear:
    return HalvedLinear(weight, bias) if _can_halve(weight) else PackedLinear(weight, bias)


def _can_halve(weight: Tensor) -> bool:
    """Whether float16 loses less of it than float32's own rounding would."""
    if weight.dtype != torch.float32 or torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return False
    return all((rows - rows.half()).norm() <= 2**-24 * rows.norm() for rows in weight.split(256))


def can_pack(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available() or platform.machine() not in ("x86_64", "AMD64"):
        return False
    has_bfloat16 = bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16)


def weight_of(layer: Any) -> Tensor:
    """An nf4 layer's is unpacked once, and not at every step."""
    if type(layer) is nn.Linear:
        return layer.weight.data
    from bitsandbytes.functional import dequantize_4bit

    weight: Tensor = dequantize_4bit(layer.weight.data, layer.weight.quant_state)
    return weight.float()


def is_packable(layer: nn.Module) -> bool:
    is_plain = type(layer) is nn.Linear or type(layer).__name__ == "Linear4bit"
    return is_plain and not hasattr(layer, "base_layer")  # LoRA's wrapper has the same name.


def pack_layers(parent: nn.Module) -> None:
    """The products stay the same. Only known architectures qualify: others read their weights."""
    layer: Any
    for name, layer in list(parent.named_children()):
        if is_packable(layer):
            setattr(parent, name, quick_linear(weight_of(layer), layer.bias))
        elif not hasattr(layer, "base_layer"):  # A LoRA wrapper inspects the layers inside it.
            pack_layers(layer)
