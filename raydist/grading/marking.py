"""Marking an answer against its question's gold, by the kind of thing that the gold is."""

import re
from collections.abc import Sequence

from raydist.dialogue import Answer, Question
from raydist.grading.figures import as_quantity, mark_figure
from raydist.grading.letters import choices_in, chosen_letters
from raydist.grading.mathematics import is_mathematics, mark_mathematics
from raydist.grading.replies import Reply, untypeset
from raydist.grading.words import mark_side, mark_words, side_of
from raydist.readers.gold import accepted_answers, gold_letters

_ASKS_FOR_ORDER = re.compile(r"(?i)\b(?<!any )(?:order(?! to)|sequence|arrange|rank|sort)\b")
_LONGEST_LIST = 5000


def mark(question: Question, answer: Answer) -> bool | None:
    """Whether `answer` is right; None if no answer can be told from it.

    A gold of capitals that stand alone names choices, even where those are not at hand.
    """
    assert question.gold
    reply, gold = Reply(answer, question.text), untypeset(question.gold)
    if reply.text == gold:
        return True
    choices = [*map(untypeset, question.choices or ())] or choices_in(reply.question)
    if letters := gold_letters(gold, 0 if gold in choices else len(choices)):
        return _mark_letters(letters, reply, choices)
    accepted = [*map(untypeset, accepted_answers(question.gold))]
    if len(accepted) > 1 and (given := _given_list(reply)):
        return given == accepted
    if len(accepted) > 2 and all(each in reply.question for each in accepted):
        accepted = [", ".join(accepted)]  # The question gave these, to be sorted or picked from.
    marks = {_mark_against(each, reply) for each in accepted}
    # Each kind of gold reads a reply in its own way, so one may find an answer where another can't.
    return next((each for each in (True, False) if each in marks), None)


def _mark_letters(gold: str, reply: Reply, choices: Sequence[str]) -> bool | None:
    """Several letters are a set, unless they are all that there is to put in order."""
    if not (chosen := chosen_letters(reply, choices, several=len(gold) > 1)):
        return None
    if len(gold) == 1 and len(chosen) == len(choices) > 2:
        return None  # It only repeats the choices.
    is_ordered = [*gold] != sorted(gold) or _ASKS_FOR_ORDER.search(reply.question)
    return chosen == gold if is_ordered and len(choices) <= len(gold) else {*chosen} == {*gold}


def _given_list(reply: Reply) -> list[str]:
    """The items of an answer that is itself a list, as Python or JSON has them."""
    said = next((statement.text for statement in reply.statements()), reply.text)
    items = accepted_answers(said) if len(said) <= _LONGEST_LIST else []
    return items if len(items) > 1 else []


def _mark_against(gold: str, reply: Reply) -> bool | None:
    if reply.text == gold:
        return True
    if (side := side_of(gold)) is not None:
        return mark_side(side, reply)
    if quantity := as_quantity(gold):
        return mark_figure(quantity, reply)
    return mark_mathematics(gold, reply) if is_mathematics(gold) else mark_words(gold, reply)


class Marker:
    """An answer's mark from its log, or else `mark`, which is slow and so done once for a text."""

    def __init__(self) -> None:
        self._marks: dict[tuple[Question, str, bool], bool | None] = {}

    def __call__(self, question: Question, answer: Answer) -> bool | None:
        if answer.mark is not None:
            return answer.mark
        if (key := (question, answer.text, answer.cut_off)) not in self._marks:
            self._marks[key] = mark(question, answer)
        return self._marks[key]
