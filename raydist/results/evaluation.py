"""The results of `score` and `winrate`."""

from typing import Literal

from pydantic import Field

from raydist.results.common import Estimate, ModelInfo, Record, Result


class Evaluation(Result):
    coupled: bool | None
    """None for verdicts, and for saved answers that don't say."""
    questions: int
    """Those that were used."""
    stopped_early: bool = False


class ModelScore(ModelInfo):
    model: str
    score: Estimate
    unparsed: int
    """Answers in which no choice, number or text could be found. They count as wrong."""


class ScoreDifference(Record):
    a: str
    b: str
    difference: Estimate
    """`a` less `b`."""
    standard_error: float
    samples_saved: float | None
    samples_saved_interval: Estimate | None


class Unparsed(Record):
    """An answer from which none could be read."""

    model: str
    question_id: str
    gold: str
    answer: str


class TopicScores(Record):
    topic: str
    scores: dict[str, Estimate]
    """By label."""


class Scores(Evaluation):
    study: Literal["score"] = "score"
    models: list[ModelScore]  # type: ignore[assignment]
    pairs: list[ScoreDifference]
    topics: list[TopicScores] = Field(default_factory=list)
    unparsed_answers: list[Unparsed] = Field(default_factory=list)

    @property
    def best_first(self) -> list[ModelScore]:
        return sorted(self.models, key=lambda model: -model.score.mean)


class WinRate(Record):
    model: str
    win_rate: Estimate
    rank: int


class Matchup(Record):
    """Counts of verdicts, from `a`'s side."""

    a: str
    b: str
    wins: int
    ties: int
    losses: int
    unjudged: int = 0
    """An answer was blank, or the judge gave no verdict."""


class WinRates(Evaluation):
    study: Literal["winrate"] = "winrate"
    judge: ModelInfo | None
    ranking: list[WinRate]
    pairs: list[Matchup]
