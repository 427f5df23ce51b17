"""Putting the user's own questions under their topics."""

from collections.abc import Sequence
from dataclasses import replace

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.launch.inputs import Inputs
from raydist.models.checkpoint import find_checkpoint
from raydist.settings import Settings
from raydist.settings.commands import WRITING_OPTIONS, flag
from raydist.topics import Topics, TopicTree, cut, load_topics
from raydist.topics.labels import read_cells


def with_topics(inputs: Inputs, settings: Settings) -> Inputs:
    """The inputs with their tree, and with the questions that `--include` and `--exclude` keep."""
    cells, notes, given = [q.topic or "" for q in inputs.questions], list(inputs.notes), None
    changed = settings.described(defaults=False)
    if unused := ", ".join(flag(option) for option in WRITING_OPTIONS if option in changed):
        notes.append(f"Every question in the file was used, so these did nothing: {unused}.")
    if settings.topics:
        nonspecific = settings.nonspecific or any(cells)
        given = load_topics(settings.topics, nonspecific=nonspecific, reading=settings.readings[1])
    if given and not any(cells):
        tree, topics = given, _nearest(inputs.questions, given, settings.embedder)
        notes += given.about.notes
        notes.append(
            "The questions have no topic column, so each was put under the topic nearest to it in "
            "meaning. Some will be misplaced: `raydist export` shows where each went."
        )
    else:
        tree, topics, strays = read_cells(cells, given)
        notes += (given or tree).about.notes
        if strays:
            notes.append(
                f"Topics that name no one place in {settings.topics} stand by themselves: "
                f"{'; '.join(strays[:5])}{', and more' if len(strays) > 5 else ''}."
            )
    kept = list(zip(inputs.questions, topics, strict=True))
    if settings.exclude:
        allowed = cut(tree, (), settings.exclude, nonspecific=True)
        kept = [(question, ids) for question, ids in kept if all(id in allowed for id in ids)]
    if settings.include:
        wanted = cut(tree, settings.include, settings.exclude, nonspecific=True)
        kept = [(question, ids) for question, ids in kept if any(id in wanted for id in ids)]
    if len(kept) < (1 if settings.answers else 2):
        raise InputError(f"It takes two or more questions, not {len(kept)}. Add some.")
    numbers = {old: new for new, old in enumerate(sorted(question.number for question, _ in kept))}
    questions = [replace(q, topics=tuple(ids), number=numbers[q.number]) for q, ids in kept]
    return replace(inputs, questions=questions, notes=notes, tree=tree)


def _nearest(questions: Sequence[Question], tree: TopicTree, embedder: str) -> list[Topics]:
    from raydist.distances.embedding import EmbeddingDistance  # It loads torch.

    if not all(question.text for question in questions):
        raise InputError("--topics needs a column `topic` or `question` in the file. Add one.")
    distance = EmbeddingDistance(find_checkpoint(embedder, None))
    places = distance.nearest([q.text for q in questions], [tree.told(id) for id in tree.leaves])
    return [(tree.leaves[place],) for place in places]
