"""What to ask a writer for each question, and how to read what it writes."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from raydist.dialogue import Answer, Question
from raydist.hashing import digest, seed_of
from raydist.models.model import Model
from raydist.models.request import Request, Sampling
from raydist.questions.cleaning import Draft, clean
from raydist.questions.templates import BRIEF_CLINICAL, BRIEF_GENERAL, CLINICAL, GENERAL, Template

_SMALL_WRITER = 2_000_000_000  # Parameters.


def default_template(model: Model, *, clinical: bool = True) -> Template:
    if model.checkpoint and model.checkpoint.parameters < _SMALL_WRITER:
        return BRIEF_CLINICAL if clinical else BRIEF_GENERAL
    return CLINICAL if clinical else GENERAL


@dataclass(frozen=True)
class Writer:
    """A model that writes a question on any tuple of topics, with the prompt that it gets."""

    model: Model
    template: Template
    names: Mapping[str, str]
    """What the writer is told of each leaf."""
    seed: int
    max_tokens: int

    @cached_property
    def series(self) -> str:
        """The key of this writer's questions as a whole, among which no two are the same."""
        given, model = self.template, self.model
        template = [given.prompt, given.examples, given.closing, given.mention, given.whole]
        return digest(model.configured, model.spec.system, template, self.seed, self.max_tokens)

    def key(self, question: Question) -> str:
        """The key of a written question, which depends on its place in the study alone."""
        return digest(self.series, _place(question), self._names(question))

    def request(self, question: Question, attempt: int) -> Request:
        seed, names, example = self._drawn(question, attempt)
        parts = self.template.prompt.split("{topics}")
        prompt = "; ".join(names).join(part.replace("{example}", example) for part in parts)
        # The study's temperature may be 0, but thirty questions on one tuple must all differ.
        sampling = Sampling(0.5 + 0.25 * attempt, 0.95, self.max_tokens)
        stop_after = None if self.template.whole else "?"
        return self.model.request(Question(prompt), seed, sampling, stop_after=stop_after)

    def read(self, question: Question, attempt: int, answer: Answer) -> Draft:
        shown = replace(self.template, examples=(self._drawn(question, attempt)[2],))
        return clean(answer, self._names(question), shown)

    def _drawn(self, question: Question, attempt: int) -> tuple[int, list[str], str]:
        seed = seed_of("write", self.seed, _place(question), attempt)
        rng, names = random.Random(seed), self._names(question)
        rng.shuffle(names)
        return seed, names, rng.choice(self.template.examples)

    def _names(self, question: Question) -> list[str]:
        return [self.names[topic] for topic in question.topics]


def _place(question: Question) -> list[object]:
    return [question.topics, question.purpose, question.number]
