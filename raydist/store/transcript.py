"""A study's transcript: which of the store's questions, answers and distances are its own."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from raydist.store.records import Store
from raydist.topics.tree import Node, TopicTree


class Answer(NamedTuple):
    text: str
    unanswered: str | None = None
    cut_off: bool = False


class Entry(NamedTuple):
    """One question."""

    id: str
    text: str
    topics: Sequence[str] = ()
    purpose: str = "given"
    gold: str | None = None
    answers: Mapping[str, Sequence[Any]] = {}
    """Each model's samples, as `Answer`s. In the store, one may be the key of its record."""
    distances: Sequence[tuple[str, str, float]] = ()


class Transcript(NamedTuple):
    tree: TopicTree
    entries: Sequence[Entry]


def keep_transcript(
    store: Store,
    key: str,
    topics: Sequence[Node],
    entries: Sequence[Entry],
    measure: str | None = None,
) -> None:
    """With `measure`, the distances are the store's own records, which are too many to repeat."""
    records: dict[str, Any] = {}
    for number, entry in enumerate(entries):
        place = {label: at for at, label in enumerate(entry.answers)}
        distances = [(place[a], place[b], value) for a, b, value in entry.distances]
        records[f"{key}-{number}"] = entry._replace(distances=distances)._asdict()  # type: ignore[arg-type]
    head = {"topics": topics, "questions": len(entries), "measure": measure}
    store.put("transcript", records | {key: head})


def load_transcript(store: Store, key: str) -> Transcript | None:
    if not (head := store.get("transcript", key)):
        return None
    records = [store.get("transcript", f"{key}-{number}") for number in range(head["questions"])]
    distances = _stored_distances(store, records, head["measure"]) if head["measure"] else {}

    def answer(given: Any) -> Answer:
        if isinstance(given, str):
            return Answer(*map(store.get("answer", given).get, Answer._fields))
        return Answer(*given)

    entries = []
    for number, record in enumerate(records):
        labels = list(record["answers"])
        inline = [(labels[a], labels[b], value) for a, b, value in record["distances"]]
        record["answers"] = {m: [*map(answer, given)] for m, given in record["answers"].items()}
        record["distances"] = inline or [(*p, v) for p, v in distances.get(number, {}).items()]
        entries.append(Entry(**record))
    return Transcript(TopicTree(Node(*node) for node in head["topics"]), entries)


def _stored_distances(
    store: Store, records: Sequence[Mapping[str, Any]], measure: str
) -> dict[int, dict[tuple[str, str], float]]:
    owners: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for number, record in enumerate(records):
        for place, (label, keys) in enumerate(record["answers"].items()):
            owners[keys[0]].append((number, place, label))
    found: dict[int, dict[tuple[str, str], float]] = defaultdict(dict)
    for _, record in store.items("distance"):
        if record.get("measure") == measure and record["distance"] is not None:
            # Two labels for one model share their answers.
            for sides in product(*(owners.get(keys[0], ()) for keys in record["answers"])):
                (number, _, a), (other, _, b) = sorted(sides)
                if number == other and a != b:
                    found[number][a, b] = record["distance"]
    return found
