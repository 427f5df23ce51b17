"""Reading a study's `--questions` and `--answers`, into questions and saved sources."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.grading.prompts import shown
from raydist.keys import wording
from raydist.models.checkpoint import Checkpoint
from raydist.models.spec import ModelSpec
from raydist.questions.pool import Picks, shuffled
from raydist.readers.layout import Reading
from raydist.readers.questions import read_questions
from raydist.results import Joined
from raydist.run.sources import SavedSource
from raydist.settings import Settings, as_terms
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
    order: Sequence[str] = ()
    """The labels of the saved sources and of the `live` models beside them."""
    live: Mapping[str, ModelSpec] = field(default_factory=dict)
    joined: Joined | None = None
    sampling: Mapping[str, float] = field(default_factory=dict)
    """The settings that those models take from the saved answers."""
    day: str | None = None
    """The first on which the saved answers were made, if they say."""
    picks: Picks | None = None
    clusterer: Checkpoint | None = None
    """The embedder for `--topics auto`."""


def listed_questions(settings: Settings) -> tuple[list[Question], list[str]]:
    """Read `--questions`, with notes. The options for tables go to any saved answers."""
    reading = (
        Reading(frames=settings.objects.frames) if settings.has_saved else settings.readings[0]
    )
    files = dict.fromkeys(as_terms(settings.questions or ()))
    questions, notes, seen = list[Question](), list[str](), set[object]()
    for number, file in enumerate(files, 1):
        found, said = _read(file, reading, settings)
        if number > 1:
            new = [q for q in found if (wording(q), q.choices) not in seen]
            said += [
                f"Skipped in {file}, as questions of an earlier file: {len(found) - len(new):,}."
            ] * (new != found)
            taken = {question.id for question in questions}
            found = [replace(q, id=f"{q.id} ({number})") if q.id in taken else q for q in new]
        if number < len(files):
            seen.update((wording(question), question.choices) for question in found)
        questions, notes = questions + found, notes + said
    path = settings.named("questions")
    if settings.study == "score" and (lacking := [q.id for q in questions if not q.gold]):
        raise InputError(
            f"{len(lacking)} of the {len(questions)} questions in {path} have no gold answer, the "
            f"first being {lacking[0]!r}. Add them, give --column gold=NAME, or use winrate."
        )
    return questions, notes


def _read(file: str, reading: Reading, settings: Settings) -> tuple[list[Question], list[str]]:
    """A comparison marks answers if it can, but it needs no golds, so faulty ones don't stop it."""
    is_optional = settings.study == "compare" and not settings.gold_as
    try:
        return read_questions(file, reading, settings.gold_as, with_gold=settings.takes("gold_as"))
    except InputError as error:
        if not is_optional:
            raise
        found, said = read_questions(file, reading, with_gold=False)
        return found, [*said, f"The golds were not used. {error}"]


def questions_to_ask(settings: Settings, prompt: Callable[[Question], str] = shown) -> Inputs:
    """`--questions` for live models, with the `prompt` that they get as each one's text."""
    questions, notes = listed_questions(settings)
    # Saved answers are in the order of their ids, and the same answers must give the same figures.
    numbers = {id: number for number, id in enumerate(sorted(q.id for q in questions))}
    return Inputs([replace(q, text=prompt(q), number=numbers[q.id]) for q in questions], notes)


def kept(inputs: Inputs, questions: Sequence[Question]) -> Inputs:
    """The inputs with just these questions, numbered again in the same order."""
    numbers = {old: new for new, old in enumerate(sorted(q.number for q in questions))}
    return replace(inputs, questions=[replace(q, number=numbers[q.number]) for q in questions])


def sampled(inputs: Inputs, settings: Settings) -> Inputs:
    """The inputs cut down to `--max-questions` at random, unless a search is to pick."""
    most, count = settings.max_questions, len(inputs.questions)
    if inputs.picks or not most or count <= most:
        return inputs
    note = f"Of the {count:,} questions, a random {most:,} were used."
    inputs = kept(inputs, shuffled(inputs.questions, settings.seed)[:most])
    return replace(inputs, notes=[*inputs.notes, note])
