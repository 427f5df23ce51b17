"""The part that each case plays in a comparison, which decides the tests that may read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from raydist.questions.drawing import Nominee
from raydist.stats.permutation import Indices


class Proof(Enum):
    """What a case's distance can show that two equal models could not."""

    DISTANCE = auto()
    """Equal models are at exactly 0: they share their noise, or their probabilities are read."""
    EXCESS = auto()
    """Each model answered twice or more, and equal models' excess is 0 on average."""
    NONE = auto()
    """With one answer from each, equal models are apart wherever a question is open-ended."""


@dataclass(frozen=True)
class Roles:
    """The roles of a comparison's cases, by their places in its evidence.

    The *baseline* comes first: the cases that nothing chose. The *confirmation* cases follow, which
    were chosen by their topics alone. These two make up the *fresh* cases, on which all claims are
    tested. The rest are the search's, which were chosen by their answers and only nominate.
    """

    baseline: int
    fresh: int
    confirmation: Mapping[Nominee, Indices]
    """The cases on which each nominee is tested. After a search, its favourite is first."""
    nominating: Mapping[int, float]
    """The cases whose answers may suggest traits, each with how different those answers are."""
    unconditional: Indices
    """The fresh cases that would have been asked whatever the earlier answers were."""
    proof: Proof
    """What the distances of the confirmation cases show."""
    shows_noise: bool
    """Whether the baseline has second samples from both models, so that its excess is evidence."""
    held_out: Indices | None = None
    """Where the baseline is all of the user's cases: those that nominated nothing."""
    dropped: Mapping[Nominee, int] = field(default_factory=dict)
    """The nominees that were given up early, with the number of cases that each would have had."""
    search_scores: Sequence[float | None] = ()
    """What the search was told of each of its cases. It is 0 where the answers are the same."""
