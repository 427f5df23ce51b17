"""`Log`: the answers in one file or folder, whatever its format."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from raydist.cases import Columns, Episode
from raydist.dialogue import Answer, Question
from raydist.readers.layout import squashed
from raydist.readers.records import as_text
from raydist.readers.replies import RecordError
from raydist.readers.table import Table, tidy_name
from raydist.readers.vendors import first_of

SCORES = ("score", "reward")
"""The columns that are compared with no option."""
TRIALS = ("trial", "trialid", "epoch", "repetition", "rollout")
_TOPIC_KEYS = ("topic", "category", "subject", "theme")
_SAMPLING = {"temperature": (0, 100), "top_p": (1e-9, 1), "max_tokens": (1, 10**7)}
_LIMITS = (
    "max_completion_tokens",
    "max_output_tokens",
    "maxOutputTokens",
    "max_gen_toks",
    "max_new_tokens",
    "max_tokens",
)
_UNSENT = (
    "stop stop_seqs until reasoning_effort frequency_penalty presence_penalty logit_bias".split()
)


class Entry(NamedTuple):
    """One record. Its question has an `id` only if the file gives one."""

    line: int
    model: str
    question: Question
    answer: Answer | None
    """None in a record of a request alone. A call that failed is `FAILED`."""
    sample: str | None = None
    """None where the format has no numbers, so that a repeat is one more sample."""
    subject: str = ""
    """What is asked, apart from the prompt around it. It shows that two logs' ids agree."""
    columns: Columns = {}  # noqa: RUF012 (it is never changed)
    """The user's own fields in the record, and any scores."""
    given: int | None = None
    """How many of the question's messages the model was given, where the format says. The
    assistant's turns after those are its own. Without it, they all may be."""
    thread: str = ""
    """Names the run that this call was part of, such as a trace. A run's calls come in order."""
    is_whole: bool = False
    """The record is a conversation with no field for a reply, so it may end with any turn."""
    episode: Episode | None = None
    """All that the model did, once the records of a conversation have been joined."""

    @property
    def trial(self) -> tuple[str, ...]:
        """What tells its run from the other runs of its case, where its file says."""
        own = (cell for name, cell in self.columns.items() if squashed(name) in TRIALS)
        return self.sample or "", *own

    @property
    def is_scored(self) -> bool:
        """Whether it has a score. It is then a run that counts, though it failed or stopped."""
        return any(cell and squashed(name) in SCORES for name, cell in self.columns.items())

    @property
    def has_steps(self) -> bool:
        """Whether it shows anything that the model did."""
        if self.answer:
            return True
        return self.is_whole and any(turn.role == "assistant" for turn in self.question.messages)


@dataclass
class Log(Table):
    entries: list[Entry] = field(default_factory=list)
    in_order: bool = True
    """The order in which its models first come is their author's, and no accident of sorting."""
    knows_ends: bool = False
    """It says which answers reached their token limit."""
    knows_calls: bool = False
    """It has a column for tool calls, though that may be empty."""
    noises: set[str] = field(default_factory=set)
    """What its records name as their shared sampling noise."""
    settings: dict[str, Counter[tuple[str, float]]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    """By model, or under "" for all: how many records have each value of a sampling setting."""
    unsent: set[str] = field(default_factory=set)
    """The settings in its requests that raydist does not pass on."""
    left_out: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By model, then reason: the rows that gave no entry."""
    days: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By model: the dates of its answers."""
    scores: set[str] = field(default_factory=set)
    """The columns that hold an evaluation's own scores."""
    unread_costs: dict[str, str] = field(default_factory=dict)
    """The kinds of cost that its columns give, but not clearly; each with the reason."""
    unread_tools: set[str] = field(default_factory=set)
    """The names of spans in which a tool ran, though no model is recorded to have called it."""
    unaskable: str = ""
    """Why its prompts can't be put to a live model, with the fix."""
    is_wide: bool = False
    """It has a column a model, so a row's other cells are about no one answer."""

    @property
    def models(self) -> list[str]:
        models = dict.fromkeys(entry.model for entry in self.entries if entry.has_steps)
        return list(models) if self.in_order else sorted(models)

    @property
    def name(self) -> str:
        """Stands for the model, where the file names none."""
        return self.path.name.removesuffix(".gz").rsplit(".", 1)[0] or self.path.name

    def sampled_with(self, model: str, request: Mapping[str, Any]) -> None:
        given = {**request, "max_tokens": first_of(request, *_LIMITS)}
        for name, (low, high) in _SAMPLING.items():
            try:
                value = float(given.get(name))  # type: ignore[arg-type]
            except (TypeError, ValueError):
                continue
            if low <= value <= high:
                self.settings[model][name, value] += 1
        self.unsent.update(name for name in _UNSENT if request.get(name))

    @contextmanager
    def record(self, line: int, kind: str) -> Iterator[None]:
        """Inside, a field that is missing or of the wrong type is an error with this line."""
        fix = "Correct it, or delete it."
        try:
            yield
        except RecordError as error:
            raise self.error(line, f"{error}. {fix}") from None
        except KeyError as error:
            raise self.error(line, f"{kind} needs the key {error}. {fix}") from None
        except (TypeError, AttributeError, IndexError, OverflowError, RecursionError):
            raise self.error(line, f"this does not have the form of {kind}. {fix}") from None


def topic_in(*places: Any) -> str | None:
    """The topic that a record or its metadata names."""
    named = (p.get(key) for p in places if isinstance(p, dict) for key in _TOPIC_KEYS)
    return next((tidy_name(name) for name in named if isinstance(name, str) and name), None)


def columns_in(*places: Any) -> Columns:
    """The fields of a record or of its metadata, as the user's own columns."""
    fields = (item for place in places if isinstance(place, dict) for item in place.items())
    return {tidy_name(name): as_text(value) for name, value in fields if tidy_name(name)}
