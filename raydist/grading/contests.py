"""Two episodes of one case, as the texts that a judge is to compare."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from raydist.cases import Episode, aligned_parts
from raydist.dialogue import Answer, Message, Question, without_system, wording
from raydist.structure import comparable

_OWN_REQUESTS = "Each answer below is a whole conversation, which begins with its own request."


class Contest(NamedTuple):
    """What both models were given, and all that each did from there."""

    question: str
    answers: tuple[str, str]

    @property
    def is_even(self) -> bool:
        return self.answers[0] == self.answers[1]


def contests(
    question: Question, first: Episode, second: Episode, *, is_replay: bool
) -> Iterator[Contest]:
    """One contest of the whole episodes, unless either is blank. Swapping them swaps its answers.

    In a replay, the user's later turns reply to the logged model, which would therefore look the
    better. So each step that both took after the same history is a contest of its own.
    """
    sides = first, second
    for parts in aligned_parts(first, second) if is_replay else [(slice(None), slice(None))]:
        steps = [each.steps[part] for each, part in zip(sides, parts, strict=True)]
        if not all(any(step.text for step in own) for own in steps):
            continue
        seen = [each.prompts(question, part) for each, part in zip(sides, parts, strict=True)]
        shared = _shared(seen[0][0], seen[1][0])
        a, b = (
            _transcript(seen[at], steps[at], () if is_replay else _ending(sides[at]), bool(shared))
            for at in (0, 1)
        )
        yield Contest(shared or _OWN_REQUESTS, (a, b))


def _shared(first: Question, second: Question) -> str:
    """The prompt that both got, less any system prompt or tools that differ. It may be empty."""
    for _ in range(2):
        if wording(first) == wording(second):
            return min(first.in_full, second.in_full)
        first, second = (
            replace(each, history=without_system(each.history), options="")
            for each in (first, second)
        )
    return ""


def _ending(episode: Episode) -> list[Message]:
    """What followed the last step, such as its tool's result."""
    if not episode.places:
        return []
    which, length = episode.places[-1]
    return _since_the_assistant(episode.conversations[which].messages[length:])


def _transcript(
    prompts: Sequence[Question], steps: Sequence[Answer], ending: Sequence[Message], is_opened: bool
) -> str:
    """The steps, each after what it saw anew. If it `is_opened`, the judge has its prompt."""
    said = [comparable(step.abridged()).text or "[no reply]" for step in steps]
    if is_opened and len(said) == 1 and not ending:
        return said[0]
    seen = [_since_the_assistant(without_system(prompt.messages)) for prompt in prompts]
    seen[0] = [] if is_opened else [*without_system(prompts[0].messages)]
    turns = (
        turn
        for news, step in zip(seen, said, strict=True)
        for turn in (*_written(news), f"assistant: {step}")
    )
    return "\n\n".join([*turns, *_written(ending)])


def _since_the_assistant(messages: Sequence[Message]) -> list[Message]:
    return [*takewhile(lambda message: message.role != "assistant", reversed(messages))][::-1]


def _written(messages: Sequence[Message]) -> list[str]:
    return [f"{message.role}: {message.in_words}" for message in messages]
