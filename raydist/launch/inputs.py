"""Reading a study's `--questions` and `--answers`, into questions and saved sources."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.grading.marking import shown
from raydist.readers.layout import Reading
from raydist.readers.questions import read_questions
from raydist.run.sources import SavedSource
from raydist.settings import Settings
from raydist.topics import TopicTree


@dataclass(frozen=True)
class Inputs:
    """What a study's files hold."""

    questions: Sequence[Question] = ()
    notes: Sequence[str] = ()
    saved: Mapping[str, SavedSource] = field(default_factory=dict)
    samples: int = 1
    """The saved answers to each question that count, at most."""
    coupled: bool = False
    """The saved answers are known to have shared their sampling noise."""
    tree: TopicTree = field(default_factory=lambda: TopicTree(()))


def listed_questions(settings: Settings) -> tuple[list[Question], list[str]]:
    """Read `--questions`, with notes. The options for tables go to `--answers`, if it is given."""
    if not settings.questions:
        return [], []
    path = Path(settings.questions)
    reading = Reading() if settings.answers else settings.readings[0]
    questions, notes = read_questions(
        path, reading, settings.gold_as, with_gold=settings.takes("gold_as")
    )
    if settings.study == "score" and (lacking := [q.id for q in questions if not q.gold]):
        raise InputError(
            f"{len(lacking)} of the {len(questions)} questions in {path} have no gold answer, the "
            f"first being {lacking[0]!r}. Add them, give --column gold=NAME, or use winrate."
        )
    return questions, notes


def questions_to_ask(settings: Settings, prompt: Callable[[Question], str] = shown) -> Inputs:
    """`--questions` for live models, with the `prompt` that they get as each one's text."""
    questions, notes = listed_questions(settings)
    # Saved answers are in the order of their ids, and the same answers must give the same figures.
    numbers = {id: number for number, id in enumerate(sorted(q.id for q in questions))}
    return Inputs([replace(q, text=prompt(q), number=numbers[q.id]) for q in questions], notes)
