"""Testing nominated topics against the baseline, on questions that did not nominate them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

from raydist.analysis.error_rate import ErrorRate
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.keys import seed_of
from raydist.questions.drawing import Nominee
from raydist.results import Distinguisher, Theme, Topic
from raydist.search.themes import nominate_themes
from raydist.stats.flips import above_zero_p
from raydist.stats.intervals import estimate, span_of
from raydist.stats.significance import ALPHA, PERMUTATIONS, holm, permutation_p
from raydist.topics import Topics, TopicTree

ByQuestion = Mapping[Question, Measurement]

_FEWEST_HELD_OUT = 3
FEWEST_LEANS = 8


class Proof(Enum):
    """What a question's distance shows that equal models could not."""

    DISTANCE = auto()
    """Equal models are at exactly 0: they share their noise, or their probabilities are read."""
    EXCESS = auto()
    """Each model answered twice or more, and equal models' excess is 0 on average."""
    NONE = auto()
    """With one answer from each, equal models are apart wherever a question is open-ended."""


class Confirmation(NamedTuple):
    """The nominees' fresh questions, as far as they were asked. `Measured` explains the rest."""

    found: Mapping[Nominee, ByQuestion]
    dropped: Mapping[Nominee, int]
    first: int


@dataclass(frozen=True)
class Measured:
    """All that a comparison measured, by the part that it plays."""

    proof: Proof
    """Of the confirmation questions."""
    baseline: ByQuestion
    confirmation: Mapping[Nominee, ByQuestion]
    searched: ByQuestion = field(default_factory=dict)
    """With `--seek`, their `distance` is the gap in that trait."""
    held_out: ByQuestion | None = None
    """Of the user's own questions, which are all in the baseline: those that nominated nothing."""
    shows_noise: bool = True
    """Whether the baseline's excess, if it has one, is evidence."""
    pool: int | None = None
    """The user's questions, if the search picked among them."""
    asked_again: ByQuestion = field(default_factory=dict)
    """Beside saved answers: the questions to which the live model gave a second."""
    dropped: Mapping[Nominee, int] = field(default_factory=dict)
    """The nominees that were given up early, with the questions that they would have had."""
    first: int | None = None
    """Each nominee's questions that were asked whatever their answers."""

    @cached_property
    def all_fresh(self) -> dict[Question, Measurement]:
        """Every question that no search has seen. The baseline is first."""
        groups = (self.baseline, *self.confirmation.values())
        return {question: m for group in groups for question, m in group.items()}

    @property
    def fresh(self) -> dict[Question, float]:
        return distances(self.all_fresh)

    @cached_property
    def nominating(self) -> dict[Question, float]:
        """The questions whose answers may suggest traits, with their distances.

        After a search they are its own. If those are few, part of the baseline joins them.
        """
        if self.held_out is not None:
            return {q: d for q, d in distances(self.baseline).items() if q not in self.held_out}
        lacking = max(0, len(self.baseline) * 2 // 5 - len(self.searched))
        return distances({**self.searched, **dict(islice(self.baseline.items(), lacking))})

    @property
    def _leans(self) -> list[float]:
        known = {**self._unconditional, **self.asked_again}
        return [m.lean for m in known.values() if m.lean is not None]

    @property
    def _unconditional(self) -> dict[Question, Measurement]:
        """The fresh questions that were not asked because earlier distances were high."""
        groups = (islice(own.items(), self.first) for own in self.confirmation.values())
        return {**self.baseline, **{question: m for group in groups for question, m in group}}

    def planned(self, nominee: Nominee) -> int:
        """The distances on which it was tested, or would have been."""
        return self.dropped.get(nominee) or len(self.values(nominee))

    def values(self, nominee: Nominee) -> list[float]:
        return list(distances(self.confirmation[nominee]).values())

    def error_rate(self, traits_p: float, seed: int) -> ErrorRate:
        """From the traits' p-value for any difference at all, and what the distances add to it."""
        p, excesses = traits_p, _to_flip(self._unconditional)
        if self.proof is Proof.DISTANCE:
            p = 0.0 if any(self.fresh.values()) or any(distances(self.searched).values()) else p
        elif self.shows_noise and excesses:
            p = min(1.0, 2 * p, 2 * above_zero_p(excesses, seed_of("excess", seed)))
        elif len(leans := self._leans) >= FEWEST_LEANS:
            p = min(1.0, 2 * p, 2 * above_zero_p(leans, seed_of("lean", seed)))
        return ErrorRate(p, 2 if self.confirmation and self.proof is not Proof.NONE else 1)

    def findings(
        self,
        tree: TopicTree,
        seed: int,
        rate: ErrorRate,
        change_p: Callable[[Nominee], float] = lambda nominee: 1.0,
    ) -> tuple[list[Theme], list[Distinguisher]]:
        """Test each nominee that has a distance, with Holm's correction over all.

        One is confirmed if it is above the baseline, and shows what equal models could not: by its
        distances, or else by a change there, whose p-value `change_p` gives.
        """
        nominees = [nominee for nominee in self.confirmation if self.values(nominee)]
        both = zip(self._proof_p(nominees, rate, seed), map(change_p, nominees), strict=True)
        proven = [1.0 if n in self.dropped else min(p) for n, p in zip(nominees, both, strict=True)]
        above = self._above_p(tree, dict(zip(nominees, proven, strict=True)), seed)
        baseline = list(distances(self.baseline).values())
        themes, distinguishers = [], []
        for nominee, above_p, proof_p in zip(nominees, above, proven, strict=True):
            # Without proof of their own, themes are confirmed within the changes' share.
            above_p = above_p if self.proof is Proof.NONE else rate.adjusted(above_p)
            p, values = max(above_p, proof_p), self.values(nominee)
            distance = estimate(values, span_of([*values, *baseline]))
            confirmed = p <= ALPHA and distance.mean > fmean(baseline)
            finding: dict[str, Any] = {"distance": distance, "confirmed": confirmed, "p_value": p}
            finding["dropped"] = nominee in self.dropped
            if isinstance(nominee, str):
                themes.append(Theme(id=nominee, name=tree.name(nominee), **finding))
            else:
                distinguishers.append(Distinguisher(topics=topics_of(tree, nominee), **finding))
        for findings in (themes, distinguishers):
            findings.sort(key=lambda finding: (not finding.confirmed, -finding.distance.mean))
        return themes, distinguishers

    def _above_p(self, tree: TopicTree, proven: Mapping[Nominee, float], seed: int) -> list[float]:
        """A nominee with no proof at all can't be confirmed, and is spared the permutations."""
        read = _excesses if self.proof is Proof.EXCESS else distances
        baseline = read(self.baseline)
        held_out = None if self.held_out is None else read(self.held_out)
        draws = max(PERMUTATIONS, round(60 * len(proven) / ALPHA))

        def p_value(nominee: Nominee) -> float:
            own, rest = (
                read(self.confirmation[nominee]),
                control_for(tree, nominee, baseline, held_out),
            )
            return permutation_p([*own.values()], rest, seed_of(seed, nominee), draws)

        each = [p_value(nominee) if p < 1 else 1.0 for nominee, p in proven.items()]
        return holm(each, self._weights([*proven]))

    def _weights(self, nominees: Sequence[Nominee]) -> list[float]:
        """A search's favourite is the likeliest to be real, and has a quarter of the error rate."""
        favourite = [*self.confirmation][:1] if self.searched else []
        return [max(1, (len(nominees) - 1) / 3) if n in favourite else 1 for n in nominees]

    def _proof_p(self, nominees: Sequence[Nominee], rate: ErrorRate, seed: int) -> list[float]:
        """An excess must itself be above 0. A wide spread alone can lift it over a narrow one."""
        if self.proof is not Proof.EXCESS:
            return [0.0 if self.proof is Proof.DISTANCE else 1.0] * len(nominees)
        each = [
            1.0
            if n in self.dropped
            else above_zero_p(_to_flip(self.confirmation[n]), seed_of("excess", seed, n))
            for n in nominees
        ]
        both = zip(each, holm(each, self._weights(nominees)), strict=True)
        return [min(rate.adjusted(corrected), rate.after_difference(p)) for p, corrected in both]


def _excesses(measured: ByQuestion) -> dict[Question, float]:
    return {question: m.excess for question, m in measured.items() if m.excess is not None}


def _to_flip(measured: ByQuestion) -> list[float]:
    """The excesses, or the leans that stand in for them."""
    both = ((m.excess, m.lean) for m in measured.values())
    return [excess if lean is None else lean for excess, lean in both if excess is not None]


def distances(measured: ByQuestion) -> dict[Question, float]:
    """The distances that are known: a blank answer leaves its question without one."""
    return {question: m.distance for question, m in measured.items() if m.distance is not None}


def split_for_themes(
    tree: TopicTree, measured: ByQuestion, count: int, seed: int, proof: Proof
) -> Measured:
    """Of the user's own questions on each topic, two in five nominate themes, and three confirm."""
    known = distances(measured)
    order = {question: seed_of("split", seed, place) for place, question in enumerate(measured)}
    answered = sorted(known, key=lambda q: ([tree.path(id) for id in q.topics], order[q]))
    evidence: dict[Topics, list[float]] = defaultdict(list)
    held_out = {}
    for place, question in enumerate(answered):
        if place % 5 in (0, 2):
            evidence[question.topics].append(known[question])
        else:
            held_out[question] = measured[question]
    within = {question: tree.sum_encoding(question.topics) for question in held_out}
    sizes = Counter(id for ids in within.values() for id in ids)
    testable = {id for id, n in sizes.items() if min(n, len(held_out) - n) >= _FEWEST_HELD_OUT}
    confirmation: dict[Nominee, ByQuestion] = {
        theme: {question: m for question, m in held_out.items() if theme in within[question]}
        for theme in nominate_themes(tree, evidence, count, testable)
    }
    return Measured(
        proof, measured, confirmation, held_out=held_out, shows_noise=proof is not Proof.NONE
    )


def topics_of(tree: TopicTree, topics: Topics) -> list[Topic]:
    return [Topic(id=id, name=tree.name(id)) for id in topics]


def control_for(
    tree: TopicTree,
    nominee: Nominee,
    baseline: Mapping[Question, float],
    held_out: Mapping[Question, float] | None,
) -> list[float]:
    """The distances against which a nominee is tested: for a theme, those outside it.

    A large theme lifts the baseline itself, which is a mixture of the two parts. So to be above
    the part outside is to be above the whole.
    """
    if isinstance(nominee, str):
        pool = (held_out or baseline).items()
        outside = [value for q, value in pool if nominee not in tree.sum_encoding(q.topics)]
        if held_out or len(outside) >= len(baseline) / 8:
            return outside
    return list(baseline.values())
