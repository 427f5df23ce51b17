"""Telling a server that rejects one question from one that would reject nearly any."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from raydist.errors import InputError

REJECTED = "rejected"
_PARTICULARS = re.compile(r"""[\w-]*\d[\w-]*|`[^`]*`|"[^"]*"|(?<!\w)'[^']*'""")
"""What may vary between errors that have one cause: ids, numbers and quoted names."""


class Rejections:
    """Each model's rejected requests, by the server's reason."""

    def __init__(self) -> None:
        self.keys: list[str] = []
        self._replies = Counter[str]()
        self._reasons: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    def note(self, label: str, key: str, record: Mapping[str, Any]) -> None:
        self._replies[label] += 1
        if record["unanswered"] == REJECTED and (said := record.get("complaint")):
            self._reasons[label][_PARTICULARS.sub("", said)].append(said)
            self.keys.append(key)

    def by_reason(self) -> dict[str, dict[str, int]]:
        """By label, the commonest first. One error stands for those that are like it."""
        return {
            label: {
                min(alike): len(alike)
                for alike in sorted(reasons.values(), key=lambda each: (-len(each), min(each)))
            }
            for label, reasons in sorted(self._reasons.items())
        }

    def check(self, fewest: int = 1) -> None:
        """Raise if a model has had at least so many requests, and most got one reason."""
        for label, reasons in self.by_reason().items():
            (said, count), total = next(iter(reasons.items())), self._replies[label]
            if total >= fewest and count > total / 2:
                raise InputError(
                    f"The server of {label} rejected {count:,} of {total:,} requests for one "
                    f"reason ({said}). Mend the server or the questions, and run the same command: "
                    "it asks those again, and keeps all other answers."
                )
