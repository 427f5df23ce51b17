"""A batch of sequences being written, whichever loop runs the network."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from raydist.models import noise, reasoning
from raydist.models.request import Sampling
from raydist.models.tokens import Tokens

_MOST_BLANKS = 4  # Tokens, before reasoning begins.


@dataclass
class Generation:
    """One request as tokens: its prompt, and what has been generated so far."""

    prompt: list[int]
    seed: int
    limit: int
    stop_after: str | None = None
    choices: Sequence[list[int]] = ()
    """The ids of each; the row then ends with their `probabilities`, after one token."""
    traced: bool = False
    """Keep each token's chance in `probabilities`."""
    forced: Sequence[int] = ()
    """The ids to write instead of its own. -1 is one that this model lacks, and ends the row."""
    opened: str = ""
    """The tag with which its prompt has begun the reasoning."""
    only_reasoning: bool = False
    """End it once it is clear that it does not begin by reasoning."""
    sequel: "Generation | None" = None
    """After `choices`: the whole reply of a model that may think before it chooses."""
    probabilities: list[float] = field(default_factory=list)
    output: list[int] = field(default_factory=list)
    stopped: bool = False

    @property
    def done(self) -> bool:
        return self.stopped or len(self.output) >= self.limit

    def choose(self, logits: Sequence[Tensor], pick: int) -> None:
        """End the row with each choice's probability, from the logits of that choice's ids."""
        self.output = [pick]
        odds = torch.stack([each.logsumexp(0) for each in logits])
        self.probabilities, self.stopped = [round(p, 4) for p in odds.softmax(0).tolist()], True

    def restart(self) -> None:
        self.probabilities, self.output, self.stopped = [], [], False


class Picker:
    """Turns logits into each row's next token. Only the study's settings apply."""

    def __init__(self, tokens: Tokens, stop_ids: Collection[int]) -> None:
        table = tokens.as_bytes()
        self._tokens, self.stop_ids = tokens, sorted(stop_ids)
        self._keys = noise.token_keys(table)
        self._gaps = [id for id, token in enumerate(table) if token is None]

    def draw(
        self, rows: Sequence[Generation], steps: Sequence[int], logits: Tensor, sampling: Sampling
    ) -> tuple[list[int], list[float]]:
        """Each row's token at its step, and that token's chance if any row is traced.

        It is all done on the logits' device, for all rows at once. -1 is a token that is lacking.
        """
        # Networks pad their logits beyond the vocabulary, to widths that differ between builds.
        logits = logits[:, : len(self._keys)].float()
        width = logits.shape[1]
        if gaps := [id for id in self._gaps if id < width]:
            logits[:, gaps] = -torch.inf
        self._keys = keys = self._keys.to(logits.device)
        seeds = keys.new_tensor([row.seed for row in rows])
        options = sampling.temperature, sampling.top_p
        picks = noise.sample(logits, keys, seeds, keys.new_tensor(steps), *options).tolist()
        for at, (row, step) in enumerate(zip(rows, steps, strict=True)):
            if step < len(row.forced):
                picks[at] = row.forced[step] if row.forced[step] < width else -1
        if not any(row.traced for row in rows):
            return picks, [0.0] * len(rows)
        chances = noise.distribution(logits, *options)
        stops = [i for i in self.stop_ids if i < width]
        chances[:, stops] = chances[:, stops].sum(dim=1, keepdim=True)
        ids = keys.new_tensor(picks)
        return picks, (chances.gather(1, ids.clamp(min=0)[:, None])[:, 0] * (ids >= 0)).tolist()

    def advance(self, rows: Sequence[Generation], logits: Tensor, sampling: Sampling) -> list[int]:
        """Extend each unfinished row by one token, and return a token for every row."""
        picks, chances = self.draw(rows, [len(row.output) for row in rows], logits, sampling)
        for at, row in enumerate(rows):
            if row.choices and not row.done:
                row.choose([logits[at, ids].float() for ids in row.choices], picks[at])
            self.extend(row, picks[at], chances[at])
        return [max(0, pick) for pick in picks]

    def extend(self, row: Generation, pick: int, chance: float) -> None:
        if row.done:
            return
        if row.traced:
            row.probabilities.append(float(f"{chance:.5g}"))
        if pick < 0 or pick in self.stop_ids:
            row.stopped = True
            return
        row.output.append(pick)
        if row.only_reasoning:
            written = self._tokens.decode(row.output)
            is_idle = len(row.output) > _MOST_BLANKS and not written.strip()
            row.stopped = is_idle or not reasoning.may_begin(written)
            row.only_reasoning = not reasoning.has_begun(written)
        if row.stop_after is not None and row.stop_after in self._tokens.decode([pick]):
            said = reasoning.after_reasoning(row.opened + self._tokens.decode(row.output)) or ""
            row.stopped = row.stop_after in said and not reasoning.may_begin(said)
