"""The user's own questions: their topics, and the themes among them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from raydist.distances.estimators import Measurement
from raydist.errors import InputError
from raydist.grading.marking import shown
from raydist.keys import seed_of
from raydist.models.checkpoint import find_checkpoint
from raydist.questions.slot import Slot
from raydist.readers.questions import read_questions
from raydist.search.themes import nominate_themes
from raydist.store.transcript import Entry
from raydist.studies.confirmation import Measured
from raydist.studies.settings import SearchSettings
from raydist.topics import Topics, TopicTree, cut, load_topics
from raydist.topics.labels import read_cells

_FEWEST_HELD_OUT = 3


@dataclass(frozen=True)
class OwnQuestions:
    tree: TopicTree
    entries: list[Entry]
    notes: list[str]

    @property
    def slots(self) -> list[Slot]:
        """In a seeded order, so that any first few are a random sample."""
        slots = [Slot(tuple(entry.topics), "given", n) for n, entry in enumerate(self.entries)]
        return sorted(slots, key=lambda slot: seed_of(self.entries[slot.number][:2]))


def read_own(settings: SearchSettings) -> OwnQuestions:
    assert settings.questions
    questions, notes = read_questions(
        Path(settings.questions), settings.readings[0], with_gold=False
    )
    entries = [Entry(question.id, shown(question)) for question in questions]
    return with_topics(entries, [q.topic or "" for q in questions], notes, settings)


def with_topics(
    entries: Sequence[Entry], cells: Sequence[str], notes: Sequence[str], settings: SearchSettings
) -> OwnQuestions:
    """`cells` are those of the topic column."""
    said, given = [*notes, *settings.unused_notes()], None
    if settings.topics:
        nonspecific = settings.nonspecific or any(cells)
        given = load_topics(settings.topics, nonspecific=nonspecific, reading=settings.readings[1])
        said += given.about.notes
    if given and not any(cells):
        tree, topics = given, _nearest_topics(entries, given, settings.embedder)
        said.append(
            "The questions have no topic column, so each was put under the topic nearest to it in "
            "meaning. Some will be misplaced: `raydist export` shows where each went."
        )
    else:
        tree, topics, strays = read_cells(cells, given)
        said += [] if given else tree.about.notes
        if strays:
            said.append(
                f"Topics that name no one place in {settings.topics} stand by themselves: "
                f"{'; '.join(strays[:5])}{', and more' * (len(strays) > 5)}."
            )
    labelled = [entry._replace(topics=own) for entry, own in zip(entries, topics, strict=True)]
    if settings.include or settings.exclude:
        kept = cut(tree, settings.include, settings.exclude, nonspecific=True)
        allowed = cut(tree, (), settings.exclude, nonspecific=True)
        labelled = [
            entry
            for entry in labelled
            if all(id in allowed for id in entry.topics)
            and (not settings.include or any(id in kept for id in entry.topics))
        ]
    if len(labelled) < (1 if settings.answers else 2):
        raise InputError(f"It takes two or more questions, not {len(labelled)}. Add some.")
    return OwnQuestions(tree, labelled, said)


def _nearest_topics(entries: Sequence[Entry], tree: TopicTree, embedder: str) -> list[Topics]:
    from raydist.distances.embedding import EmbeddingDistance  # It loads torch.

    if not all(entry.text for entry in entries):
        raise InputError("--topics needs a column `topic` or `question` in the file. Add one.")
    distance = EmbeddingDistance(find_checkpoint(embedder, None))
    places = distance.nearest([e.text for e in entries], [tree.told(id) for id in tree.leaves])
    return [(tree.leaves[place],) for place in places]


def split_for_themes(
    tree: TopicTree, measured: Mapping[Slot, Measurement], count: int, seed: int
) -> Measured:
    """Two in five of each topic's questions nominate themes, and the other three confirm them."""
    answered = [slot for slot, found in measured.items() if found.distance is not None]
    order = {slot: seed_of("split", seed, place) for place, slot in enumerate(measured)}
    answered.sort(key=lambda slot: ([tree.path(id) for id in slot.topics], order[slot]))
    evidence: dict[Topics, list[float]] = defaultdict(list)
    held_out = {}
    for place, slot in enumerate(answered):
        if place % 5 in (0, 2):
            evidence[slot.topics].append(measured[slot].distance or 0.0)
        else:
            held_out[slot] = measured[slot]
    touched = {slot: tree.sum_encoding(slot.topics) for slot in held_out}
    sizes = Counter(id for ids in touched.values() for id in ids)
    testable = {id for id, n in sizes.items() if min(n, len(held_out) - n) >= _FEWEST_HELD_OUT}
    confirmation = {
        theme: {slot: found for slot, found in held_out.items() if theme in touched[slot]}
        for theme in nominate_themes(tree, evidence, count, testable)
    }
    return Measured(measured, evidence, dict(confirmation.items()), held_out)
