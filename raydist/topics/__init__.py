"""Topic trees, and the earth-mover distance between tuples of their leaves."""

from collections.abc import Sequence

from raydist.errors import InputError
from raydist.topics.icd10 import load_icd10
from raydist.topics.tree import Topics, TopicTree

__all__ = ["TopicTree", "Topics", "load_topics"]


def load_topics(
    source: str = "icd10",
    *,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    nonspecific: bool = False,
) -> TopicTree:
    """Load a topic tree, cut down to `include` less `exclude`.

    Both take chapters (`IX`), blocks (`I20-I25`), categories (`E11`) and ranges (`A00-B49`).
    `nonspecific` keeps catch-all categories such as "Other disorders of ear".
    """
    if source.lower().replace("-", "") != "icd10":
        raise InputError(f"Unknown topic tree {source!r}. Use 'icd10'.")
    return load_icd10(_terms(include), _terms(exclude), nonspecific=nonspecific)


def _terms(given: str | Sequence[str]) -> list[str]:
    items = [given] if isinstance(given, str) else given
    return [term.strip() for item in items for term in item.split(",") if term.strip()]
