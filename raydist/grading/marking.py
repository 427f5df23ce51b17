"""Marking an answer against its question's gold, by the kind of thing that the gold is."""

import re

from raydist.dialogue import Answer, Question
from raydist.grading.figures import as_quantity, mark_figure
from raydist.grading.letters import choices_in, chosen_letter
from raydist.grading.mathematics import is_mathematics, mark_mathematics
from raydist.grading.replies import Reply, untypeset
from raydist.grading.words import mark_side, mark_words, side_of


def mark(question: Question, answer: Answer) -> bool | None:
    """Whether `answer` is right; None if no answer can be told from it.

    A gold of one capital is a choice's letter, even where the choices are not at hand.
    """
    assert question.gold
    reply, gold = Reply(answer, question.text), untypeset(question.gold)
    if reply.text == gold:
        return True
    if question.choices or re.fullmatch(r"[A-Z]|\([A-Z]\)", gold):
        choices = [*map(untypeset, question.choices or ())] or choices_in(reply.question)
        letter = chosen_letter(reply, choices)
        return None if letter is None else letter == gold.strip("()")
    if (side := side_of(gold)) is not None:
        return mark_side(side, reply)
    if quantity := as_quantity(gold):
        return mark_figure(quantity, reply)
    return mark_mathematics(gold, reply) if is_mathematics(gold) else mark_words(gold, reply)


class Marker:
    """`mark`, done once for answers that read alike. Marking mathematics is slow."""

    def __init__(self) -> None:
        self._marks: dict[tuple[Question, str, bool], bool | None] = {}

    def __call__(self, question: Question, answer: Answer) -> bool | None:
        if (key := (question, answer.text, answer.cut_off)) not in self._marks:
            self._marks[key] = mark(question, answer)
        return self._marks[key]
