"""Telling a server that rejects one question from one that would reject nearly any."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from raydist.dialogue import Question
from raydist.errors import InputError

REJECTED = "rejected"
_KINDS = {"": "", "tools": " with tools", "response_format": " with a response_format"}
_PARTICULARS = re.compile(r"""[\w-]*\d[\w-]*|`[^`]*`|"[^"]*"|(?<!\w)'[^']*'""")
"""What may vary between errors that have one cause: ids, numbers and quoted names."""


class _Reply(NamedTuple):
    options: frozenset[str]
    """The names of those that its question has."""
    complaint: str
    """Empty unless it is a rejection."""


class Rejections:
    """Each API's replies, and the server's reason for those that are rejections."""

    def __init__(self) -> None:
        self._replies: dict[str, list[_Reply]] = defaultdict(list)
        self.keys: list[str] = []
        """Those of the rejections."""

    def note(self, label: str, key: str, question: Question, record: Mapping[str, Any]) -> None:
        said = record.get("complaint", "") if record["unanswered"] == REJECTED else ""
        options = frozenset(json.loads(question.options or "{}"))
        self._replies[label].append(_Reply(options, said))
        self.keys += [key] if said else []

    def by_reason(self) -> dict[str, dict[str, int]]:
        """By label, for those that have any."""
        found = {label: _reasons(own) for label, own in sorted(self._replies.items())}
        return {label: reasons for label, reasons in found.items() if reasons}

    def check(self, fewest: int = 1) -> None:
        """Raise if, of at least so many requests to a model, most got one reason.

        Those with tools, and those with a format, are also counted by themselves.
        """
        for label, option in product(sorted(self._replies), _KINDS) if self.keys else ():
            own = [each for each in self._replies[label] if not option or option in each.options]
            for said, count in [*_reasons(own).items()][:1]:
                if len(own) >= fewest and count > len(own) / 2:
                    raise InputError(
                        f"The server of {label} rejected {count:,} of {len(own):,} requests"
                        f"{_KINDS[option]} for one reason ({said}). Mend the server or the "
                        "questions, and run the same command: it asks those again, and keeps all "
                        "other answers."
                    )


def _reasons(replies: Sequence[_Reply]) -> dict[str, int]:
    """The commonest first. One error stands for those that are like it."""
    alike: dict[str, list[str]] = defaultdict(list)
    for said in (reply.complaint for reply in replies if reply.complaint):
        alike[_PARTICULARS.sub("", said)].append(said)
    ordered = sorted(alike.values(), key=lambda each: (-len(each), min(each)))
    return {min(each): len(each) for each in ordered}
