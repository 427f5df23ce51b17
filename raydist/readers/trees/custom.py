"""Trees from files: the user's own, and the built-in `general`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from raydist.readers.layout import Reading
from raydist.readers.trees import read_listing
from raydist.readers.trees.codes import are_codes, code_nodes, from_codes
from raydist.readers.trees.listing import Listing, Topic
from raydist.topics.tree import About, Node, TopicTree

_VAGUE = re.compile(r"(?i)(others?|general|misc\w*|various|unspecified|none|basics?|overview)\b")


def general() -> TopicTree:
    """Its names all stand alone."""
    topics = read_listing(Path(__file__).with_name("general.txt"), Reading()).topics()
    return TopicTree(Node(*topic[:3]) for topic in topics)


def from_file(path: Path, reading: Reading | None) -> TopicTree:
    listing = read_listing(path, reading or Reading())
    return from_topics(listing.topics(), listing)


def from_topics(topics: Sequence[Topic], listing: Listing) -> TopicTree:
    leaves, file = _leaves(topics), listing.file
    if clinical := are_codes(leaves, said=listing.of_codes):
        if len({leaf.parent for leaf in leaves}) == 1:
            return from_codes(leaves, file, described=listing.described)
        leaves = _leaves(topics := _with_codes_named(topics, leaves, listing))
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


def _leaves(topics: Sequence[Topic]) -> list[Topic]:
    parents = {topic.parent for topic in topics}
    return [topic for topic in topics if topic.id not in parents]


def _with_codes_named(
    topics: Sequence[Topic], leaves: Sequence[Topic], listing: Listing
) -> list[Topic]:
    """Codes in the user's own groups. One with a description of its own stays as it is."""
    bare = [t for t in leaves if not listing.described or t.id.endswith(t.name)]
    found = dict(
        zip(bare, code_nodes(bare, listing.file, described=listing.described), strict=True)
    )
    taken, named = {topic.id for topic in topics if not found.get(topic)}, []
    for topic in topics:
        named += [] if found.get(topic) else [topic]
        for code, name, _ in found.get(topic, ()):
            # A code in two groups is a topic in each.
            if (id := f"{code} in {topic.parent}" if code in taken else code) not in taken:
                taken.add(id)
                named.append(topic._replace(id=id, name=name))
    return named
