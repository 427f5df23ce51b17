"""Gumbel noise as a pure function of (seed, step, token), and sampling by it.

argmax(logits / temperature + Gumbel noise) is an exact sample of the softmax. Two models that
get the same noise therefore each keep their own distribution, and pick the same token whenever
their logits nearly agree (Corvelo Benz et al., "Evaluation of Large Language Models via Coupled
Token Generation"). A token is known by its bytes, so the noise depends on no id, batch or device.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

_BITS = 23
_EDGE = 0.5 / 2**_BITS
NOISE_RANGE = math.log(-math.log(_EDGE)) - math.log(-math.log1p(-_EDGE))
"""The greatest noise less the least: a token further than this behind the leader can't win."""


def token_keys(tokens: Sequence[bytes | None]) -> Tensor:
    """A 64-bit key for each id. Ids with the same bytes get different keys, in order."""
    seen: Counter[bytes | None] = Counter()
    keys = []
    for token in tokens:
        salt = seen[token].to_bytes(8, "little")
        seen[token] += 1
        hashed = hashlib.blake2b(token or b"", digest_size=8, salt=salt).digest()
        keys.append(int.from_bytes(hashed, "little", signed=True))
    return torch.tensor(keys, dtype=torch.int64)


def _shift(x: Tensor, bits: int) -> Tensor:
    """A logical right shift; torch's own copies the sign bit."""
    return (x >> bits) & ((1 << (64 - bits)) - 1)


def _mix(x: Tensor) -> Tensor:
    """SplitMix64's finaliser, in wrapping signed arithmetic."""
    x = (x ^ _shift(x, 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    x = (x ^ _shift(x, 27)) * (0x94D049BB133111EB - 2**64)
    return x ^ _shift(x, 31)


def _states(seeds: Tensor, steps: Tensor) -> Tensor:
    return _mix(_mix(seeds) + (steps + 1) * (0x9E3779B97F4A7C15 - 2**64))


def _gumbel(states: Tensor, keys: Tensor) -> Tensor:
    uniform = (_shift(_mix(states ^ keys), 64 - _BITS).double() + 0.5) / 2**_BITS
    return -torch.log(-torch.log(uniform))


def sample(
    logits: Tensor, keys: Tensor, seeds: Tensor, steps: Tensor, temperature: float, top_p: float
) -> Tensor:
    """One token id a row. `logits` is rows × ids, `keys` ids, and `seeds` and `steps` rows."""
    leaders = logits.amax(dim=1, keepdim=True)
    if not leaders.isfinite().all():
        raise FloatingPointError("its logits are not finite; try dtype=float32 or bfloat16")
    if temperature == 0:
        return logits.argmax(dim=1)
    floor = leaders - NOISE_RANGE * temperature
    rows, ids = (logits >= floor).nonzero().T.contiguous().unbind()
    scaled = logits[rows, ids].double() / temperature
    scores = scaled + _gumbel(_states(seeds, steps)[rows], keys[ids])
    winners = _argmax_by_row(scores, rows, len(logits))
    if top_p < 1:
        # Finding the nucleus takes a sort, but testing one token for it takes a sum. A winner
        # outside it is struck out with all tokens no likelier, and the same noise picks again.
        probabilities = torch.softmax(logits / temperature, dim=1)
        while True:
            won = logits.gather(1, ids[winners, None])
            outside = (probabilities * (logits > won)).sum(dim=1) >= top_p
            if not outside.any():
                break
            scores[outside[rows] & (scaled <= scaled[winners][rows])] = -math.inf
            winners = _argmax_by_row(scores, rows, len(logits))
    return ids[winners]


def distribution(logits: Tensor, temperature: float, top_p: float) -> Tensor:
    """Each id's chance of being the `sample` of its row."""
    if temperature == 0:
        return torch.zeros_like(logits).scatter(1, logits.argmax(dim=1, keepdim=True), 1.0)
    chances = torch.softmax(logits / temperature, dim=1)
    if top_p < 1:
        ordered = chances.sort(dim=1, descending=True).values
        last = (ordered.cumsum(dim=1) - ordered < top_p).sum(dim=1, keepdim=True) - 1
        chances = chances * (chances >= ordered.gather(1, last))
    return chances / chances.sum(dim=1, keepdim=True)


def _argmax_by_row(scores: Tensor, rows: Tensor, count: int) -> Tensor:
    """For each row, the place in `scores` of its highest. `rows` is sorted."""
    # On a GPU, a scatter would have all of a row's tokens queue for one address.
    offsets = torch.searchsorted(rows, torch.arange(count + 1, device=rows.device))
    best = torch.segment_reduce(scores, "max", offsets=offsets, initial=-math.inf)
    places = (scores == best[rows]).nonzero()[:, 0]
    return rows.new_zeros(count).scatter_reduce(0, rows[places], places, "amax")
