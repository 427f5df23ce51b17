"""Testing nominated topics against the baseline, on questions that did not nominate them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.keys import seed_of
from raydist.questions.drawing import Nominee
from raydist.results import Distinguisher, Theme, Topic
from raydist.search.strategy import Evidence
from raydist.search.themes import nominate_themes
from raydist.stats.intervals import estimate, span_of
from raydist.stats.significance import ALPHA, PERMUTATIONS, holm, permutation_p
from raydist.topics import Topics, TopicTree

ByQuestion = Mapping[Question, Measurement]

_FEWEST_HELD_OUT = 3


@dataclass(frozen=True)
class Measured:
    """All that a comparison measured, by the part that it plays."""

    baseline: ByQuestion
    search: Evidence
    confirmation: Mapping[Nominee, ByQuestion]
    held_out: ByQuestion | None = None
    """Of the user's own questions, which are all in the baseline: those that nominated nothing."""

    @property
    def fresh(self) -> dict[Question, float]:
        """Every distance that no search has seen."""
        groups = (self.baseline, *self.confirmation.values())
        return {q: value for group in groups for q, value in distances(group).items()}

    def values(self, nominee: Nominee) -> list[float]:
        return list(distances(self.confirmation[nominee]).values())

    def findings(self, tree: TopicTree, seed: int) -> tuple[list[Theme], list[Distinguisher]]:
        fresh = {nominee: self.values(nominee) for nominee in self.confirmation}
        held_out = None if self.held_out is None else distances(self.held_out)
        return confirm(tree, fresh, distances(self.baseline), seed, held_out)


def distances(measured: ByQuestion) -> dict[Question, float]:
    """The distances that are known: a blank answer leaves its question without one."""
    return {question: m.distance for question, m in measured.items() if m.distance is not None}


def split_for_themes(tree: TopicTree, measured: ByQuestion, count: int, seed: int) -> Measured:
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
    return Measured(measured, evidence, confirmation, held_out)


def topics_of(tree: TopicTree, topics: Topics) -> list[Topic]:
    return [Topic(id=id, name=tree.name(id)) for id in topics]


def confirm(
    tree: TopicTree,
    fresh: Mapping[Nominee, Sequence[float]],
    baseline: Mapping[Question, float],
    seed: int,
    held_out: Mapping[Question, float] | None = None,
) -> tuple[list[Theme], list[Distinguisher]]:
    """Test each nominee, with Holm's correction over all. Those with no distance are left out."""
    measured = {nominee: values for nominee, values in fresh.items() if values}
    draws = max(PERMUTATIONS, round(20 * len(measured) / ALPHA))
    p_values = [
        permutation_p(
            values, _control(tree, nominee, baseline, held_out), seed_of(seed, nominee), draws
        )
        for nominee, values in measured.items()
    ]
    usual = fmean(baseline.values())
    themes, distinguishers = [], []
    for (nominee, values), p in zip(measured.items(), holm(p_values), strict=True):
        distance = estimate(values, span_of([*values, *baseline.values()]))
        confirmed = p <= ALPHA and distance.mean > usual
        finding: dict[str, Any] = {"distance": distance, "confirmed": confirmed, "p_value": p}
        if isinstance(nominee, str):
            themes.append(Theme(id=nominee, name=tree.name(nominee), **finding))
        else:
            distinguishers.append(Distinguisher(topics=topics_of(tree, nominee), **finding))
    for findings in (themes, distinguishers):
        findings.sort(key=lambda finding: (not finding.confirmed, -finding.distance.mean))
    return themes, distinguishers


def _control(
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
