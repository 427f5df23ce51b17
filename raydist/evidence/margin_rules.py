"""Judging the rules that bound a change in a trait, or bound a distance."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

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
from raydist.results.comparison import ON_AVERAGE, SHARE
from raydist.stats.margins import Shift
from raydist.stats.permutation import Array, Indices
from raydist.traits.base import Trait
from raydist.traits.structured import CallsTool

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
        self._known = ~np.isnan(self._a + self._b)
        self._overall = overall = fresh.places.everywhere.rows
        first, second = (evidence.answered(model)[overall] for model in step)
        has_a, has_b = ~np.isnan(self._a[overall]), ~np.isnan(self._b[overall])
        unanswered = overall[first & ~second & (has_a | trait.of_pairs) & ~has_b]
        # An answer may have no value in a trait, as when it is no longer JSON and so has no field.
        # Equal models lose as many values as they gain.
        without = overall[second & has_a & ~has_b][(first & has_b & ~has_a).sum() :]
        self._lost = np.concatenate([unanswered, without])
        """The cases on which only the first model has a value."""
        self._values_lost = len(without) if len(without) > MOST_LACKING * has_a.sum() else 0

    def figures(self, cases: Indices | None = None) -> Figures | None:
        """Both models' means, overall or on some cases. None if no case has both."""
        cases = self._overall if cases is None else cases
        if not len(cases := cases[self._known[cases]]):
            return None
        means = float(self._a[cases].mean()), float(self._b[cases].mean())
        return Figures(*means, len(cases), self._trait.unit)

    def beyond(self, rule: Rule, alpha: float) -> Ruling | None:
        """The rule's failure, if the change is shown to be beyond its margin anywhere.

        Half of `alpha` is for the overall change, and the topics and segments share the rest.
        """
        places, sign = self._fresh.places, 1 if rule.option is Option.MAX_RISE else -1
        whole = self._shift(sign, rule.is_percent)
        topical = [p for p in places.topical if self._known[p.rows].sum() >= FEWEST_QUESTIONS]
        found = []
        for place in (places.everywhere, *topical):
            shift = whole.on(place.rows[self._known[place.rows]])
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
            unit=SHARE if worst.is_bounded else unbounded_unit,
            margin=margin,
            worst=None if reach is None else worst.sign * reach,
            is_relative=worst.is_relative,
            counted_against=len(worst.a) - figures.n,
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
        more = further(needed and math.ceil(needed * asked / figures.n), asked)
        return Ruling(rule, "inconclusive", Why.BOUND, figures, name, more_cases=more)

    def _shifts(self, rule: Rule) -> tuple[list[Shift], float]:
        """The overall change in each direction that the rule bounds, and its margin."""
        cases = self._overall[self._known[self._overall]]
        if rule.option is not Option.FAIL_ON:
            sign = 1 if rule.option is Option.MAX_RISE else -1
            return [self._shift(sign, rule.is_percent).on(cases)], rule.margin
        shifts = [self._shift(sign, is_percent=True).on(cases) for sign in (1, -1)]
        if not (shifts[0].a.any() or shifts[0].b.any()):  # An amount that no answer has any of.
            shifts = [replace(shift, is_bounded=True, is_relative=False) for shift in shifts]
        return shifts, USUAL_POINTS if shifts[0].is_bounded else USUAL_PERCENT

    def _shift(self, sign: int, is_percent: bool) -> Shift:
        return Shift(self._a, self._b, sign, self._is_share, is_percent and not self._is_share)

    def _with_the_lost(self, shift: Shift) -> Shift:
        """For a share, a case that only the first model answered counts against the second."""
        if not self._is_share:
            return shift
        a = np.append(shift.a, np.nan_to_num(self._a[self._lost]))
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
