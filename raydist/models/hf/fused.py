"""Llama's kind of layer in a third of the steps, for the packed loop on a CPU.

Beside its matrix products, transformers' own layer makes about fifty passes over the activations.
Here the gate and the residual go in place, or into each product as oneDNN writes it.
"""

from typing import Any

import torch
from torch import Tensor, nn

from raydist.models.hf.attention import Prefill
from raydist.models.hf.linear import (
    HalvedLinear,
    PackedLinear,
    is_packable,
    quick_linear,
    weight_of,
)

_FUSABLE = ("llama", "mistral", "qwen2", "qwen3")


def fuse_layers(network: Any) -> None:
    """Replace the network's layers, unless they are of another kind, int8, or under an adapter."""
    config = network.config
    if config.model_type not in _FUSABLE or config.hidden_act != "silu":
        return
    layers = network.base_model.layers
    if all(is_packable(part) for name, part in layers.named_modules() if name.endswith("_proj")):
        for index, layer in enumerate(layers):
            layers[index] = _FusedLayer(layer, config, index)


def _joined(*layers: Any) -> PackedLinear | HalvedLinear:
    biases = [layer.bias for layer in layers if layer.bias is not None]
    weight = torch.cat([weight_of(layer) for layer in layers])
    return quick_linear(weight, torch.cat(biases) if biases else None)


class _FusedLayer(nn.Module):
    def __init__(self, layer: Any, config: Any, index: int) -> None:
        super().__init__()
        own, mlp = layer.self_attn, layer.mlp
        self._index, self._is_last = index, index == config.num_hidden_layers - 1
        self._heads = config.num_attention_heads, config.num_key_value_heads
        self._width, self._scale, self._epsilon = own.head_dim, own.scaling, config.rms_norm_eps
        self._qkv, self._out = _joined(own.q_proj, own.k_proj, own.v_proj), _joined(own.o_proj)
        self._gate, self._up, self._down = map(_joined, (mlp.gate_proj, mlp.up_proj, mlp.down_proj))
        self._before = layer.input_layernorm.weight.data
        self._between = layer.post_attention_layernorm.weight.data
        self._of_heads: Tensor | None = None
        if hasattr(own, "q_norm"):
            norms = zip((own.q_norm, own.k_norm), self._heads, strict=True)
            self._of_heads = torch.cat([norm.weight.data.expand(n, -1) for norm, n in norms])

    def forward(
        self, x: Tensor, *, position_embeddings: tuple[Tensor, Tensor], packed: Any, **_: Any
    ) -> Tensor:
        heads = self._qkv(self._normed(x, self._before)).unflatten(-1, (-1, self._width))
        qk, v = heads.split([sum(self._heads), self._heads[1]], dim=2)
        qk = qk if self._of_heads is None else self._normed(qk, self._of_heads)
        q, k = _rotated(qk, *position_embeddings).transpose(1, 2).split(self._heads, dim=1)
        attended = packed.attend(self._index, q, k, v.transpose(1, 2), self._scale)
        if self._is_last and isinstance(packed, Prefill):
            return x  # Only its keys and values are read.
        x = self._out.then("add", attended.transpose(1, 2).flatten(2), x)
        normed = self._normed(x, self._between)
        gated = self._up.then("mul", normed, self._gate(normed, "swish"))
        output: Tensor = self._down.then("add", gated, x)
        return output

    def _normed(self, x: Tensor, weight: Tensor) -> Tensor:
        exact = x.float()
        squares = torch.linalg.vecdot(exact, exact).div_(x.shape[-1])
        scaled: Tensor = exact * squares.add_(self._epsilon).rsqrt_()[..., None]
        return scaled.to(x.dtype).mul_(weight)


def _rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary positions, for rows × positions × heads × features."""
    half, turned = x.shape[-1] // 2, x * cos[:, :, None]
    sin = sin[:, :, None, :half]
    turned[..., :half].addcmul_(x[..., half:], sin, value=-1)
    turned[..., half:].addcmul_(x[..., :half], sin)
    return turned
