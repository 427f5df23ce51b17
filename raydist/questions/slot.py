from typing import Literal, NamedTuple

from raydist.topics import Topics

Purpose = Literal["search", "baseline", "confirmation", "given"]


class Slot(NamedTuple):
    """The place of a question, whose text is written later.

    No search reads a baseline or confirmation question, which is what keeps those fresh.
    """

    topics: Topics
    purpose: Purpose
    number: int
    """Tells apart the questions on one tuple for one purpose."""


class SlotCounter:
    """Hands out slots that it has not handed out before."""

    def __init__(self, purpose: Purpose) -> None:
        self._purpose = purpose
        self._used: dict[Topics, int] = {}

    def take(self, topics: Topics) -> Slot:
        self._used[topics] = number = self._used.get(topics, -1) + 1
        return Slot(topics, self._purpose, number)
