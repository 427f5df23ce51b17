"""A study's transcript: its questions, each with its answers and distances."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from raydist import keys
from raydist.dialogue import Answer, Message, Question
from raydist.store.records import DamagedError, Kind, Store
from raydist.store.sheets import Sides, entries
from raydist.topics.tree import Node, TopicTree

_CHAT = ("history", "extra", "after", "options")
PairDistances = Sequence[tuple[str, str, float]]
"""Two labels and their distance, for each pair that was measured on a question."""


class Row(NamedTuple):
    question: Question
    answers: Mapping[str, Sequence[Answer]]
    """Each model's samples."""
    distances: PairDistances


class Transcript(NamedTuple):
    tree: TopicTree
    rows: Sequence[Row]


def row_record(
    question: Question, answers: Mapping[str, Sequence[Answer | str]], distances: PairDistances
) -> dict[str, Any]:
    """A row as it is stored. An answer that the store already has is given by its key."""
    place = {label: at for at, label in enumerate(answers)}
    names = ("id", "text", "topics", "purpose", "gold", *(() if question.is_plain else _CHAT))

    def stored(answer: Answer | str) -> object:
        if isinstance(answer, str):
            return answer
        return [answer.text, answer.unanswered, answer.cut_off, *filter(None, [answer.calls])]

    return {
        **{name: getattr(question, name) for name in names},
        "answers": {label: [*map(stored, samples)] for label, samples in answers.items()},
        "distances": [(place[a], place[b], value) for a, b, value in distances],
    }


def save_transcript(
    store: Store, topics: Sequence[Node], records: Sequence[Mapping[str, Any]], measure: str | None
) -> str:
    """Store a transcript, and return its key.

    With `measure`, its distances are the store's own records so marked, which are not repeated.
    """
    head = {"topics": topics, "questions": len(records), "measure": measure}
    key = keys.transcript(head, records)
    if _has_changed(store, key, len(records)):
        key = keys.transcript(head | {"replaces": key}, records)
    rows = {keys.transcript_row(key, number): record for number, record in enumerate(records)}
    store.put("transcript", rows | {key: head})
    return key


def _has_changed(store: Store, key: str, rows: int) -> bool:
    """Whether the store has other content under the key. The first release kept no checksums."""
    if not (head := store.get("transcript", key)):
        return False
    found = [store.get("transcript", keys.transcript_row(key, number)) for number in range(rows)]
    return all(found) and keys.transcript(head, found) != key  # Lost rows are simply put again.


def load_transcript(store: Store, key: str) -> Transcript | None:
    if not (head := store.get("transcript", key)):
        return None
    numbers = range(head["questions"])

    def needed(kind: Kind, key: str) -> Any:
        if (record := store.get(kind, key)) is None:
            raise DamagedError(store.path, "some of this study's records are gone")
        return record

    records = [needed("transcript", keys.transcript_row(key, number)) for number in numbers]
    nodes = [Node(*node) for node in head["topics"]]
    named = {node.parent for node in nodes if node.parent}.union(*(r["topics"] for r in records))
    if not named <= {node.id for node in nodes}:
        raise DamagedError(store.path, "a topic's id has changed")
    stored = _stored_distances(store, records, head["measure"]) if head["measure"] else {}

    def answer(given: Any) -> Answer:
        if isinstance(given, str):
            return Answer.from_record(needed("answer", given))
        text, unanswered, cut_off, *calls = given
        return Answer(text, unanswered, cut_off, calls=sum(calls))

    rows = []
    for number, r in enumerate(records):
        question = Question(r["text"], r["id"], tuple(r["topics"]), r["purpose"], gold=r["gold"])
        if "history" in r:
            history, after = (tuple(Message(*turn) for turn in r[n]) for n in ("history", "after"))
            sent = Question(r["text"], history=history, after=after)
            question = question.worded_as(replace(sent, extra=r["extra"], options=r["options"]))
        answers = {label: [*map(answer, samples)] for label, samples in r["answers"].items()}
        labels = list(answers)
        distances = [(labels[a], labels[b], value) for a, b, value in r["distances"]]
        distances += [(*pair, value) for pair, value in stored.get(number, {}).items()]
        rows.append(Row(question, answers, distances))
    return Transcript(TopicTree(nodes), rows)


def _stored_distances(
    store: Store, records: Sequence[Mapping[str, Any]], measure: str
) -> dict[int, dict[tuple[str, str], float]]:
    """The store's distances on the rows' answers, by row and pair."""
    owners: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for number, record in enumerate(records):
        for place, (label, samples) in enumerate(record["answers"].items()):
            owners[samples[0]].append((number, place, label))
    found: dict[int, dict[tuple[str, str], float]] = defaultdict(dict)
    for sides, distance in _distances(store, measure):
        # Two labels for one model share their answers.
        for both in product(*(owners.get(samples[0], ()) for samples in sides)):
            (number, _, a), (other, _, b) = sorted(both)
            if number == other and a != b and distance is not None:
                found[number][a, b] = distance
    return found


def _distances(store: Store, measure: str) -> Iterator[tuple[Sides, float | None]]:
    for _, record in store.items("distance"):
        if record.get("measure") == measure:
            yield record["answers"], record["distance"]
    for _, sheet in store.items("sheet"):
        if sheet["measure"] == measure:
            yield from ((sides, fields[0]) for sides, fields in entries(sheet))
