"""`Question` and `Answer`: what every study sends to a model, and what comes back.

Both can grow. Keys name the fields that they cover (see `raydist.plan.keys`), and a stored answer
that lacks a field gets its default. Nested parts are JSON text, so that both can be hashed.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import dropwhile
from typing import Any, Literal, NamedTuple, Self, TypeVar

from raydist.hashing import digest

T = TypeVar("T", bound="Question | Answer")
Purpose = Literal["search", "baseline", "confirmation", "given"]
LONGEST_MEASURED, _END = 50_000, 10_000
"""The characters of an answer that distances and traits read, and of those, from its end."""

STEP_BREAK = "\n\n⁂\n\n"
"""Parts the steps of an episode, where they are read as one text."""

OPTIONS = ("tools", "tool_choice", "parallel_tool_calls", "response_format")
"""What a question may bring beside its messages, under OpenAI's names."""

PROVIDERS_FIELDS = ("reasoning_content", "reasoning_details", "extra_content")
"""What a provider adds to a turn or a tool call, and wants back with it. It is nothing that was
said, so it tells no two conversations apart."""

SENT = ("text", "history", "extra", "after", "options")
"""The fields of a question that a model is sent."""

_ENCODERS = [json.JSONEncoder(ensure_ascii=False, sort_keys=each) for each in (False, True)]


def whole_text(text: str) -> str:
    """The text without the halves of surrogate pairs, which JSON can carry and no file accepts."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def to_json(value: object, *, sort_keys: bool = False) -> str:
    """One line of JSON that any file accepts."""
    return whole_text(_ENCODERS[sort_keys].encode(value))


def updated(item: T, **changes: Any) -> T:
    """As `dataclasses.replace`, but with no copy if nothing changes, as in most rows of a file."""
    is_same = all(getattr(item, name) == value for name, value in changes.items())
    return item if is_same else replace(item, **changes)


class Message(NamedTuple):
    """One turn of a conversation."""

    role: str
    content: str
    """Its text."""
    extra: str = ""
    """Its other fields in OpenAI's form, as a JSON object. One with an image has `content` here."""

    def to_dict(self) -> dict[str, Any]:
        """The message as a chat completion takes it."""
        message: dict[str, Any] = {"role": self.role, "content": self.content}
        message |= json.loads(self.extra or "{}")
        if isinstance(parts := message["content"], list):
            said = "\n".join(part["text"] for part in parts if part["type"] == "text")
            if added := self.content.removeprefix(said).strip():  # Such as a question's choices.
                parts.append({"type": "text", "text": added})
        return message

    @property
    def bare(self) -> "Message":
        """The message without any of `PROVIDERS_FIELDS`."""
        if not any(name in self.extra for name in PROVIDERS_FIELDS):
            return self
        fields = json.loads(self.extra)
        drop_providers_fields(fields)
        return self._replace(extra=to_json(fields) if fields else "")

    @property
    def attachments(self) -> list[str]:
        """The kinds of its parts that are not text, such as `image`."""
        parts = json.loads(self.extra or "{}").get("content") or ()
        kinds = (part["type"].removesuffix("_url").removeprefix("input_") for part in parts)
        return [kind for kind in kinds if kind != "text"]

    @property
    def in_words(self) -> str:
        """Its text and its tool calls, for a reader that takes only text."""
        calls = [call["function"] for call in self.to_dict().get("tool_calls", ())]
        written = [f"{call['name']}({call['arguments']})" for call in calls]
        attached = [f"[{kind}]" for kind in self.attachments]
        return "\n".join(filter(None, [*attached, self.content, *written]))


def drop_providers_fields(message: dict[str, Any]) -> None:
    for part in (message, *message.get("tool_calls", ())):
        for name in PROVIDERS_FIELDS:
            part.pop(name, None)


