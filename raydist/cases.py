"""`Case` and `Episode`: one thing that is compared, and all that one model did on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from raydist.dialogue import Answer, Question

Pair = tuple[str, str]
"""Two models' labels."""
Columns = Mapping[str, str]
"""The cells of a row in the user's file that raydist has no use of its own for, by column."""


@dataclass(frozen=True)
class Case:
    """One independent thing that is compared. Only its question is ever sent to a model."""

    question: Question
    columns: Columns = field(default_factory=dict)

    def with_question(self, **changes: Any) -> Self:
        """The case, with these fields of its question changed."""
        return replace(self, question=replace(self.question, **changes))


@dataclass(frozen=True)
class Episode:
    """All that one model did on a case, once. A plain answer is an episode of one step."""

    steps: tuple[Answer, ...]
    """Each of the model's replies, with its tokens and how it ended."""
    columns: Columns = field(default_factory=dict)
    """What the user's file records beside a saved episode, such as a score or a time."""

    @property
    def answer(self) -> Answer:
        """The last step, which is what traits and distances read."""
        return self.steps[-1]


Episodes = Mapping[str, Sequence[Episode]]
"""Each model's samples of one case, by the model's label."""
