"""Whether an answer is right, where its question has a gold."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

from raydist.dialogue import Answer, Question
from raydist.readers.gold import accepted_answers
from raydist.traits.base import Reads, Reply, Trait

_LONGEST_GOLD = 200  # Characters. A longer one is a model answer, which no marking can match.


def is_markable(question: Question) -> bool:
    return any(0 < len(each) <= _LONGEST_GOLD for each in accepted_answers(question.gold or ""))


class Correct(Trait):
    """As in `score`, an answer that can't be read counts as wrong."""

    reads = Reads.LAST

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        return [
            float(bool(self.mark(reply))) if self.applies(reply) else math.nan for reply in replies
        ]

    def applies(self, reply: Reply) -> bool:
        return bool(reply.answer.text) and is_markable(reply.question)

    def mark(self, reply: Reply) -> bool | None:
        return self._marker(*reply)

    @cached_property
    def _marker(self) -> Callable[[Question, Answer], bool | None]:
        from raydist.grading.marking import Marker  # Most comparisons have no golds.

        return Marker()
