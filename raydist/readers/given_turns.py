"""Telling which of the assistant's turns a model was given, and did not write itself."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from raydist.readers.linking import GREETING, Chain
from raydist.readers.participants import Participant

_MOST_EXAMPLES = 50  # Steps.


class _Opening(NamedTuple):
    """Hashes of a conversation up to the end of one of its steps."""

    users: int
    deeds: int
    """Of its tools. After a mere greeting, which nobody writes an example for, of its words too."""
    steps: int


def _opening(chain: Chain, step: int) -> _Opening:
    answers = [each.answer for each in chain.steps[: step + 1]]
    tools = tuple(call["name"] for answer in answers for call in answer.tool_calls)
    words = hash(tuple(answer.text for answer in answers))
    said = (m.content for m in chain.entry.question.messages if m.role == "user")
    deeds = hash(tools) if len(next(said)) > GREETING else words
    return _Opening(chain.marks[step].users, deeds, words)


def set_aside_given_turns(
    chains: Mapping[str, Sequence[Chain]], saved: Mapping[str, Participant]
) -> list[str]:
    """Take such turns out of each model's chains. Returns notes on those."""
    notes: list[str] = []
    _set_aside_examples(chains, notes)
    if _is_a_shared_prompt(chains, saved):
        notes.append(
            "The assistant's earlier turns count as a part of each prompt, since the answers stand "
            "apart from them, and nothing shows that they are the model's own."
        )
        for chain in (chain for own in chains.values() for chain in own):
            _drop_steps(chain, len(chain.steps) - 1)
    return notes


def _set_aside_examples(chains: Mapping[str, Sequence[Chain]], notes: list[str]) -> None:
    """Count the turns that most of a model's conversations open with as a part of their prompt.

    They are its own after all if another model answers the same turns of the user's in many ways,
    or with other deeds.
    """
    usual = {label: _usual_openings(own) for label, own in chains.items()}
    calls = {(mark.users, mark.deeds) for marks, _ in usual.values() for mark in marks}
    answered = set[int]()
    for marks, turns in usual.values():
        own_calls = {(mark.users, mark.deeds) for mark in marks}
        answered |= turns - {mark.users for mark in marks}
        answered |= turns & {users for users, _ in calls - own_calls}
    for label, own in chains.items():
        examples, most = {mark for mark in usual[label][0] if mark.users not in answered}, 0
        for chain in own if examples else ():
            ends = [n + 1 for n in _before_a_users_turn(chain) if _opening(chain, n) in examples]
            _drop_steps(chain, count := max(ends, default=0))
            most = max(most, count)
        if most:
            notes.append(
                f"Most conversations of {label} open with the very same turns, of which the "
                f"assistant has {most}. They count as examples in the prompt, and not as answers."
            )


def _usual_openings(chains: Sequence[Chain]) -> tuple[set[_Opening], set[int]]:
    """The steps that most conversations share, and the user's turns that most have before one."""
    distinct = {chain.marks[-1].users: chain for chain in chains}.values()
    turns = Counter(chain.marks[n].users for chain in distinct for n in _before_a_users_turn(chain))
    marks, most = Counter[_Opening](), max(1, len(distinct) / 2)
    for chain in distinct:
        steps = (n for n in _before_a_users_turn(chain) if turns[chain.marks[n].users] > most)
        marks.update({_opening(chain, step) for step in steps if step not in chain.records})
    return {m for m, n in marks.items() if n > most}, {t for t, n in turns.items() if n > most}


def _before_a_users_turn(chain: Chain) -> list[int]:
    """The first few steps, of those after which the user speaks and is answered."""
    if chain.entry.given is not None:
        return []
    marks = chain.marks[: _MOST_EXAMPLES + 1]
    return [step for step in range(len(marks) - 1) if marks[step].users != marks[step + 1].users]


def _is_a_shared_prompt(
    chains: Mapping[str, Sequence[Chain]], saved: Mapping[str, Participant]
) -> bool:
    """Whether the rows are answers to fixed conversations, as in a set of test cases.

    Their earlier turns then call no tool, have no row of their own, and are alike for all models.
    """
    histories = []
    for own in chains.values():
        longer = [chain for chain in own if len(chain.steps) > 1]
        for chain in longer:
            is_apart = not (chain.entry.is_whole or chain.entry.thread or chain.entry.given)
            if not is_apart or len(chain.records) > 1 or _calls_earlier(chain):
                return False
        histories.append({_opening(chain, len(chain.steps) - 2) for chain in longer})
    if len(histories) == 1:  # A lone log of requests is traffic, whose turns were its own.
        return bool(histories[0]) and all(each.log.headings for each in saved.values())
    shared = set.intersection(*histories)
    theirs = {mark.users for mark in set.union(*histories) - shared}
    in_all = set.intersection(*({mark.users for mark in each} for each in histories))
    return bool(shared) and theirs.isdisjoint(in_all)


def _calls_earlier(chain: Chain) -> bool:
    return any(step.answer.calls for step in chain.steps[:-1])


def _drop_steps(chain: Chain, count: int) -> None:
    """Leave a chain's first steps to its prompt, unless one has a row of its own."""
    if count and min(chain.records, default=count) >= count:
        chain.steps, chain.marks = chain.steps[count:], chain.marks[count:]
        chain.records = {step - count: entry for step, entry in chain.records.items()}
