"""Telling a server that rejects one question from one that would reject nearly any."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from raydist.dialogue import REJECTED, Question
from raydist.errors import InputError

_KINDS = {"": "", "tools": " with tools", "response_format": " with a response_format"}
_PARTICULARS = re.compile(r"""[\w-]*\d[\w-]*|`[^`]*`|"[^"]*"|(?<!\w)'[^']*'""")
"""What may vary between errors that have one cause: ids, numbers and quoted names."""


class Rejections:
    """How many replies each model gave, and the server's words for those that are rejections."""

    def __init__(self) -> None:
        self._replies = Counter[tuple[str, str]]()
        """By label, and by each of `_KINDS` that the request is of."""
        self._complaints: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.keys: list[str] = []
        """Those of the rejections."""

    def note(self, label: str, key: str, question: Question, record: Mapping[str, Any]) -> None:
        options = json.loads(question.options or "{}")
        groups = [(label, kind) for kind in _KINDS if not kind or kind in options]
        self._replies.update(groups)
        if record["unanswered"] == REJECTED and (said := record.get("complaint")):
            self.keys.append(key)
            for group in groups:
                self._complaints[group].append(said)

    def by_reason(self) -> dict[str, dict[str, int]]:
        """By label, for those that have any."""
        return {
            label: _reasons(complaints)
            for (label, kind), complaints in sorted(self._complaints.items())
            if not kind
        }

    def check(self, fewest: int = 1) -> None:
        """Raise if, of at least so many requests to a model, most got one reason.

        Those with tools, and those with a format, are also counted by themselves.
        """
        for group in product(sorted({label for label, _ in self._complaints}), _KINDS):
            (label, kind), total = group, self._replies[group]
            said, count = next(iter(_reasons(self._complaints.get(group, ())).items()), ("", 0))
            if total >= fewest and count > total / 2:
                raise InputError(
                    f"The server of {label} rejected {count:,} of {total:,} requests{_KINDS[kind]} "
                    f"for one reason ({said}). Mend the server or the questions, and run the same "
                    "command: it asks those again, and keeps all other answers."
                )


def _reasons(complaints: Sequence[str]) -> dict[str, int]:
    """The commonest first. One error stands for those that are like it."""
    alike: dict[str, list[str]] = defaultdict(list)
    for said in complaints:
        alike[_PARTICULARS.sub("", said)].append(said)
    ordered = sorted(alike.values(), key=lambda each: (-len(each), min(each)))
    return {min(each): len(each) for each in ordered}
