"""Trees from files: the user's own, and the built-in `general`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from raydist.readers.layout import Reading
from raydist.readers.table import Table
from raydist.readers.trees import read_listing
from raydist.readers.trees.listing import Topic
from raydist.topics.codes import are_codes, from_codes
from raydist.topics.tree import About, Node, TopicTree

_VAGUE = re.compile(r"(?i)(others?|general|misc\w*|various|unspecified|none|basics?|overview)\b")


def general() -> TopicTree:
    """Its names all stand alone."""
    topics = read_listing(Path(__file__).with_name("general.txt"), Reading()).topics()
    return TopicTree(Node(*topic[:3]) for topic in topics)


def from_file(path: Path, reading: Reading | None) -> TopicTree:
    listing = read_listing(path, reading or Reading())
    return from_topics(listing.topics(), listing.file, of_codes=listing.of_codes)


def from_topics(topics: Sequence[Topic], file: Table, *, of_codes: bool = False) -> TopicTree:
    parents = {topic.parent for topic in topics}
    leaves = [topic for topic in topics if topic.id not in parents]
    clinical = are_codes(leaves, said=of_codes and len(parents) == 1)
    if clinical and len(parents) == 1:
        return from_codes(topics, file)
    by_id, uses = {t.id: t for t in topics}, Counter(t.name.casefold() for t in topics)

    def told(topic: Topic) -> str:
        """With its parent; and with theirs too, while that is vague or one of several."""
        context: list[str] = []
        while topic.parent and len(context) < 3:
            topic = by_id[topic.parent]
            if re.fullmatch(r"(\w+ )?[A-Z]*\d[\w.]*(-\w+)?", topic.name):
                continue  # A bare code or number says nothing.
            context.append(topic.name)
            if uses[topic.name.casefold()] == 1 and not _VAGUE.match(topic.name):
                break
        return ", ".join(context)

    wording = {leaf.id: f"{leaf.name} ({context})" for leaf in leaves if (context := told(leaf))}
    about = About(clinical, wording, file.notes)
    return TopicTree((Node(*topic[:3]) for topic in topics), about=about)
