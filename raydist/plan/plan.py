"""`Plan`: what a study will ask and of whom, as jobs, and what those cost."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple

from raydist.cases import Case, Pair
from raydist.dialogue import Question
from raydist.distances import DistanceSpec
from raydist.distances.estimators import Scoring
from raydist.evidence.roles import Proof
from raydist.evidence.rules import Terms
from raydist.models.checkpoint import Checkpoint
from raydist.models.model import Model
from raydist.models.request import Sampling
from raydist.models.spec import PACE
from raydist.plan.noise import Noise
from raydist.plan.replay import Replay
from raydist.plan.sources import LiveSource, Source
from raydist.questions.pool import Picks
from raydist.questions.writer import Writer
from raydist.results.common import Joined, Measure
from raydist.topics import TopicTree
from raydist.traits.base import Trait


@dataclass(frozen=True)
class Job:
    """Have some sources answer some questions, and measure the distance within some pairs."""

    labels: Sequence[str]
    questions: Sequence[Question]
    samples: int = 1
    pairs: Sequence[Pair] = ()
    twice: bool = False
    """Draw a second sample if need be, which shows each model's own sampling noise."""

    @property
    def draws(self) -> int:
        """The answers that each source gives each question."""
        return max(self.samples, 2 if self.twice else 1)


class Cost(NamedTuple):
    """The most work that some jobs can take, apart from retries."""

    written: int
    answers: Mapping[str, int]
    """The calls to each live source, by label."""
    measured: int
    """The distances between saved answers, which cost time and no call."""

    @property
    def calls(self) -> int:
        return self.written + sum(self.answers.values())


class Workload(NamedTuple):
    """What a study may ask of its lab, with stand-ins for questions it has yet to choose."""

    most: Sequence[Job]
    sentence: str
    """Tells the user of it, with `{calls}` for the number of calls."""
    likely: Sequence[Job] | None = None
    """What it usually asks, if it may leave some of `most` undone."""


class Explainer(NamedTuple):
    """One model in its two roles, each with a label under which its calls are counted."""

    proposer: LiveSource
    marker: LiveSource


@dataclass(frozen=True)
class Search:
    """The options of a study's baseline, search and confirmation, as the reference has them."""

    strategy: str
    k: int
    baseline: int
    budget: int
    top: int
    themes: int
    confirm: int
    seek: str | None
    sought: str | None
    """The trait of `seek`, as NAME=REGEX if it is the user's own."""
    given_sampling: Sampling
    """The user's own options for sampling, which enter the key of a search in a pool."""


