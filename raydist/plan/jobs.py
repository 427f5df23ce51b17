"""A piece of a study's work (`Job`), all of it (`Workload`), and what it costs (`Cost`)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from raydist.cases import Pair
from raydist.dialogue import Question


@dataclass(frozen=True)
class Job:
    """Have some sources answer some questions, and measure the distance within some pairs."""

    labels: Sequence[str]
    questions: Sequence[Question]
    samples: int = 1
    pairs: Sequence[Pair] = ()
    twice: bool = False
    """Draw a second sample if need be, which shows each model's own sampling noise."""

    @property
    def draws(self) -> int:
        """The answers that each source gives each question."""
        return max(self.samples, 2 if self.twice else 1)


class Cost(NamedTuple):
    """The most work that some jobs can take, apart from retries."""

    written: int
    answers: Mapping[str, int]
    """The calls to each live source, by label."""
    measured: int
    """The distances between saved answers, which cost time and no call."""

    @property
    def calls(self) -> int:
        return self.written + sum(self.answers.values())


class Workload(NamedTuple):
    """What a study may ask of its lab, with stand-ins for questions it has yet to choose."""

    most: Sequence[Job]
    sentence: str
    """Tells the user of it, with `{calls}` for the number of calls."""
    likely: Sequence[Job] | None = None
    """What it usually asks, if it may leave some of `most` undone."""
