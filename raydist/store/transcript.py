"""A study's transcript: the stored form of its evidence.

The head is `{"topics", "cases", "measure", "traits"}`. Each case has a record of its own, under the
head's key and its number: `{"question", "columns", "episodes", "distances"}`. An episode is
as `Episode.to_record` has it. A live model's has the keys of its answers as its `steps`.
The traits' marks follow from all that, so they are under the head's key too, and not part of it.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product
from typing import Any, NamedTuple

from raydist.cases import Case, Episode, Episodes, Pair, question_from, set_fields
from raydist.dialogue import Answer
from raydist.hashing import digest, file_digest
from raydist.store.records import DamagedError, Kind, Store
from raydist.store.sheets import entries
from raydist.topics import TopicTree
from raydist.topics.tree import Node

Distances = Mapping[Pair, float]
"""The distance of each pair that was measured on a case."""
Marks = Mapping[int, Sequence[tuple[int, int]]]
"""By an episode's place: where each stretch of its text that shows a trait starts and ends."""

_MOST_IN_MEMORY = 2**22  # Bytes.
_QUESTION_FIELDS = "id text topics purpose gold choices topic history extra after options".split()


class Generated(NamedTuple):
    """A live model's episode, by the keys of its answers, since the store has those."""

    steps: Sequence[str]
    is_replay: bool = False

    def to_record(self) -> dict[str, Any]:
        return set_fields(self, self._fields)


class Traits(NamedTuple):
    """What was read off a study's episodes, by the trait's name."""

    values: Mapping[str, Sequence[float | None] | None]
    """For every episode, in order. None stands for a built-in trait that the study had no need to
    measure."""
    marks: Mapping[str, Marks]


class Transcript(NamedTuple):
    """A study's cases, with the episodes and the distances of each."""

    tree: TopicTree
    cases: Sequence[Case]
    episodes: Sequence[Episodes]
    distances: Sequence[Distances]
    traits: Traits


def case_record(
    case: Case, episodes: Mapping[str, Sequence[Episode | Generated]], distances: Distances
) -> dict[str, Any]:
    """A case as it is stored."""
    place = {label: at for at, label in enumerate(episodes)}
    return {
        "question": set_fields(case.question, _QUESTION_FIELDS),
        "columns": case.columns,
        "episodes": {label: [each.to_record() for each in own] for label, own in episodes.items()},
        "distances": [(place[a], place[b], value) for (a, b), value in distances.items()],
    }


def save_transcript(
    store: Store,
    topics: Sequence[Node],
    records: Iterable[Mapping[str, Any]],
    traits: Traits,
    measure: str | None,
) -> str:
    """Store a transcript, and return its key.

    With `measure`, its distances are those on the store's sheets so marked, and are not repeated.
    """
    # The key needs all of the records, and their texts would double the answers' memory.
    with tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY, "w+", encoding="ascii") as texts:
        digests = []
        for text in map(json.dumps, records):
            texts.write(f"{text}\n")
            digests.append(file_digest(text.encode()))
        head = {"topics": topics, "cases": len(digests), "measure": measure}
        text = json.dumps(head | {"traits": [*traits.values.items()]})
        key = digest(text, digests)
        texts.seek(0)
        cases = (("transcript", f"{key}-{n}", line[:-1]) for n, line in enumerate(texts))
        marks = json.dumps({name: [*own.items()] for name, own in traits.marks.items()})
        ends = [("transcript", f"{key}-marks", marks), ("transcript", key, text)]
        store.restore(chain(cases, ends))
    return key


def load_transcript(store: Store, key: str) -> Transcript | None:
    """The transcript under `key`, or None. Raises `DamagedError` if it is not whole."""
    if not (head := store.get("transcript", key)):
        return None

    def needed(kind: Kind, key: str) -> Any:
        if (record := store.get(kind, key)) is None:
            raise DamagedError(store.path, "some of this study's records are gone")
        return record

    def episode(record: Mapping[str, Any]) -> Episode:
        if not isinstance(record["steps"][0], str):
            return Episode.from_record(record)
        parts = [Episode.of(Answer.from_record(needed("answer", key))) for key in record["steps"]]
        return Episode.replayed(parts) if record.get("is_replay") else parts[0]

    if "cases" not in head:
        raise DamagedError(store.path, "a record of this study has changed")
    records = [needed("transcript", f"{key}-{number}") for number in range(head["cases"])]
    cases = [Case(question_from(r["question"]), r.get("columns", {})) for r in records]
    nodes = [Node(*node) for node in head["topics"]]
    parents = {node.parent for node in nodes if node.parent}
    if not parents.union(*(case.question.topics for case in cases)) <= {node.id for node in nodes}:
        raise DamagedError(store.path, "a topic's id has changed")
    episodes = [{m: [*map(episode, own)] for m, own in r["episodes"].items()} for r in records]
    distances = _distances(store, records, head["measure"])
    marks = {
        name: dict(own) for name, own in (store.get("transcript", f"{key}-marks") or {}).items()
    }
    traits = Traits(dict(head["traits"]), marks)
    return Transcript(TopicTree(nodes), cases, episodes, distances, traits)


def _distances(
    store: Store, records: Sequence[Mapping[str, Any]], measure: str | None
) -> list[dict[Pair, float]]:
    """Each case's distances: those in its record, and those on the sheets of `measure`."""
    found = []
    for record in records:
        labels = [*record["episodes"]]
        found.append({(labels[a], labels[b]): value for a, b, value in record["distances"]})
    if not measure:
        return found
    owners: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for number, record in enumerate(records):
        for place, (label, samples) in enumerate(record["episodes"].items()):
            owners[samples[0]["steps"][0]].append((number, place, label))
    sheets = (sheet for _, sheet in store.items("sheet") if sheet["measure"] == measure)
    for sides, (distance, *_) in chain.from_iterable(map(entries, sheets)):
        # Two labels for one model share their answers.
        for both in product(*(owners.get(samples[0], ()) for samples in sides)):
            (number, _, a), (other, _, b) = sorted(both)
            if number == other and a != b and distance is not None:
                found[number][a, b] = distance
    return found