@dataclass(frozen=True)
class Plan:
    """A study's sources, cases and distance. `Planner` builds it, and nothing changes it."""

    sources: Mapping[str, Source]
    """The models under study, by label."""
    tree: TopicTree
    cases: Sequence[Case]
    """The user's own cases. There are none if there is a writer."""
    seed: int
    sampling: Sampling
    """How live models are asked, which may be as the saved answers beside them were made."""
    noise: Noise
    search: Search
    picks: Picks | None
    """How many of the user's cases a search picks, and for what."""
    writer: Writer | None
    judge: LiveSource | None
    explainer: Explainer | None
    namer: LiveSource | None
    """Names the topics of `--topics auto`."""
    traits: Mapping[str, Trait]
    """The traits that are fixed before any answer is read, by name."""
    distance: DistanceSpec | None
    measure: Measure | None
    embedder: Checkpoint | None
    """Reads sentences for `says:`. It is the distance's, or else there since the user named one."""
    named_traits: Collection[str]
    """The traits that the user asked about, which a result always lists."""
    segments: Sequence[str]
    """The columns of `--by`."""
    alpha: float
    gate: Terms
    stops_early: bool
    joined: Joined | None
    notes: Sequence[str]
    askings: tuple[int, ...]
    """The rounds of `--fresh` whose answers count, the best first. New ones go under the first."""
    day: str | None
    """The date that local models' chat templates take for today's."""
    finished_on: str | None
    """The last day before today on which a run finished whose answers may be reused."""
    repaired: Collection[str]
    """The functions that keep answers from before their last edit, by label."""
    replay: Replay | None
    """Set where a live model is asked each step of a log's episodes."""
    unpaired: bool
    """The saved models are the two sides of a random split, and share no cases."""
    own_traits: Collection[str]
    """The names that the user's own traits and columns have."""

    @cached_property
    def questions(self) -> list[Question]:
        return [case.question for case in self.cases]

    def prompts(self) -> Iterator[Question]:
        """What a live model is sent for the user's cases."""
        for question in self.questions:
            yield from chain(*self.replay.parts(question)) if self.replay else [question]

    @property
    def samples(self) -> int:
        """The answers of each model that a case's distance takes."""
        return self.noise.samples

    @property
    def counted_samples(self) -> dict[str, int]:
        """By label: how many samples count, where later ones only show a model's own noise.

        All of a saved model's count, unless they are from a coupled run or `--samples` is given.
        """
        if self.replay:
            return {}
        is_limited = self.noise.is_given or self.noise.coupled
        return {label: self.samples for label in self.sources if is_limited or label in self.live}

    @property
    def all_sources(self) -> Mapping[str, Source]:
        """The models under study, and any judge, namer or explainer."""
        others = filter(None, [self.judge, self.namer, *(self.explainer or ())])
        return {**self.sources, **{source.model.label: source for source in others}}

    @property
    def is_saved(self) -> bool:
        """Whether the answers under study all come from a file."""
        return self.live.keys().isdisjoint(self.sources)

    @property
    def is_live(self) -> bool:
        """Whether the answers under study all come from live models."""
        return self.live.keys() >= self.sources.keys()

    @property
    def searches(self) -> bool:
        return bool(self.writer or self.picks)

    @cached_property
    def live(self) -> dict[str, LiveSource]:
        return {label: s for label, s in self.all_sources.items() if isinstance(s, LiveSource)}

    @property
    def needs_probabilities(self) -> bool:
        """Whether the distance is between the tokens' probabilities, and not between texts."""
        return self.distance is not None and self.distance.kind.needs_probabilities

    @property
    def finds_conflicts(self) -> bool:
        return self.distance is not None and self.distance.kind.needs_nli

    @property
    def shows_noise(self) -> bool:
        """Whether second samples can show how much of the distance is sampling noise."""
        return not (self.needs_probabilities or self.noise.single_answers)

    @property
    def proof(self) -> Proof:
        """What a topic's distances can show. After a search, only the baseline is repeated."""
        if self.unpaired:
            return Proof.NONE
        if self.noise.coupled or self.needs_probabilities:
            return Proof.DISTANCE
        repeated = self.samples > 1 or not self.searches
        return Proof.EXCESS if self.shows_noise and repeated else Proof.NONE

    @cached_property
    def models(self) -> dict[str, Model]:
        """The models that may be called, by identity. The writer is first, to load first."""
        writers = [self.writer.model] if self.writer else []
        models: dict[str, Model] = {}
        for model in writers + [source.model for source in self.live.values()]:
            first = models.setdefault(model.identity, model)
            # Labels for one model share a deployment, and any of them may say how to run it.
            given = model.spec.model_dump(include={*PACE, "api_key_env"}, exclude_defaults=True)
            merged, served = first.spec.model_copy(update=given), first.served or model.served
            models[model.identity] = replace(first, spec=merged, served=served)
        return models

    @property
    def deployed(self) -> dict[str, Model]:
        """The models that run on Serve: all but functions."""
        return {id: model for id, model in self.models.items() if not model.spec.function}

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """The checkpoints that its models and its distance load."""
        parts = [part for m in self.models.values() for part in (m.checkpoint, m.adapter)]
        return [*filter(None, [*parts, *(self.distance.encoders if self.distance else ())])]

    def with_noise_of(self, labels: Sequence[str]) -> "Plan":
        """The plan that subtracts sampling noise, since these models have some at temperature 0."""
        assert self.distance
        assert self.measure
        noise = self.noise.measured(self.distance.kind)
        measure = self.measure.model_copy(update={"estimator": noise.estimator(self.distance.kind)})
        note = (
            f"Answers vary even at temperature 0 ({', '.join(labels)}), so each question was asked "
            f"{noise.samples} times, and that variation was subtracted."
        )
        return replace(self, noise=noise, measure=measure, notes=[note, *self.notes])

    def comparable_pairs(self) -> list[Pair]:
        """The pairs of sources that can answer some question in common."""
        return [
            (a, b)
            for (a, first), (b, second) in combinations(self.sources.items(), 2)
            if self.writer
            or any(first.can_answer(q) and second.can_answer(q) for q in self.questions)
        ]

    def job(
        self, questions: Sequence[Question], pairs: Sequence[Pair] = (), twice: bool = False
    ) -> Job:
        """A job for the sources in `pairs`; or, with no pairs, for all."""
        labels = dict.fromkeys(label for pair in pairs for label in pair) or self.sources
        return Job(list(labels), questions, self.samples, pairs, twice)

    def scoring(self, twice: bool = False) -> Scoring:
        assert self.measure
        return Scoring(self.measure.estimator, self.samples, twice)

    def reads_each_other(self, pair: Pair) -> bool:
        """Whether each of the two must also read the other's answers, which is a call for each."""
        if not self.needs_probabilities:
            return False
        return len({self.sources[label].info.identity for label in pair}) > 1

    def cost(self, jobs: Iterable[Job]) -> Cost:
        """The one count behind `--dry-run`, the line before a run, and the progress bar."""
        written, answers, measured = 0, Counter(dict.fromkeys(self.live, 0)), 0
        identities = {label: (s.info.identity, s.stream) for label, s in self.live.items()}
        for job in jobs:
            # One model on one stream gives the same answers under any label, so the first pays.
            firsts: dict[object, str] = {}
            payers = {m: firsts.setdefault(identities[m], m) for m in job.labels if m in self.live}
            pairs = filter(self.reads_each_other, job.pairs)
            readers = {frozenset((payers[a], payers[b])) for a, b in pairs}
            size = len(job.questions)
            if self.replay and self.sources.keys() & job.labels:
                size = sum(map(self.replay.calls, job.questions))
            written += sum(not q.is_known for q in job.questions) if self.writer else 0
            answers.update(dict.fromkeys(firsts.values(), size * job.draws))
            for pair in readers:
                answers.update(dict.fromkeys(pair, size * job.samples))
            measured += 0 if payers else size * len(job.pairs)
        return Cost(written, answers, measured)
