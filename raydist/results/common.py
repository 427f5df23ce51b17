"""The parts that every result has."""

import textwrap
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

if TYPE_CHECKING:
    import polars

Estimator = Literal["coupled", "excess", "raw"]
Outcome = Literal["passed", "failed", "inconclusive"]
Counts = dict[str, int]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Estimate(Record):
    """A mean with its 95% interval, over `n` questions."""

    mean: float
    low: float
    high: float
    n: int

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class Topic(Record):
    id: str
    name: str

    @property
    def title(self) -> str:
        return titled(self.name, self.id)


def titled(name: str, id: str) -> str:
    """A topic's name and id. One that had no id of its own goes by its name or its path."""
    return id if id.endswith(name) else f"{name} ({id})"


BLANKS = "the rise in blank answers"
"""How `Floor.of` starts, where the bound is on that and not on a distance."""


class Floor(Record):
    """The highest of a study's lower bounds, which all hold together at its error rate."""

    value: float
    of: str


class RuleResult(Record):
    """What came of one rule of a gate."""

    rule: str
    outcome: Outcome
    reason: str
    more_cases: int | None = None
    """About how many more would settle it, if any number would."""


class Gate(Record):
    """What came of a study's rules."""

    outcome: Outcome | None = None
    """None in a result that was stored without it."""
    crossed: bool
    """True unless it passed."""
    rules: list[RuleResult] = []
    doubts: list[str] = []
    """What keeps it from passing, whatever its rules show. Their reasons end with these."""
    limit: float | None
    """That of `--fail-above`."""


class Measure(Record):
    """What a result's distances are: the distance, and the estimator applied to it."""

    distance: str
    estimator: Estimator
    embedder: str | None
    nli: str | None = None


class ModelInfo(Record):
    label: str
    spec: str
    revision: str | None
    identity: str | None = None
    """Equal for the same weights or endpoint under the same system prompt."""


class Calls(Record):
    """Generations: those paid for by this command, and those found in the run's store."""

    made: int = 0
    reused: int = 0


class Usage(Record):
    """Of one model, over all of a run's generations, whichever command paid for them."""

    prompt_tokens: int
    completion_tokens: int
    reasoning_tokens: int = 0
    """Those of the completion's that went to reasoning."""
    retried: float = 0
    """The share of its calls that had to be tried again."""
    versions: Counts = {}
    """The models that an API said it used, with the replies from each."""
    dropped: list[str] = []
    """Settings that an API refused."""


class Tally(Record):
    """What was asked of the models, and what went wrong on the way."""

    calls: Calls = Calls()
    unanswered: dict[str, Counts] = {}
    """Label, then reason."""
    unanswered_by_topic: dict[str, dict[str, Counts]] = {}
    """Label, then topic id, then reason."""
    rejected: dict[str, Counts] = {}
    """Label, then the server's own words: the requests that an API rejected."""
    cut_off: Counts = {}
    """Answers that reached the token limit, by label."""
    writing: Counts = {}
    """Questions written and lost, and what had to be mended or rejected in the drafts."""
    usage: dict[str, Usage] = {}
    not_taken: dict[str, Counts] = {}
    """Label, then the part of a question that its engine could not take: the answers affected."""
    answered_on: dict[str, Counts] = {}
    """Label, then date: the answers of APIs and functions, whichever command paid for them."""


class Joined(Record):
    """How the questions of saved answers met."""

    questions: int
    """Those that every model has."""
    left_over: Counts
    """Each model's others. A live model's are those of `--questions` with no saved answer."""

    @property
    def sentence(self) -> str:
        shown = [m for m, count in self.left_over.items() if count or len(self.left_over) <= 4]
        listed = ", ".join(f"{self.left_over[label]:,} of {label}" for label in shown[:10])
        more = f", and some of {len(shown) - 10} more models" if len(shown) > 10 else ""
        if len(self.left_over) > 2 and shown:
            shared = f"Questions that every model has: {self.questions:,}."
            return f"{shared} Beyond those: {listed}{more}."
        return f"Questions joined: {self.questions:,}. Left over: {listed or 'none'}{more}."


class Account(Record):
    """What became of one saved model's rows. Those `used` and those `left_out` make up `rows`."""

    rows: int
    used: int
    left_out: Counts
    """By reason."""


UNREPORTED = ("dry_run", "answer")
"""The studies that write no report."""


class Result(Tally):
    """The fields of every study's result."""

    format: Literal[1] = 1
    study: str
    summary: str
    models: list[ModelInfo]
    writer: ModelInfo | None = None
    notes: list[str] = []
    joined: Joined | None = None
    accounted: dict[str, Account] | None = None
    topic_names: dict[str, str] = {}
    """The names of the ids in `unanswered_by_topic`."""
    settings: dict[str, Any] = {}
    out: str = ""
    command: str = ""
    """Runs the study again."""
    transcript: str | None = None
    """The key, in the run's store, of all of its questions, answers and distances."""

    def to_dict(self) -> dict[str, Any]:
        """The content of `result.json`."""
        return self.model_dump(mode="json")

    @property
    def shared_noise(self) -> str | None:
        """A name for the sampling noise that its models shared, if they did."""
        measure: Measure | None = getattr(self, "measure", None)
        coupled = measure.estimator == "coupled" if measure else getattr(self, "coupled", None)
        return f"run {self.transcript[:8]}" if coupled and self.transcript else None

    # The reports stand on results, and take long to import, so these find them by name.

    def to_polars(self, table: str | None = None) -> "polars.DataFrame":
        """One of its tables, such as `changes` or `answers`. By default, the main one."""
        frame: polars.DataFrame = resolve_name("raydist.report.frames:frame_of")(self, table)
        return frame

    def to_pandas(self, table: str | None = None) -> Any:
        """As `to_polars`."""
        return self.to_polars(table).to_pandas()

    def _repr_html_(self) -> str | None:
        page: str | None = resolve_name("raydist.report.html:framed")(self)
        return page

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        lines = textwrap.wrap(self.summary, 96, max_lines=3)
        if (gate := getattr(self, "gate", None)) and gate.outcome:
            lines.insert(0, f"Gate: {gate.outcome}.")
        if self.usage:
            lines.append(f"Generations: {self.calls.made:,} made, {self.calls.reused:,} reused.")
        if self.out and self.study not in UNREPORTED:
            lines.append(f"Report: {self.out}/report.html")
        return "\n  ".join([f"<raydist {self.study}", *lines]) + ">"

    def __rich_repr__(self) -> Any:
        yield self.summary


class DistanceResult(Result):
    measure: Measure
    floor: Floor | None = None
    gate: Gate | None = None

    @model_serializer(mode="wrap")
    def _gate_first(self, usual: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = usual(self)
        return ({"gate": fields["gate"]} if fields.get("gate") else {}) | dict(fields)
