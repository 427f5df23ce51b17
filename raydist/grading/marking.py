"""Marking an answer against its question's gold, by the kind of thing that the gold is."""

from raydist.dialogue import Answer, Question
from raydist.grading.figures import as_quantity, mark_figure
from raydist.grading.letters import choices_in, chosen_letters
from raydist.grading.mathematics import is_mathematics, mark_mathematics
from raydist.grading.replies import Reply, untypeset
from raydist.grading.words import mark_side, mark_words, side_of
from raydist.readers.gold import accepted_answers, gold_letters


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
        chosen = chosen_letters(reply, choices, several=len(letters) > 1)
        is_an_echo = len(letters) == 1 and len(chosen) == len(choices) > 2
        return chosen == letters if chosen and not is_an_echo else None
    marks = {_mark_against(untypeset(each), reply) for each in accepted_answers(question.gold)}
    # Each kind of gold reads a reply in its own way, so one may find an answer where another can't.
    return next((each for each in (True, False) if each in marks), None)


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
