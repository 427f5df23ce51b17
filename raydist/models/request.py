"""One call to a model: its question, and how to draw the answer."""

from dataclasses import dataclass

from raydist.dialogue import Message, Question, without_system


@dataclass(frozen=True)
class Sampling:
    """How an answer's tokens are drawn."""

    temperature: float = 0.7
    top_p: float = 1.0
    max_tokens: int = 256


@dataclass(frozen=True)
class Request:
    """One call to a model: a question, and how to generate its answer."""

    question: Question
    seed: int
    """All of the answer's randomness. Local models given one seed are coupled."""
    sampling: Sampling = Sampling()
    system: str | None = None
    stop_after: str | None = None
    """A hint that nothing after this text is needed; if it is empty, after the first word."""
    choices: tuple[str, ...] = ()
    """A local engine gives the odds of the answer starting with each of these, and writes none."""
    traced: bool = False
    """A local engine gives the answer's `pieces`, and the probability of each."""
    follow: tuple[str, ...] = ()
    """Another model's `pieces`. A local engine gives its own probability of each, and no text."""
    sample: int = 0
    """Which of the question's samples this is. Engines ignore it: the seed already differs."""
    template_args: str | None = None
    """Variables for the model's chat template, as a JSON object."""
    day: str | None = None
    """The date that a chat template takes for today's."""

    @property
    def messages(self) -> tuple[Message, ...]:
        """The question's conversation. A model's own system prompt replaces the one in it."""
        if self.system is None:
            return self.question.messages
        system = [Message("system", self.system)] if self.system else []
        return (*system, *without_system(self.question.messages))
