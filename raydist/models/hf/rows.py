"""A batch of sequences being written, whichever loop runs the network."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from raydist.models import noise
from raydist.models.engine import Sampling
from raydist.models.tokens import Tokens


@dataclass
class Row:
    prompt: list[int]
    seed: int
    limit: int
    stop_after: str | None = None
    choices: Sequence[list[int]] = ()
    """The ids of each; the row then ends with their `probabilities`, and writes nothing."""
    traced: bool = False
    """Keep each token's chance in `probabilities`."""
    forced: Sequence[int] = ()
    """The ids to write instead of its own. -1 is one that this model lacks, and ends the row."""
    probabilities: list[float] = field(default_factory=list)
    output: list[int] = field(default_factory=list)
    stopped: bool = False

    @property
    def done(self) -> bool:
        return self.stopped or len(self.output) >= self.limit


class Picker:
    """Turns logits into each row's next token. Only the study's settings apply."""

    def __init__(self, tokens: Tokens, stop_ids: Collection[int]) -> None:
        table = tokens.as_bytes()
        self._tokens, self.stop_ids = tokens, sorted(stop_ids)
        self._keys = noise.token_keys(table)
        self._gaps = [id for id, token in enumerate(table) if token is None]

    def advance(self, rows: Sequence[Row], logits: Tensor, sampling: Sampling) -> list[int]:
        """Extend each unfinished row by one token, and return every row's pick."""
        # Networks pad their logits beyond the vocabulary, to widths that differ between builds.
        logits = logits[:, : len(self._keys)].float()
        if gaps := [id for id in self._gaps if id < logits.shape[1]]:
            logits[:, gaps] = -torch.inf
        self._keys = self._keys.to(logits.device)
        seeds = self._keys.new_tensor([row.seed for row in rows])
        steps = self._keys.new_tensor([len(row.output) for row in rows])
        picks: list[int] = noise.sample(
            logits, self._keys, seeds, steps, sampling.temperature, sampling.top_p
        ).tolist()
        chances = None
        if any(row.traced for row in rows):
            chances = noise.distribution(logits, sampling.temperature, sampling.top_p)
        for at, row in enumerate(rows):
            if row.done:
                continue
            pick = row.forced[len(row.output)] if row.forced else picks[at]
            if row.choices:
                odds = torch.stack([logits[at, ids].logsumexp(0) for ids in row.choices])
                row.probabilities = [round(p, 4) for p in odds.softmax(0).tolist()]
            elif row.traced and chances is not None:
                same = self.stop_ids if pick in self.stop_ids else [pick]
                chance = sum(float(chances[at, id]) for id in same if 0 <= id < logits.shape[1])
                row.probabilities.append(float(f"{chance:.5g}"))
            if row.choices or pick in self.stop_ids or not 0 <= pick < logits.shape[1]:
                row.stopped = True
                continue
            row.output.append(pick)
            picks[at] = pick
            if row.stop_after and row.stop_after in self._tokens.decode([pick]):
                written = self._tokens.decode(row.output)
                row.stopped = "<think>" not in written or "</think>" in written
        return picks
