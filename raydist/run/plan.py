"""What a study works with (`Plan`), the work itself (`Job`), and what that work costs (`Cost`)."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

from raydist.analysis.confirmation import Proof
from raydist.dialogue import Question
from raydist.distances import DistanceSpec
from raydist.distances.estimators import Scoring
from raydist.models.checkpoint import Checkpoint
from raydist.models.model import Model
from raydist.models.spec import PACE
from raydist.questions.pool import Picks
from raydist.questions.writer import Writer
from raydist.ranking.pairs import Pair
from raydist.results import Joined, Measure
from raydist.run.sources import LiveSource, Source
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


class Explainer(NamedTuple):
    """One model in its two roles, each with a label under which its calls are counted."""

    proposer: LiveSource
    marker: LiveSource


@dataclass(frozen=True)
class Plan:
    """A study's sources, questions and distance, read from its files and pinned to revisions."""

    sources: Mapping[str, Source]
    """The models under study, by label."""
    tree: TopicTree = field(default_factory=lambda: TopicTree(()))
    questions: Sequence[Question] = ()
    """The user's own. There are none if there is a writer."""
    writer: Writer | None = None
    judge: LiveSource | None = None
    explainer: Explainer | None = None
    traits: Mapping[str, Trait] = field(default_factory=dict)
    """Those that are fixed before any answer is read, by name."""
    distance: DistanceSpec | None = None
    measure: Measure | None = None
    samples: int = 1
    coupled: bool | None = None
    """Whether the sources share their sampling noise. None for saved answers that don't say."""
    uncoupled: str | None = None
    """Why live models don't share their sampling noise."""
    greedy: bool = False
    """It relies on temperature 0 to make each model's first answer its only one."""
    single_answers: bool = False
    """Most questions have one saved answer, so sampling noise can't be measured."""
    notes: Sequence[str] = ()
    joined: Joined | None = None
    sampling: Mapping[str, float] = field(default_factory=dict)
    """The settings that live models take from the saved answers beside them."""
    picks: Picks | None = None
    """How many of the user's questions a search picks, and for what."""
    clusterer: Checkpoint | None = None
    """The embedder for `--topics auto`. The tree is made once the run's folder is open."""
    namer: LiveSource | None = None
    askings: tuple[int, ...] = (0,)
    """Those whose answers count for an API, the best first. New answers go under the first."""
    sparing: bool = True
    """A comparison may end its search early, and drop nominees."""
    undated: str = ""
    """The last day from which a stored answer with no date can be."""
    day: str | None = None
    """The date that local models' chat templates take for today's."""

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
        """Whether none of them does."""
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
        return not (self.needs_probabilities or self.single_answers)

    @property
    def proof(self) -> Proof:
        """What a topic's distances can show. After a search, only the baseline is repeated."""
        if self.coupled or self.needs_probabilities:
            return Proof.DISTANCE
        repeated = self.samples > 1 or not self.searches
        return Proof.EXCESS if self.shows_noise and repeated else Proof.NONE

    @cached_property
    def models(self) -> dict[str, Model]:
        """What may be called, by identity. The writer is first, since it is needed first."""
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
        """Those of `models` that run on Serve: all but functions."""
        return {id: model for id, model in self.models.items() if not model.spec.function}

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """All that its models and its distance load."""
        parts = [part for m in self.models.values() for part in (m.checkpoint, m.adapter)]
        return [*filter(None, [*parts, *(self.distance.encoders if self.distance else ())])]

    def with_models(self, changed: Callable[[Model], Model]) -> "Plan":
        """The plan, with each of its models changed in every role."""

        def renewed(user: Any) -> Any:
            return replace(user, model=changed(user.model)) if hasattr(user, "model") else user

        return replace(
            self,
            sources={label: renewed(source) for label, source in self.sources.items()},
            explainer=self.explainer and Explainer(*map(renewed, self.explainer)),
            **{role: renewed(getattr(self, role)) for role in ("writer", "judge", "namer")},
        )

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
            written += sum(not q.is_known for q in job.questions) if self.writer else 0
            answers.update(dict.fromkeys(firsts.values(), size * job.draws))
            for pair in readers:
                answers.update(dict.fromkeys(pair, size * job.samples))
            measured += 0 if payers else size * len(job.pairs)
        return Cost(written, answers, measured)
