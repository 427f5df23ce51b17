"""`Question` and `Answer`: what every study sends to a model, and what comes back.

Both can grow, as for tools and tool calls. Keys name the fields that they cover (see
`raydist.keys`), and a stored answer that lacks a field gets its default.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, Self

Purpose = Literal["search", "baseline", "confirmation", "given"]


class Message(NamedTuple):
    """One turn of a conversation."""

    role: str
    content: str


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
    """The turns before `text`."""
    choices: tuple[str, ...] | None = None
    gold: str | None = None
    """The right choice's letter, or the right answer."""
    topic: str | None = None
    """Its topics as its file names them, before they are looked up in a tree."""
    other_ids: tuple[str, ...] = ()
    """The ids under which its file repeats it."""

    @property
    def messages(self) -> tuple[Message, ...]:
        """The whole conversation, as engines send it."""
        return (*self.history, Message("user", self.text))


@dataclass(frozen=True)
class Answer:
    """One model's answer to one question, or the reason why it gave none."""

    text: str = ""
    unanswered: str | None = None
    """Why there is no text, where that is the model's outcome and asking again would not help."""
    cut_off: bool = False
    prompt_tokens: int = 0
    tokens: int = 0
    probabilities: Sequence[float] = ()
    """Of each of the request's `choices`, given that it is one of them; or of each piece."""
    pieces: Sequence[str] = ()
    """Its tokens as the tokenizer spells them, with an empty one last if it ended by itself."""
    version: str = ""
    """The model that an API says it used, or the dtype in which a local one ran."""
    dropped: Sequence[str] = ()
    """Settings that an API refused, and that were left out."""

    @property
    def is_missing(self) -> bool:
        return self.unanswered == MISSING.unanswered

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The answer in a stored record, which may have more fields than this class, or fewer."""
        return cls(**{f.name: record[f.name] for f in fields(cls) if f.name in record})


MISSING = Answer(unanswered="missing")
"""Stands for an answer that a file lacks. The model was never asked, so it counts as no mistake."""
