"""What studies hand to the cluster, and hear back. This module does not import Ray."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from raydist.distances.estimators import Measurement, Scoring
from raydist.questions.slot import Slot
from raydist.topics import Topics

Pair = tuple[str, str]
"""Two models' labels."""


@dataclass(frozen=True)
class Job:
    """Measure one pair on some questions."""

    pair: Pair
    slots: tuple[Slot, ...]
    scoring: Scoring


class Ask(NamedTuple):
    """One answer from one model."""

    label: str
    question: str
    sample: int
    topics: Topics = ()
    choices: tuple[str, ...] = ()
    """For a judge: its possible verdicts."""
    follow: tuple[str, ...] = ()
    """For the token distance: the other model's answer, to be followed instead."""


class Campaign(Protocol):
    """A search that moves in rounds, each of which sees earlier rounds only."""

    def ask(self) -> Sequence[Job]:
        """The next round; empty when the search is over."""
        ...

    def tell(self, job: Job, measurements: Sequence[Measurement]) -> None: ...
