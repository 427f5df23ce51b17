"""Judging the rules that bound a change in a trait, or bound a distance."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from raydist.cases import Pair
from raydist.evidence.doubts import MOST_LACKING
from raydist.evidence.fresh import FreshCases
from raydist.evidence.places import FEWEST_QUESTIONS
from raydist.evidence.rules import (
    USUAL_PERCENT,
    USUAL_POINTS,
    Figures,
    Option,
    Rule,
    Ruling,
    Why,
    further,
)
from raydist.evidence.split import in_random_pairs
from raydist.results.comparison import ON_AVERAGE, PER_CASE, SHARE
from raydist.stats.margins import Shift
from raydist.stats.permutation import Array, Indices, known
from raydist.traits.base import Trait
from raydist.traits.outcomes import Unanswered
from raydist.traits.structured import CallsTool

Flags = NDArray[np.bool]

_ONE_CHANGE = 1 / 20  # About the share of the error rate that one trait gets overall.


class TraitChange:
    """A trait's values on the fresh cases, from one model to another."""

    def __init__(self, fresh: FreshCases, trait: Trait, step: Pair, *, is_share: bool) -> None:
        self._fresh, self._trait, evidence = fresh, trait, fresh.evidence
        self._is_share = is_share
        evidence.add([trait])
        if trait.of_pairs:
            self._a, self._b = fresh.pairing[trait][:2]
        else:
            self._a, self._b = (evidence.means(trait.name, m)[: fresh.roles.fresh] for m in step)
        self._overall = fresh.places.everywhere.rows
        first, second = (evidence.answered(model)[self._overall] for model in step)
        if fresh.unpaired:
            unanswered, without = self._lost_in_a_split(step, second)
        else:
            has_text = evidence.answered(step[1], wholly=False)[self._overall]
            unanswered, without = self._lost_in_pairs(first, second, has_text)
        self._lost = np.concatenate([unanswered, without])
        """The first model's values on the cases where only it has one."""
        is_many = len(without) > MOST_LACKING * len(known(self._a[self._overall]))
        self._values_lost = len(without) if is_many else 0

    def _lost_in_pairs(self, first: Flags, second: Flags, has_text: Flags) -> tuple[Array, Array]:
        """A's values where B gave no whole answer, and where B's answer has no value.

        The second happens when an answer is no longer JSON, say, and so has no field. Equal models
        lose as many values in that way as they gain.
        """
        a, trait = self._a[self._overall], self._trait
        has_a, has_b = ~np.isnan(a), ~np.isnan(self._b[self._overall])
        # An episode that broke off might have shown a trait of its text in a later step.
        is_partial = has_text & (not (isinstance(trait, Unanswered) or trait.is_recorded))
        # In a replay, a blank step takes its counterpart's value with it.
        could_have = has_a | trait.of_pairs | trait.is_judged | self._fresh.evidence.is_replay
        unanswered = first & ~second & could_have & (~has_b | is_partial)
        if trait.is_judged:  # The one answer that there is would have won.
            a = np.where(unanswered, 1, a)
        return a[unanswered], a[second & has_a & ~has_b][(first & has_b & ~has_a).sum() :]

    def _lost_in_a_split(self, step: Pair, answered: Flags) -> tuple[Array, Array]:
        """As `_lost_in_pairs`, for as many of B's cases as lack a value beyond A's own rate."""
        evidence, a, b = self._fresh.evidence, self._a[self._overall], self._b[self._overall]
        own_a, own_b = (
            np.array([bool(evidence.answered_rows(case, m)) for case in self._overall])
            for m in step
        )
        lacking, rate = np.isnan(b) & own_b, np.isnan(a[own_a]).mean()
        lost = max(0, round(lacking.sum() - rate * own_b.sum()))
        blank = min(lost, int((lacking & ~answered).sum()))
        # The bound counts in pairs, of which there may be fewer than B has cases.
        weight = min(1, len(known(a)) / max(1, len(known(b))))
        usual = known(a).mean() if len(known(a)) else 0
        sizes = (math.ceil(weight * count) for count in (blank, lost - blank))
        unanswered, without = (np.full(size, usual) for size in sizes)
        return unanswered, without

    def _sides(self, cases: Indices) -> tuple[Array, Array]:
        """Each model's values on those of some cases that can be compared."""
        a, b = self._a[cases], self._b[cases]
        is_known = ~np.isnan(a + b)
        return (known(a), known(b)) if self._fresh.unpaired else (a[is_known], b[is_known])

    def figures(self, cases: Indices | None = None) -> Figures | None:
        """Both models' means, overall or on some cases. None unless both have a value there."""
        a, b = self._sides(self._overall if cases is None else cases)
        if not (len(a) and len(b)):
            return None
        count, unit = len(a) + len(b) * self._fresh.unpaired, self._fresh.evidence.unit(self._trait)
        return Figures(float(a.mean()), float(b.mean()), count, unit)

    def beyond(self, rule: Rule, alpha: float) -> Ruling | None:
        """The rule's failure, if the change is shown to be beyond its margin anywhere.

        Half of `alpha` is for the overall change, and the topics and segments share the rest.
        """
        places, (sign,) = self._fresh.places, rule.signs
        shifts = [
            (place, self._shift(place.rows, sign, rule.is_percent))
            for place in (places.everywhere, *places.topical)
        ]
        topical = [
            (place, shift) for place, shift in shifts[1:] if len(shift.a) >= FEWEST_QUESTIONS
        ]
        found = []
        for place, shift in (shifts[0], *topical):
            level = alpha / (2 * len(topical) if place.topics else 2 if topical else 1)
            if shift.exceeds(rule.margin) and (p := shift.p_beyond(rule.margin)) <= level:
                found.append((bool(place.topics), p, place))
        if not found:
            return None
        *_, place = min(found, key=lambda each: each[:2])
        figures = self.figures(place.rows)
        return Ruling(rule, "failed", Why.BEYOND, figures, self._trait.name, places.topic(place))

    def within(self, rule: Rule, level: float, alpha: float) -> Ruling:
        """The rule's pass, if the overall change is shown to be within its margin at `level`.

        `alpha` is the error rate at which a change would be confirmed, for the forecast.
        """
        name, figures = self._trait.name, self.figures()
        if self._values_lost:
            return Ruling(
                rule, "inconclusive", Why.VALUES_LOST, None, name, answers=self._values_lost
            )
        if not figures:
            return Ruling(rule, "inconclusive", Why.NO_VALUES, None, name)
        is_new = np.nansum(self._b) and not np.nansum(self._a)
        if rule.option is Option.FAIL_ON and isinstance(self._trait, CallsTool) and is_new:
            return Ruling(rule, "inconclusive", Why.NEW_TOOL, figures, name)
        shifts, margin = self._shifts(rule)
        if not margin or (shifts[0].is_relative and not figures.a):
            return Ruling(rule, "inconclusive", Why.NO_ROOM, figures, name)

        bounded = [*map(self._with_the_lost, shifts)]
        worst = max(bounded, key=lambda shift: shift.p_within(margin))
        reach = worst.at_worst(level)
        unbounded_unit = ON_AVERAGE if figures.unit == SHARE else figures.unit
        figures = figures._replace(
            unit=SHARE if worst.is_bounded and figures.unit != PER_CASE else unbounded_unit,
            margin=margin,
            worst=None if reach is None else worst.sign * reach,
            is_relative=worst.is_relative,
            counted_against=len(worst.a) - len(shifts[0].a),
        )
        if worst.p_within(margin) <= level:
            return Ruling(rule, "passed", Why.BOUND, figures, name)
        needs = [
            seen.cases_to_settle(margin, level, counted=counted, both_ways=len(shifts) > 1)
            for seen, counted in zip(shifts, bounded, strict=True)
        ]
        needed = None if None in needs else max(filter(None, needs))
        to_confirm = shifts[0].cases_to_confirm(alpha * _ONE_CHANGE)
        if to_confirm and rule.option is Option.FAIL_ON:
            needed = to_confirm
        elif to_confirm and needed and shifts[0].looks_beyond(margin):
            needed = max(needed, to_confirm)
        asked = len(self._overall)
        more = further(needed and math.ceil(needed * asked / len(shifts[0].a)), asked)
        return Ruling(rule, "inconclusive", Why.BOUND, figures, name, more_cases=more)

    def _shifts(self, rule: Rule) -> tuple[list[Shift], float]:
        """The overall change in each direction that the rule bounds, and its margin."""
        if rule.option is not Option.FAIL_ON:
            (sign,) = rule.signs
            return [self._shift(self._overall, sign, rule.is_percent)], rule.margin
        shifts = [self._shift(self._overall, sign, is_percent=True) for sign in rule.signs]
        if not (shifts[0].a.any() or shifts[0].b.any()):  # An amount that no answer has any of.
            shifts = [replace(shift, is_bounded=True, is_relative=False) for shift in shifts]
        return shifts, USUAL_POINTS if shifts[0].is_bounded else USUAL_PERCENT

    def _shift(self, cases: Indices, sign: int, is_percent: bool) -> Shift:
        a, b = in_random_pairs(*self._sides(cases)) if self._fresh.unpaired else self._sides(cases)
        return Shift(a, b, sign, self._is_share, is_percent and not self._is_share)

    def _with_the_lost(self, shift: Shift) -> Shift:
        """For a share, a case that only the first model answered counts against the second."""
        if not self._is_share:
            return shift
        a = np.append(shift.a, np.nan_to_num(self._lost))
        return replace(shift, a=a, b=np.append(shift.b, [shift.sign > 0] * len(self._lost)))


def distance_within(
    rule: Rule, groups: Sequence[tuple[str, Array]], level: float, *, is_bounded: bool
) -> Ruling:
    """The pass of `--fail-above`, if each named group's mean distance is shown to be below it."""
    if unmeasured := [name for name, distances in groups if not len(distances)]:
        return Ruling(rule, "inconclusive", Why.NO_VALUES, subject=unmeasured[0])
    shifts = [(name, Shift(np.zeros(len(own)), own, 1, is_bounded)) for name, own in groups]
    name, worst = max(shifts, key=lambda each: each[1].p_within(rule.margin))
    figures = Figures(0, worst.change, len(worst.b), "", worst.at_worst(level))
    if worst.p_within(rule.margin) <= level:
        return Ruling(rule, "passed", Why.BOUND, figures, name)
    if not rule.margin:
        return Ruling(rule, "inconclusive", Why.NO_ROOM, figures, name)
    more = further(worst.cases_to_settle(rule.margin, level), figures.n)
    return Ruling(rule, "inconclusive", Why.BOUND, figures, name, more_cases=more)
