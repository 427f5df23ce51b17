"""Noticing early that a model's reasoning uses up its tokens, and leaves none for the answer."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from raydist.errors import DeadEndError
from raydist.models.engine import OUT_OF_ROOM
from raydist.models.probing import GOING_ON, more_room
from raydist.plan.plan import Plan
from raydist.progress import Progress

_ENOUGH_TO_WARN, _ENOUGH_TO_STOP = 8, 50


def limit_of(plan: Plan, label: str) -> str:
    """The option that gives a source, or else the writer, more tokens."""
    user = plan.live.get(label) or plan.writer
    assert user
    if (spec := user.model.spec).limit:
        return "its max_tokens=" if spec.limit == spec.max_tokens else "the limit in its extra_body"
    if label in plan.sources:
        return "--max-tokens or its max_tokens="
    return "its max_tokens=" if label in plan.live else "--writer-max-tokens"


class TokenLimitWatch:
    """Counts the replies that ran out of tokens. `check` warns of them, or stops the run."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self.warned, self._goes_on = plan, set[str](), set[str]()
        self._made, self._used_up = Counter[str](), Counter[str]()

    def note(self, label: str, record: Mapping[str, Any], *, made: bool) -> None:
        if "faults" in record:  # A draft. The writer may have a source's label, but not its limit.
            label = f"The writer, {label},"
        is_used_up = any(r in OUT_OF_ROOM for r in record.get("faults", [record.get("unanswered")]))
        if not (is_used_up and made):
            self._goes_on.add(label)
        self._made[label] += made
        self._used_up[label] += made and is_used_up

    def check(self, progress: Progress) -> None:
        for label, count in [*self._used_up.items()]:
            made = self._made[label]
            is_hopeless = count >= _ENOUGH_TO_STOP and label not in self._goes_on
            is_news = made >= _ENOUGH_TO_WARN and count > made / 2 and label not in self.warned
            if is_hopeless or is_news:
                said = (
                    f"{label} used up its tokens before any answer on {count:,} of "
                    f"{made:,} new replies. {more_room(limit_of(self._plan, label))}"
                )
                if is_hopeless:
                    raise DeadEndError(f"{said} {GOING_ON}")
                self.warned.add(label)
                progress.warn(said)
