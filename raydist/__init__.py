"""Find where language models disagree, without labels.

The names in `__all__` are the public Python interface. They load on first use, so that importing
raydist (as every Ray worker and `raydist --help` do) costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from raydist.errors import InputError, RaydistError, RunError

if TYPE_CHECKING:
    from raydist import search
    from raydist.readers.trees.loading import load_topics
    from raydist.studies.answer import answer
    from raydist.studies.compare import compare
    from raydist.studies.complete import complete
    from raydist.studies.rank import rank
    from raydist.studies.score import score
    from raydist.studies.winrate import winrate


_STUDIES = ("answer", "compare", "complete", "rank", "score", "winrate")
__all__ = ["InputError", "RaydistError", "RunError", "load_topics", "search"]
__all__ += ["answer", "compare", "complete", "rank", "score", "winrate"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("raydist")
    if name == "search":
        return import_module("raydist.search")
    if name == "load_topics":
        return import_module("raydist.readers.trees.loading").load_topics
    if name in _STUDIES:
        return getattr(import_module(f"raydist.studies.{name}"), name)
    raise AttributeError(f"module 'raydist' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
