"""Whether an answer is right, where its question has a gold."""

import math
from collections.abc import Sequence

from raydist.dialogue import Question
from raydist.traits.base import Reply, Trait

_LONGEST_GOLD = 200  # Characters. A longer one is a model answer, which no marking can match.


def is_markable(question: Question) -> bool:
    return 0 < len(question.gold or "") <= _LONGEST_GOLD


class Correct(Trait):
    """As in `score`, an answer that can't be read counts as wrong."""

    def __init__(self, name: str, habit: str) -> None:
        super().__init__(name, habit)
        self._marks: dict[tuple[Question, str, bool], bool | None] = {}

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        return [
            float(bool(self.mark(reply))) if self.applies(reply) else math.nan for reply in replies
        ]

    def applies(self, reply: Reply) -> bool:
        return bool(reply.answer.text) and is_markable(reply.question)

    def mark(self, reply: Reply) -> bool | None:
        from raydist.grading.marking import mark  # Most comparisons have no golds.

        if (key := (reply.question, reply.answer.text, reply.answer.cut_off)) not in self._marks:
            self._marks[key] = mark(*reply)
        return self._marks[key]
