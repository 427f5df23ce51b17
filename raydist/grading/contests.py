"""Two episodes of one case, as the texts that a judge is to compare."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from raydist.cases import Episode
from raydist.dialogue import Message, Question, without_system, wording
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
    """One contest of the whole episodes, unless either broke off. Swapping them swaps its answers.

    In a replay, the user's later turns reply to the logged model, which would therefore look the
    better. So each step that both took after the same history is a contest of its own.
    """
    sides = (first, second)
    prompts = [[*map(each.prompt, range(len(each.places)))] or [question] for each in sides]
    starts = _shared_starts(*prompts) if is_replay else [(0, 0)]
    for here, there in pairwise([*starts, (len(first.steps), len(second.steps))]):
        parts = [slice(start, stop) for start, stop in zip(here, there, strict=True)]
        steps = [each.steps[part] for each, part in zip(sides, parts, strict=True)]
        if any(step.unanswered or not step.text for own in steps for step in own):
            continue
        seen = [own[part] for own, part in zip(prompts, parts, strict=True)]
        shared = _shared(seen[0][0], seen[1][0])
        a, b = (
            _transcript(own, [comparable(step.abridged()).text for step in said], bool(shared))
            for own, said in zip(seen, steps, strict=True)
        )
        yield Contest(shared or _OWN_REQUESTS, (a, b))


def _shared_starts(first: Sequence[Question], second: Sequence[Question]) -> list[tuple[int, int]]:
    """The places in each episode of the steps that had the same prompt. The first steps did."""
    places, starts = {wording(prompt): at for at, prompt in enumerate(second)}, [(0, 0)]
    for at, prompt in enumerate(first[1:], 1):
        if (other := places.get(wording(prompt), 0)) > starts[-1][1]:
            starts.append((at, other))
    return starts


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


def _transcript(prompts: Sequence[Question], steps: Sequence[str], is_opened: bool) -> str:
    """The steps, each after what it saw anew. If it `is_opened`, the judge has its prompt."""
    if is_opened and len(steps) == 1:
        return steps[0]
    turns = [] if is_opened else _written(without_system(prompts[0].messages))
    for at, step in enumerate(steps):
        if 0 < at < len(prompts):
            backwards = reversed(without_system(prompts[at].messages))
            turns += _written([*takewhile(lambda m: m.role != "assistant", backwards)][::-1])
        turns.append(f"assistant: {step}")
    return "\n\n".join(turns)


def _written(messages: Sequence[Message]) -> list[str]:
    return [f"{message.role}: {message.in_words}" for message in messages]
