"""`load_topics`: a tree by its name or from a file, cut down to the topics that are wanted."""

from collections.abc import Sequence
from pathlib import Path

from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.text import at_home
from raydist.topics import TopicTree, icd10, patients
from raydist.topics.selection import cut

AUTO = "auto"


def load_topics(
    source: str | Path = "icd10",
    *,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    nonspecific: bool = False,
    implausible: bool = False,
    reading: Reading | None = None,
) -> TopicTree:
    """Load `icd10`, `general` or a file's tree, cut down to `include` less `exclude`.

    Both take ids or names; for ICD-10 also chapters (`IX`) and ranges (`A00-B49`). `nonspecific`
    keeps its catch-all categories, such as "Other disorders of ear". `implausible` allows tuples
    that no one patient could have.
    """
    name = source.lower().replace("-", "") if isinstance(source, str) else ""
    if name == "icd10":
        tree = icd10.whole_tree()
    else:
        from raydist.readers.trees import custom  # It loads polars.

        if name == AUTO and not at_home(source).exists():
            raise InputError("--topics auto clusters your own questions. Give --questions FILE.")
        if name != "general" and not at_home(source).exists():
            raise InputError(f"There is no file {source}. Give icd10, general or a file of topics.")
        tree = custom.general() if name == "general" else custom.from_file(Path(source), reading)
    tree = cut(tree, include, exclude, nonspecific=nonspecific or name != "icd10")
    if tree.about.clinical and not implausible:
        tree = TopicTree(tree.nodes, patients.groups(tree.leaves), tree.about)
    return tree
