"""Finding which of a model's records belong to one conversation."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from raydist.dialogue import FAILED, Answer, Message
from raydist.readers.log import Entry
from raydist.readers.steps import Step, steps_in

GREETING = 20  # Characters. Conversations that share no more than this may be strangers.


class Mark(NamedTuple):
    """Hashes of a conversation up to one of its steps.

    They leave out system prompts and tools' results, which an agent may rewrite as it goes.
    """

    users: int
    """Of the user's turns alone."""
    before: int
    after: int


@dataclass(eq=False)
class Chain:
    """A record, with the steps in its conversation and the shorter records that it extends."""

    entry: Entry
    steps: list[Step]
    marks: list[Mark]
    pending: int
    """The `before` of its next step, if it had one."""
    records: dict[int, Entry] = field(default_factory=dict)
    """By step: the record whose own answer that step is."""
    trunk: "Chain | None" = None
    """The conversation from which it branches, as when the user edits a turn."""

    @classmethod
    def of(cls, entry: Entry, scope: Hashable) -> Self:
        """Only records of one `scope` can extend one another."""
        messages = entry.question.messages
        steps = [*steps_in(messages, entry.given or 0)]
        if entry.answer:
            steps.append(Step(len(messages), len(messages), entry.answer))
        marks, users, whole, at = [], 0, hash(scope), 0
        for start, stop, answer in steps:
            said = _said(messages[at:start])
            users, before = hash((users, said)) if said else users, hash((whole, said))
            whole, at = hash((before, _essence(answer))), stop
            marks.append(Mark(users, before, whole))
        records = {len(steps) - 1: entry} if entry.answer else {}
        return cls(entry, steps, marks, hash((whole, _said(messages[at:]))), records)

    @property
    def has_failed(self) -> bool:
        return self.entry.answer == FAILED


def _said(messages: Sequence[Message]) -> tuple[str, ...]:
    return tuple(message.content.strip() for message in messages if message.role == "user")


def _essence(answer: Answer) -> Hashable:
    """What a later request keeps of an answer: not its reasoning, nor always its spacing."""
    calls = tuple(call["name"] for call in answer.tool_calls)
    return " ".join(answer.prose.rpartition("</think>")[2].split()), calls


def linked(chains: Iterable[Chain]) -> tuple[list[Chain], list[Entry]]:
    """The chains that no other extends; and the records without an answer that another one has.

    Each shorter record goes to one chain, so two conversations that open alike stay two.
    """
    order = dict.fromkeys(chains)
    waiting: dict[int, dict[str, deque[Chain]]] = defaultdict(lambda: defaultdict(deque))
    for chain in order:
        if chain.entry.answer and not chain.has_failed:
            waiting[chain.marks[-1].after][chain.entry.thread].append(chain)
    taken, outrun, owners = set[Chain](), list[Entry](), dict[int, Chain]()
    passed, reached = Counter[tuple[str, int]](), set[tuple[str, int]]()
    for chain in sorted(order, key=lambda c: (-len(c.steps), bool(c.entry.answer), c.has_failed)):
        if chain in taken:
            continue
        thread = chain.entry.thread
        is_retried = chain.has_failed and (
            passed[thread, chain.marks[-1].before] == 1
            or (thread and (thread, chain.marks[-1].before) in reached)
        )
        is_outrun = is_retried or (not chain.entry.answer and (thread, chain.pending) in reached)
        if is_outrun and (thread or not chain.entry.is_scored):
            taken.add(chain)
            outrun.append(chain.entry)
            continue
        earlier = chain.marks[: len(chain.marks) - len(chain.records)]
        passed.update((thread, mark.before) for mark in earlier)
        reached.update((thread, mark.before) for mark in chain.marks if not chain.has_failed)
        for number, mark in enumerate(earlier):
            owner = owners.get(mark.after)
            if (
                thread
                and owner
                and owner.entry.thread == thread
                and thread not in waiting[mark.after]
            ):
                chain.trunk = owner.trunk or owner
            elif waiting.get(mark.after):
                taken.add(shorter := _next_of(waiting[mark.after], thread))
                chain.records[number], owners[mark.after] = shorter.entry, chain
            elif owner and _is_distinctive(owner, number):
                chain.trunk = owner.trunk or owner
    return [chain for chain in order if chain not in taken], outrun


def _next_of(by_thread: dict[str, deque[Chain]], thread: str) -> Chain:
    """Take a record from this thread, or else from another: a chat may have a trace a turn."""
    key = thread if thread in by_thread else next(iter(by_thread))
    chain = by_thread[key].popleft()
    if not by_thread[key]:
        del by_thread[key]
    return chain


def _is_distinctive(chain: Chain, step: int) -> bool:
    return step > 0 or len(chain.records[step].question.text) > GREETING