def without_system(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The turns after the opening system prompt."""
    return tuple(dropwhile(lambda message: message.role in ("system", "developer"), messages))


class Span(NamedTuple):
    """Some steps in a row, of one of a case's logged episodes."""

    episode: int
    start: int
    stop: int
    repeat: int = 0
    """How many of the case's earlier episodes had the same prompt there."""


@dataclass(frozen=True)
class Question:
    """A question, whether it came from a file or a model wrote it."""

    text: str = ""
    """The user's last message. It is empty in a question that is still to be written."""
    id: str = ""
    topics: tuple[str, ...] = ()
    """The ids of its topics in the study's tree."""
    purpose: Purpose = "given"
    """No search reads a baseline or confirmation question, which is what keeps those fresh."""
    number: int = 0
    """Tells apart the written questions of one purpose on one tuple, and orders given ones."""
    history: tuple[Message, ...] = ()
    """The turns before `text`, any system prompt included."""
    choices: tuple[str, ...] | None = None
    gold: str | None = None
    """The right choices' letters, the right answer, or a list of accepted answers."""
    topic: str | None = None
    """Its topics as its file names them, before they are looked up in a tree."""
    other_ids: tuple[str, ...] = ()
    """The ids under which its file repeats it."""
    extra: str = ""
    """As for a `Message`, of the user's last."""
    after: tuple[Message, ...] = ()
    """The turns since `text`: tool calls, and their results."""
    options: str = ""
    """Those of `OPTIONS` that it has, as a JSON object."""
    span: Span | None = None
    """Set in a question that asks a part of a logged episode again."""

    @classmethod
    def of(cls, messages: Sequence[Message], options: str = "") -> Self:
        """The question that sends these messages, of which one at least is the user's."""
        at = next(at for at in reversed(range(len(messages))) if messages[at].role == "user")
        _, text, extra = messages[at]
        before, after = tuple(messages[:at]), tuple(messages[at + 1 :])
        question = cls(text, history=before, extra=extra, after=after, options=options)
        return cls(text.strip()) if question.is_plain else question

    @property
    def messages(self) -> tuple[Message, ...]:
        """The whole conversation, as engines send it."""
        return (*self.history, Message("user", self.text, self.extra), *self.after)

    @property
    def is_plain(self) -> bool:
        """Whether its text is all there is to it."""
        return not (self.history or self.extra or self.after or self.options)

    @property
    def is_known(self) -> bool:
        """False for one that is unwritten, or that a file gives only by its id."""
        return bool(self.text) or not self.is_plain

    def option(self, name: str) -> Any:
        return json.loads(self.options or "{}").get(name)

    @property
    def tool_names(self) -> list[str]:
        """The names of the tools that it offers."""
        tools = self.option("tools") or ()
        return [tool["function"]["name"] for tool in tools if "name" in tool.get("function", ())]

    def worded_as(self, other: "Question") -> Self:
        """This question, with all that `other` sends to a model."""
        return updated(self, **{name: getattr(other, name) for name in SENT})

    def as_sent(self) -> "Question":
        """Only what it sends to a model."""
        return Question(**{name: getattr(self, name) for name in SENT})

    @property
    def in_full(self) -> str:
        """All of it as one text, for a judge."""
        if self.is_plain:
            return self.text
        turns = [f"{message.role}: {message.in_words}" for message in self.messages]
        return "\n\n".join([f"options: {self.options}", *turns] if self.options else turns)

    @property
    def in_brief(self) -> str:
        """For a report: the user's last message, and under it the start of the turns around it."""
        if self.is_plain:
            return self.text or self.id

        def lines(heading: str, turns: Sequence[Message]) -> list[str]:
            said = [f"{m.role}: {' '.join(m.in_words[:1000].split())}" for m in turns]
            said = [*said[:1], "…", *said[-4:]] if len(said) > 6 else said
            short = [line if len(line) <= 200 else f"{line[:200]}…" for line in said]
            return ["", heading, *short] if turns else []

        offered = ["", f"Tools: {', '.join(tools)[:200]}"] if (tools := self.tool_names) else []
        last = Message("user", self.text, self.extra).in_words
        around = [*lines("Since then:", self.after), *lines("Earlier:", self.history)]
        return "\n".join([last, *around, *offered])


def wording(question: Question) -> str:
    """Equal for questions that differ only in their spacing. It joins files and orders a pool."""
    if question.is_plain:
        return " ".join(question.text.split())
    turns = [
        [role, content.split(), json.loads(extra or "{}")]
        for role, content, extra in (message.bare for message in question.messages)
    ]
    return digest(turns, json.loads(question.options or "{}"))


@dataclass(frozen=True)
class Answer:
    """One model's answer to one question, or the reason why it gave none."""

    text: str = ""
    """If it calls tools, its last line lists the calls: `[{"name": …, "arguments": …}]`."""
    unanswered: str | None = None
    """Why there is no text, or no whole one, where asking again would not help."""
    cut_off: bool = False
    prompt_tokens: int = 0
    tokens: int = 0
    """Those of the reply, or 0 where nothing says."""
    probabilities: Sequence[float] = ()
    """Of each of the request's `choices`, given that it is one of them; or of each piece."""
    pieces: Sequence[str] = ()
    """Its tokens as the tokenizer spells them, with an empty one last if it ended by itself."""
    version: str = ""
    """The model that an API says it used, or the dtype in which a local one ran."""
    dropped: Sequence[str] = ()
    """Settings that an API refused, and that were left out."""
    calls: int = 0
    """How many tool calls it makes."""
    not_taken: Sequence[str] = ()
    """The parts of its question that the engine could not take, such as `image` or `tools`."""
    reasoning_tokens: int = 0
    """Those of its `tokens` that went to reasoning."""
    latency: float | None = field(default=None, compare=False, repr=False)
    """The seconds that its call took, without any tries that failed."""
    cost: float | None = field(default=None, compare=False)
    """As its provider or its log gives it."""
    retries: int = field(default=0, compare=False)
    """The tries that failed before it."""
    episode: str = ""
    """Where a function took several steps: the record of those, as JSON."""
    complaint: str = field(default="", compare=False)
    """The server's own words, where it would not answer."""
    mark: bool | None = field(default=None, compare=False)
    """Whether its evaluation's log calls it right. Where this is set, it counts over our own."""
    marked_by: str = field(default="", compare=False)
    """The log's scorer or metric that gave the `mark`."""

    @property
    def is_missing(self) -> bool:
        return self.unanswered == MISSING.unanswered

    @property
    def length(self) -> int:
        """In characters, with any that `abridged` left out."""
        return len(self.text)

    def abridged(self) -> "Answer":
        """The answer as it is measured: if it is a runaway, only its start and its end."""
        if (omitted := len(self.text) - LONGEST_MEASURED) <= 0:
            return self
        start, end = self.text[: LONGEST_MEASURED - _END], self.text[-_END:]
        calls = self.calls if "\n" in end else 0  # Or their line is no longer whole.
        return replace(_Abridged(**vars(self)), text=start + end, calls=calls, omitted=omitted)

    @property
    def prose(self) -> str:
        """A single step's text without its tool calls."""
        return self.text.rpartition("\n")[0].rstrip() if self.calls else self.text

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        return list(json.loads(self.text.rpartition("\n")[2])) if self.calls else []

    def with_calls(self, calls: Sequence[Mapping[str, Any]]) -> Self:
        """The answer with its prose, and these tool calls."""
        if not calls:
            return self
        text = f"{self.prose}\n\n{to_json(calls)}".lstrip()
        return replace(self, text=text, calls=len(calls), unanswered=None)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The answer in a stored record, which may have more fields than this class, or fewer."""
        return cls(**{name: record[name] for name in _ANSWERS_FIELDS.intersection(record)})


_ANSWERS_FIELDS = frozenset(each.name for each in fields(Answer))


@dataclass(frozen=True)
class _Abridged(Answer):
    omitted: int = 0

    @property
    def length(self) -> int:
        return len(self.text) + self.omitted


REJECTED = "rejected"
"""Why an answer is blank, where its server would not take the request."""

FAILED = Answer(unanswered="error")
"""Stands for a call that failed, or that its server broke off."""


def failed_after(answer: Answer | None) -> Answer:
    """A call that failed. If it had called a tool by then, that must still be seen."""
    return replace(answer, unanswered=FAILED.unanswered) if answer and answer.calls else FAILED


MISSING = Answer(unanswered="missing")
"""Stands for an answer that a file lacks. The model was never asked, so it counts as no mistake."""
