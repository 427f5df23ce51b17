"""Checking our marks against those in an evaluation's own log, which then can't be misread unseen.

One kind of mark serves for all of a task's models: two kinds would make a difference of their own.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from raydist.cases import Episode, Episodes
from raydist.dialogue import Answer, Question
from raydist.errors import InputError, gist
from raydist.grading.marking import Marker
from raydist.models.engine import final_answer
from raydist.readers.saved import SavedAnswers, are_marked

_MOST_BESIDE_UNMARKED = 0.2
"""The share of disagreements up to which ours still serve, where the log's can't."""
_EXAMPLES = 3


class _Check(NamedTuple):
    label: str
    question: Question
    answer: Answer
    ours: bool | None

    @property
    def disagrees(self) -> bool:
        return bool(self.ours) != self.answer.mark

    def __str__(self) -> str:
        ours = {True: "right", False: "wrong", None: "unparsed"}[self.ours]
        said = " ".join(self.answer.text.split())
        end = said if len(said) <= 60 else f"…{said[-60:]}"
        return (
            f"on {self.question.id}, {self.label}'s {end!r} for the "
            f"gold {gist(self.question.gold or '', 40)!r} is {ours} to raydist, and "
            f"{'right' if self.answer.mark else 'wrong'} in the log"
        )


def with_checked_marks(saved: SavedAnswers, *, has_live: bool, needs_marks: bool) -> SavedAnswers:
    """The answers, which keep their logs' marks only where those are to count, and with notes.

    Where neither kind can be trusted, it drops the golds, or raises if the study `needs_marks`.
    """
    samples = (own for by_id in saved.episodes.values() for own in by_id.values())
    if all(each.steps[-1].mark is None for own in samples for each in own):
        return saved
    tasks: dict[str, dict[Question, Episodes]] = defaultdict(dict)
    for question in (case.question for case in saved.cases):
        own = {label: by_id.get(question.id, ()) for label, by_id in saved.episodes.items()}
        tasks[question.id.partition("/")[0] if "/" in question.id else ""][question] = own
    logged, unmarkable, notes = set[str](), set[str](), list[str]()
    taken, left = list[_Check](), list[_Check]()
    for task in tasks.values():
        checks, ids = _checks(task), {question.id for question in task}
        own_checks = _grouped(checks, lambda check: check.label)
        by_scorer = _grouped(checks, lambda check: check.answer.marked_by)
        are_alike = len(by_scorer) == 1 and not has_live and _answering(task) <= own_checks.keys()
        if are_alike and _many_disagree(checks):
            logged |= ids
            taken += checks
        elif checks and all(_many_disagree(c, _MOST_BESIDE_UNMARKED) for c in by_scorer.values()):
            said = (
                f"{_disagreement(checks)}, and another model's answers were not marked alike. "
                f"{_examples(checks)} Run all models through the same task, and give both logs."
            )
            if needs_marks:
                raise InputError(said)
            unmarkable |= ids
            notes.append(f"Warning: answers were not marked right or wrong. {said}")
        else:
            left += checks
    goldless = {q.id for task in tasks.values() for q in task if not q.gold and are_marked(task[q])}
    if goldless and needs_marks:
        notes.append(f"The logs' own marks are used for {len(goldless):,} questions with no gold.")
    if taken:
        notes.append(f"{_disagreement(taken)}, so the log's own marks are used. {_examples(taken)}")
    if _disagreeing(left):
        notes.append(f"{_disagreement(left)}, and raydist's are used for all. {_examples(left)}")
    kept = logged | goldless
    return saved._replace(
        cases=[
            c.with_question(gold=None) if c.question.id in unmarkable else c for c in saved.cases
        ],
        episodes={
            label: {id: own if id in kept else [*map(_unmarked, own)] for id, own in by_id.items()}
            for label, by_id in saved.episodes.items()
        },
        notes=[*saved.notes, *notes],
    )


def _grouped(checks: Sequence[_Check], key: Callable[[_Check], str]) -> dict[str, list[_Check]]:
    return {name: [*own] for name, own in groupby(sorted(checks, key=key), key)}


def _many_disagree(checks: Sequence[_Check], share: float = 0.01) -> bool:
    """Whether, for some model, more than that share do, and more than three or a tenth."""
    return any(
        len(_disagreeing(own)) > max(share * len(own), min(3, len(own) / 10))
        for own in _grouped(checks, lambda check: check.label).values()
    )


def _answering(task: Mapping[Question, Episodes]) -> set[str]:
    cases = (episodes for question, episodes in task.items() if question.gold)
    return {m for case in cases for m, own in case.items() if any(e.answer.text for e in own)}


def _checks(task: Mapping[Question, Episodes]) -> list[_Check]:
    """Our mark for each answer that has both a gold and its log's mark."""
    mark = Marker()
    return [
        _Check(label, question, answer, mark(question, final_answer(replace(answer, mark=None))))
        for question, episodes in task.items()
        for label, own in episodes.items()
        for answer in (each.steps[-1] for each in own)
        if question.gold and answer.mark is not None
    ]


def _disagreeing(checks: Sequence[_Check]) -> list[_Check]:
    return [check for check in checks if check.disagrees]


def _disagreement(checks: Sequence[_Check]) -> str:
    count = len(_disagreeing(checks))
    scorers = ", ".join(sorted({check.answer.marked_by for check in checks}))
    of_all = f"{count:,} of {len(checks):,} answers"
    return f"raydist's marks disagree with the log's ({scorers}) on {of_all}"


def _examples(checks: Sequence[_Check]) -> str:
    return f"For example, {'; '.join(map(str, _disagreeing(checks)[:_EXAMPLES]))}."


def _unmarked(episode: Episode) -> Episode:
    *earlier, last = episode.steps
    return (
        episode
        if last.mark is None
        else replace(episode, steps=(*earlier, replace(last, mark=None, marked_by="")))
    )
