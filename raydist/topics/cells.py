"""A question's topics, written as the text of a table's `topic` column."""

import re
from collections.abc import Sequence

from raydist.topics.tree import TopicTree


def cell_for(tree: TopicTree, topics: Sequence[str]) -> str:
    """Enough to rebuild the tree from: an ICD-10 code with its name, or else a path."""

    def term(id: str) -> str:
        if (
            re.fullmatch(r"[A-Z]\d[\dA-Z](\.\w+)?", id)
            and tree.ancestors(id)
            and id != tree.name(id)
        ):
            return f"{id} {tree.name(id)}"
        return " > ".join(map(tree.name, tree.path(id)))

    return " | ".join(map(term, topics))
