"""`Case` and `Episode`: one thing that is compared, and all that one model did on it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

from raydist.dialogue import SENT, STEP_BREAK, Answer, Message, Question, wording

Pair = tuple[str, str]
"""Two models' labels."""
Columns = Mapping[str, str]
"""The cells of a row in the user's file that raydist has no use of its own for, by column."""

_STEP_FIELDS = (
    "text",
    "unanswered",
    "cut_off",
    "calls",
    "tokens",
    "version",
    "retries",
    "marked_by",
)


@dataclass(frozen=True)
class Case:
    """One independent thing that is compared: a question, or a conversation that it opens."""

    question: Question
    columns: Columns = field(default_factory=dict)

    def with_question(self, **changes: Any) -> Self:
        """The case, with these fields of its question changed."""
        return replace(self, question=replace(self.question, **changes))

    def segments(self, columns: Sequence[str]) -> list[str]:
        """The ids of the segments that it is in, by those of these columns that it has."""
        return [f"{name}={value}" for name in columns if (value := self.columns.get(name))]


@dataclass(frozen=True)
class Episode:
    """All that one model did on a case, once. A plain answer is an episode of one step."""

    steps: tuple[Answer, ...]
    """Each of the model's replies, with its tokens and how it ended."""
    columns: Columns = field(default_factory=dict)
    """What the user's file records beside a saved episode, such as a score."""
    conversations: tuple[Question, ...] = ()
    """What it saw. Most runs have one conversation. With none, it saw the case's question."""
    places: tuple[tuple[int, int], ...] = ()
    """For each step: its conversation, and how many of those messages came before it."""
    user_turns: int = 1
    is_replay: bool = False
    """Its steps followed a log's history, and not one another."""
    lacks_costs: bool = False
    """Its file gives the tokens, time and cost of only some of its steps."""
    rows: int = 1
    """The rows of its file that it was made from."""
    earlier_rows: tuple[Columns, ...] = ()
    """The cells of those before the last, whose labels `columns` lacks."""

    @classmethod
    def of(cls, answer: Answer, asked: Question | None = None) -> Self:
        """The episode in a live model's answer, which has one step unless a function gave more."""
        if not answer.episode:
            return (
                cls((answer,), {}, (asked,), ((0, len(asked.messages)),))
                if asked
                else cls((answer,))
            )
        whole = cls.from_record(json.loads(answer.episode))
        last = replace(whole.steps[-1], latency=answer.latency, not_taken=answer.not_taken)
        return replace(whole, steps=(*whole.steps[:-1], last))

    @classmethod
    def replayed(cls, parts: Sequence["Episode"]) -> Self:
        """One episode, of a model's replies to the successive parts of a logged one."""
        conversations, places = list[Question](), list[tuple[int, int]]()
        for part in parts if all(part.places for part in parts) else ():
            places += [(len(conversations) + which, length) for which, length in part.places]
            conversations += part.conversations
        steps = tuple(step for part in parts for step in part.steps)
        return cls(steps, {}, tuple(conversations), tuple(places), is_replay=True)

    @property
    def answer(self) -> Answer:
        """All of its steps as one answer, which is what distances read and reports show."""
        return self.steps[0] if len(self.steps) == 1 else self._joined

    @cached_property
    def _joined(self) -> Answer:
        return joined(self.steps)

    def prompt(self, step: int) -> Question:
        """All that the model was given for a step, in an episode that has `conversations`."""
        which, length = self.places[step]
        conversation = self.conversations[which]
        return Question.of(conversation.messages[:length], conversation.options)

    def prompts(self, question: Question, part: slice = slice(None)) -> list[Question]:
        """Some steps' prompts. Where none is on record, the case's `question` stands for it."""
        steps = range(len(self.steps))[part]
        return [self.prompt(at) if self.places else question for at in steps]

    def total(self, cost: str) -> float | None:
        """The sum of its steps' `tokens`, `latency` or `cost`, or None if nothing says."""
        total = None
        for step in self.steps:
            if (amount := getattr(step, cost)) or (amount == 0 and cost != "tokens"):
                total = (total or 0) + amount
        return total

    @property
    def versions(self) -> list[str]:
        """The models that are said to have served its steps."""
        return sorted({step.version for step in self.steps} - {""})

    def to_record(self) -> dict[str, Any]:
        """The episode as JSON holds it, with only the fields that are set."""
        record = set_fields(self, ["columns", "places", "is_replay", "lacks_costs"])
        record["steps"] = [set_fields(step, _STEP_FIELDS) | _measured(step) for step in self.steps]
        if self.conversations:
            record["conversations"] = [set_fields(each, SENT) for each in self.conversations]
        return record | ({"user_turns": self.user_turns} if self.user_turns != 1 else {})

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            tuple(map(Answer.from_record, record["steps"])),
            record.get("columns", {}),
            tuple(map(question_from, record.get("conversations", ()))),
            tuple((which, length) for which, length in record.get("places", ())),
            record.get("user_turns", 1),
            record.get("is_replay", False),
            record.get("lacks_costs", False),
        )


def joined(steps: Sequence[Answer]) -> Answer:
    """Some steps as one answer. It is `unanswered` if any of them is, though others have text."""
    if len(steps) == 1:
        return steps[0]
    return Answer(
        STEP_BREAK.join(step.text for step in steps if step.text),
        next((step.unanswered for step in reversed(steps) if step.unanswered), None),
        cut_off=any(step.cut_off for step in steps),
        calls=sum(step.calls for step in steps),
        not_taken=tuple(dict.fromkeys(part for step in steps for part in step.not_taken)),
    )


def aligned_parts(first: Episode, second: Episode) -> list[tuple[slice, slice]]:
    """A log's episode and its replay, cut before each step at which both had the same prompt."""
    places = {wording(second.prompt(at)): at for at in range(1, len(second.places))}
    starts = [(0, 0)]
    for at in range(1, len(first.places)):
        if (other := places.get(wording(first.prompt(at)), 0)) > starts[-1][1]:
            starts.append((at, other))
    ends = pairwise([*starts, (len(first.steps), len(second.steps))])
    return [(slice(a, c), slice(b, d)) for (a, b), (c, d) in ends]


def set_fields(item: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(item, name))}


def _measured(step: Answer) -> dict[str, float]:
    """Its time, cost and mark, which may well be 0."""
    return {
        n: value for n in ("latency", "cost", "mark") if (value := getattr(step, n)) is not None
    }


def question_from(record: Mapping[str, Any]) -> Question:
    fields: dict[str, Any] = {n: tuple(v) if isinstance(v, list) else v for n, v in record.items()}
    for name in fields.keys() & {"history", "after"}:
        fields[name] = tuple(Message(*turn) for turn in fields[name])
    return Question(**fields)


Episodes = Mapping[str, Sequence[Episode]]
"""Each model's samples of one case, by the model's label."""
