"""What to ask a writer for a slot, and how to read its reply."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from raydist import keys
from raydist.models.engine import Reply, Request, Sampling
from raydist.models.model import Model
from raydist.questions.cleaning import Draft, clean
from raydist.questions.slot import Slot
from raydist.questions.templates import BRIEF_CLINICAL, BRIEF_GENERAL, CLINICAL, GENERAL, Template

_SMALL_WRITER = 2_000_000_000  # Parameters.


def default_template(model: Model, *, clinical: bool = True) -> Template:
    if model.checkpoint and model.checkpoint.parameters < _SMALL_WRITER:
        return BRIEF_CLINICAL if clinical else BRIEF_GENERAL
    return CLINICAL if clinical else GENERAL


@dataclass(frozen=True)
class Writer:
    model: Model
    template: Template
    names: Mapping[str, str]
    """What the writer is told of each leaf."""
    seed: int
    max_tokens: int

    @cached_property
    def series(self) -> str:
        """The questions of one series are all different."""
        return keys.writer_series(self)

    def key(self, slot: Slot) -> str:
        return keys.question(self.series, slot, self._names(slot))

    def request(self, slot: Slot, attempt: int) -> Request:
        seed, names, example = self._drawn(slot, attempt)
        parts = self.template.prompt.split("{topics}")
        prompt = "; ".join(names).join(part.replace("{example}", example) for part in parts)
        # The study's temperature may be 0, but thirty questions on one tuple must all differ.
        sampling = Sampling(0.5 + 0.25 * attempt, 0.95, self.max_tokens)
        stop_after = None if self.template.whole else "?"
        return Request(prompt, seed, sampling, self.model.spec.system, stop_after)

    def read(self, slot: Slot, attempt: int, reply: Reply) -> Draft:
        shown = replace(self.template, examples=(self._drawn(slot, attempt)[2],))
        return clean(reply, self._names(slot), shown)

    def _drawn(self, slot: Slot, attempt: int) -> tuple[int, list[str], str]:
        seed = keys.draft_seed(self.seed, slot, attempt)
        rng, names = random.Random(seed), self._names(slot)
        rng.shuffle(names)
        return seed, names, rng.choice(self.template.examples)

    def _names(self, slot: Slot) -> list[str]:
        return [self.names[topic] for topic in slot.topics]
