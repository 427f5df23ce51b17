"""The assistant's steps in a conversation."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from raydist.dialogue import Answer, Message
from raydist.readers.replies import reply_of


class Step(NamedTuple):
    """One turn of the assistant's. Several of its messages in a row are one turn."""

    start: int
    """The number of messages before it."""
    stop: int
    answer: Answer


def steps_in(messages: Sequence[Message], given: int = 0) -> Iterator[Step]:
    """The steps after the first `given` messages. A greeting before the user speaks is none."""
    start, has_user = 0, False
    for role, run in groupby(messages, lambda message: message.role):
        stop = start + len(turn := list(run))
        if role == "assistant" and has_user and stop > given:
            own = turn[max(0, given - start) :]
            yield Step(stop - len(own), stop, _answer_in(own))
        start, has_user = stop, has_user or role == "user"


def user_turns_in(messages: Sequence[Message], first_step: int) -> int:
    """The user's turn that led to the first step, and those since."""
    runs = groupby(message.role for message in messages[first_step:])
    return 1 + sum(role == "user" for role, _ in runs)


def _answer_in(turn: Sequence[Message]) -> Answer:
    if len(turn) == 1 and not turn[0].extra:
        return Answer(turn[0].content)
    return reply_of([message.to_dict() for message in turn])
