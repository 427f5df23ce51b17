"""`Source`: where a study's answers come from, which is a live model or a file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from raydist.cases import Episode, joined
from raydist.dialogue import Answer, Question
from raydist.models.model import Model
from raydist.models.request import Request, Sampling
from raydist.models.spec import ModelSpec
from raydist.plan import keys
from raydist.readers.sheets import ABSENT
from raydist.results.common import ModelInfo


@dataclass(frozen=True)
class LiveSource:
    """A model that generates its answers, with the settings under which it is asked."""

    model: Model
    sampling: Sampling
    seed: int
    stream: str
    """Names its sampling noise. Local models on one stream are coupled."""
    traced: bool = False
    """Its answers come with each token's probability."""
    choices: tuple[str, ...] = ()
    """For a judge: the verdicts to choose from."""

    @property
    def info(self) -> ModelInfo:
        return self.model.info

    def can_answer(self, question: Question) -> bool:
        return True

    def samples(self, question: Question, count: int) -> list[Request]:
        """The requests that give so many answers."""
        first = question.span.repeat if question.span else 0
        return [self.request(question, first + sample) for sample in range(count)]

    def request(self, question: Question, sample: int = 0, follow: Sequence[str] = ()) -> Request:
        seed = keys.answer_seed(self.seed, self.stream, question, sample)
        wanted = {"choices": self.choices, "traced": self.traced, "follow": tuple(follow)}
        return self.model.request(question, seed, self.sampling, sample=sample, **wanted)


@dataclass(frozen=True)
class SavedSource:
    """A model whose answers are in a file."""

    label: str
    by_case: Mapping[str, Sequence[Episode]]
    """Its episodes, by the case's id."""
    spec: ModelSpec | None = None
    knows_ends: bool = True
    """Its file says which answers were cut off."""
    knows_calls: bool = False
    """Its file would show a tool call."""
    rows: int = 0
    """All of its rows in its file."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """By reason: those that are in no episode."""
    scores: Collection[str] = ()
    """The columns that hold an evaluation's own scores."""
    is_wide: bool = False
    """It is one column of its file, so the other cells of a row are not about its answers."""
    unread_costs: Mapping[str, str] = field(default_factory=dict)
    unread_tools: Collection[str] = ()
    """These two are as for a `Log`."""

    @property
    def all_episodes(self) -> Iterator[Episode]:
        return (each for own in self.by_case.values() for each in own if each.rows)

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(label=self.label, spec=str(self.spec or self.label), revision=None)

    def episodes(self, question: Question) -> Sequence[Episode]:
        return self.by_case.get(question.id) or [ABSENT]

    def samples(self, question: Question, count: int = 0) -> Sequence[Answer]:
        """The answers that it holds, however many are asked for."""
        episodes = self.episodes(question)
        if span := question.span:
            return [joined(episodes[span.episode].steps[span.start : span.stop])]
        return [episode.answer for episode in episodes]

    def has_rows(self, id: str) -> bool:
        return any(episode.rows for episode in self.by_case.get(id, ()))

    def can_answer(self, question: Question) -> bool:
        return any(answer.text for answer in self.samples(question))


Source = LiveSource | SavedSource
