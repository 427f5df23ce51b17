"""A vLLM worker for a CPU. The wheel on PyPI has no CPU kernels, so torch stands in for them."""

import torch
from torch.nn.functional import pad, scaled_dot_product_attention

torch.ops._C.init_cpu_memory_env = lambda nodes: None

from vllm import _cpu_ops  # noqa: E402
from vllm.v1.worker.cpu_worker import CPUWorker  # noqa: E402


def keep(key, value, key_cache, value_cache, slots, *_, **__):
    used, block = slots >= 0, key_cache.shape[2]
    for cache, new in ((key_cache, key), (value_cache, value)):
        cache[slots[used] // block, :, slots[used] % block] = new[: len(used)][used]


def attend(*, query, key_cache, value_cache, output, query_start_loc, seq_lens, **rest):
    scale, block_table, s_aux = rest["scale"], rest["block_table"], rest["s_aux"]
    starts, block = query_start_loc.tolist(), key_cache.shape[2]
    for row, length in enumerate(seq_lens.tolist()):
        new = slice(starts[row], starts[row + 1])
        blocks, count = block_table[row, : -(-length // block)].long(), new.stop - new.start
        k, v = (
            c[blocks].transpose(0, 1).flatten(1, 2)[:, :length] for c in (key_cache, value_cache)
        )
        mask = torch.ones(count, length, dtype=torch.bool).tril(length - count)
        q = query[new].transpose(0, 1)
        if s_aux is not None:  # gpt-oss's sinks: one more key, with no value and a fixed score.
            k, v = (pad(each, (0, 0, 0, 1)) for each in (k, v))
            scores = torch.zeros(len(q), count, length).masked_fill(~mask, -torch.inf)
            mask = torch.cat([scores, s_aux.float()[:, None, None].expand(-1, count, 1)], 2)
        output[new] = scaled_dot_product_attention(
            q, k, v, mask, scale=scale, enable_gqa=True
        ).transpose(0, 1)


def mix_experts(output, hidden, up, down, up_bias, down_bias, weights, ids, *_):
    """gpt-oss's, whose gates and values alternate."""
    both = torch.einsum("th,tkih->tki", hidden, up[ids]) + up_bias[ids]
    gate, value = both[..., ::2].clamp(max=7), both[..., 1::2].clamp(-7, 7)
    inner = gate * torch.sigmoid(1.702 * gate) * (value + 1)
    each = torch.einsum("tki,tkhi->tkh", inner, down[ids]) + down_bias[ids]
    output.copy_((each * weights[..., None]).sum(1))


_cpu_ops.cpu_attn_get_scheduler_metadata = lambda **_: None
torch.ops._C.prepack_moe_weight = lambda weight, output, isa: output.copy_(weight)
torch.ops._C.cpu_fused_moe = mix_experts
_cpu_ops.cpu_attn_reshape_and_cache = keep
_cpu_ops.cpu_attention_with_kv_cache = attend


class Worker(CPUWorker):
    """vLLM loads it by name, which applies the stand-ins in the worker's own process."""
