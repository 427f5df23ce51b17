"""Noticing early that a model's reasoning uses up its tokens, and leaves none for the answer."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from raydist.errors import DeadEndError
from raydist.models.engine import OUT_OF_ROOM
from raydist.models.probing import more_room
from raydist.run.plan import Plan
from raydist.run.progress import Progress

_ENOUGH_TO_WARN, _ENOUGH_TO_STOP = 8, 50


def limit_of(plan: Plan, label: str) -> str:
    """The option that gives a source, or else the writer, more tokens."""
    if label in plan.sources and not plan.live[label].model.spec.max_tokens:
        return "--max-tokens or its max_tokens="
    if label not in plan.live and plan.writer and not plan.writer.model.spec.max_tokens:
        return "--writer-max-tokens"
    return "its max_tokens="


class RoomWatch:
    """Hears of generations on the workers' loop, and speaks on the study's thread."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._warned, self._has_answered = plan, set[str](), set[str]()
        self._made, self._used_up = Counter[str](), Counter[str]()

    def note(self, label: str, record: Mapping[str, Any], *, made: bool) -> None:
        if "faults" in record:  # A draft. The writer may have a source's label, but not its limit.
            label = f"The writer, {label},"
        is_used_up = any(r in OUT_OF_ROOM for r in record.get("faults", [record.get("unanswered")]))
        self._has_answered.update([label] * (not is_used_up))
        self._made[label] += made
        self._used_up[label] += made and is_used_up

    def check(self, progress: Progress) -> None:
        for label, count in [*self._used_up.items()]:
            made = self._made[label]
            is_hopeless = count >= _ENOUGH_TO_STOP and label not in self._has_answered
            is_news = made >= _ENOUGH_TO_WARN and count > made / 2 and label not in self._warned
            if is_hopeless or is_news:
                said = (
                    f"{label} used up its tokens before any answer on {count:,} of its first "
                    f"{made:,} replies. {more_room(limit_of(self._plan, label))}"
                )
                if is_hopeless:
                    raise DeadEndError(said)
                self._warned.add(label)
                progress.warn(said)
