"""Asking each nominee's fresh questions a few at a time, and no more once it looks hopeless.

Dropping one adds no false finding: the others face the test that they would have faced anyway,
corrected for all that started. Swapping a case's two answers does not change which are dropped, so
the tests that swap them stay exact.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from raydist.dialogue import Question
from raydist.evidence.pairing import Pairing
from raydist.evidence.themes import control_for
from raydist.lab.lab import Lab
from raydist.lab.workers import ByQuestion
from raydist.questions.drawing import Nominee
from raydist.stats.permutation import known
from raydist.studies.compare.explainer import explainer_jobs
from raydist.studies.compare.search import Nominees
from raydist.traits.base import Trait, Values

_FEWEST_TO_JUDGE = 6
_HEAD_START = 1.0  # In z.
_SURE = 2.5  # The z at which a nominee gets all of its other questions at once.
_LUCKIEST_TRAIT = 1.5  # The z that one of several traits often reaches by chance.
_UNKNOWN_THEME = 0.5


class Confirmation(NamedTuple):
    """The nominees' fresh questions, as far as they were asked."""

    found: Mapping[Nominee, ByQuestion]
    dropped: Mapping[Nominee, int]
    """The nominees that were given up early, with the number of questions that each had coming."""
    first: int
    """How many of each nominee's questions were asked whatever their answers."""


@dataclass(frozen=True)
class _Look:
    """A point at which the nominees that look hopeless are dropped."""

    share: float
    """The share of `--confirm` after which it comes."""
    bar: float
    """The z that a nominee must be above to go on."""
    passing: float
    """About the share of all nominees that do, for the forecast."""


_LOOKS = (_Look(0.2, 0.1, 0.6), _Look(0.5, 1.2, 0.15))


def _looks(most: int) -> dict[int, _Look]:
    """The looks, by the questions after which they come. A small `--confirm` has fewer, or none."""
    counts = {max(_FEWEST_TO_JUDGE, round(most * look.share)): look for look in reversed(_LOOKS)}
    return {count: counts[count] for count in sorted(counts) if count <= most * 0.6}


def likely_questions(most: int) -> float:
    """What a nominee takes on average, if it may take `most`."""
    looks = _looks(most)
    steps = zip([0, *looks], [*looks, most], [1, *(x.passing for x in looks.values())], strict=True)
    return sum((end - start) * share for start, end, share in steps)


def confirm(lab: Lab, nominees: Nominees, baseline: ByQuestion) -> Confirmation:
    """Measure the nominees. The first is the search's favourite, and has a head start."""
    plan, most = lab.plan, max(map(len, nominees.values()), default=0)
    (pair,) = pairs = plan.comparable_pairs()
    looks, usual = _looks(most), Pairing(lab.evidence([*baseline], {pair: baseline}))

    def z_of(nominee: Nominee, own: ByQuestion) -> float:
        pairing = Pairing(lab.evidence([*own], {pair: own}))
        return _z_above_baseline(nominee, pairing, usual, plan.traits.values(), plan.search.seek)

    found: dict[Nominee, ByQuestion] = {nominee: {} for nominee in nominees}
    hopes = dict.fromkeys(nominees, 0.0)
    """The z of each nominee that is still in."""
    ends, favourite = [*looks, most], [*nominees][:1]
    for end in ends:
        rest = {n: nominees[n][len(found[n]) :] for n in hopes}
        due = {n: rest[n][: None if hopes[n] > _SURE else end - len(found[n])] for n in rest}
        testable = len(baseline) + sum(map(len, nominees.values()))
        lab.expect([plan.job(_once(rest), pairs), *explainer_jobs(plan, testable)])
        lab.stage("Confirmation")
        measured = lab.measure([plan.job(_once(due), pairs)])[pair]
        for nominee, questions in due.items():
            found[nominee] = {**found[nominee], **{q: measured[q] for q in questions}}
        hopes = {n: z_of(n, found[n]) for n in hopes if len(found[n]) < len(nominees[n])}
        bars = {n: looks[end].bar - _HEAD_START * (n in favourite) for n in hopes}
        hopes = {n: z for n, z in hopes.items() if z > bars[n]}
        if not hopes:
            break
    dropped = {n: len(own) for n, own in nominees.items() if len(found[n]) < len(own)}
    return Confirmation(found, dropped, ends[0])


def _once(questions: Nominees) -> list[Question]:
    """All of the nominees' questions, each once: themes that overlap may share the user's."""
    return list(dict.fromkeys(question for own in questions.values() for question in own))


def _z_above_baseline(
    nominee: Nominee, own: Pairing, baseline: Pairing, traits: Iterable[Trait], sought: str | None
) -> float:
    """The z by which a nominee's `own` cases stand above the baseline, in distance or in a trait.

    A trait's z is that of the size of its gaps, less the luck of being the best of several. For the
    trait that is `sought`, it is the z that its gaps would have if all went one way.
    """

    def by_trait(trait: Trait) -> float:
        if trait.name == sought:
            return float(np.sqrt(np.count_nonzero(own[trait].gaps)))
        sizes = (abs(side[trait].gaps[side[trait].known]) for side in (own, baseline))
        return (_rise(*sizes) or 0) - _LUCKIEST_TRAIT

    usual = baseline.evidence
    control = control_for(usual, nominee, usual.distances(), len(baseline), None)
    if (by_distance := _rise(known(own.evidence.distances()), control)) is None:
        # A theme was nominated for something that the search saw, which may only be rare.
        by_distance = _UNKNOWN_THEME if isinstance(nominee, str) else 0
    return max([by_distance, *(by_trait(trait) for trait in traits if not trait.of_pairs)])


def _rise(own: Values, rest: Values) -> float | None:
    """The z of `own` above `rest`. Its standard error is the smaller of two, to favour `own`."""
    if min(len(own), len(rest)) < 2 or not (spread := np.concatenate([own, rest]).var()) > 1e-18:
        return None
    pooled = spread * (1 / len(own) + 1 / len(rest))
    welch = own.var(ddof=1) / len(own) + rest.var(ddof=1) / len(rest)
    # A few answers that happen to be alike say little of their spread.
    return float((own.mean() - rest.mean()) / np.sqrt(np.clip(welch, pooled / 1.5, pooled)))
