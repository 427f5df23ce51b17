"""The gate: each rule fails on evidence, passes on evidence, or else is inconclusive."""

from collections.abc import Mapping, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from raydist.cases import Pair
from raydist.evidence.changes import Claim, cases_to_detect, smallest_change
from raydist.evidence.distinctions import Standout
from raydist.evidence.doubts import Doubt, Flaw, doubts_about, doubts_about_judge, lacking_places
from raydist.evidence.findings import Findings
from raydist.evidence.margin_rules import TraitChange, distance_within
from raydist.evidence.rules import (
    NEW_HABIT,
    WRONG_PASS,
    Figures,
    Option,
    Rule,
    Ruling,
    Terms,
    Why,
    further,
    outcome_of,
)
from raydist.evidence.table import Evidence
from raydist.evidence.visibility import Sight
from raydist.results.common import Floor, Outcome
from raydist.results.comparison import ANY, SHARE, covers
from raydist.stats.margins import Shift
from raydist.stats.permutation import known
from raydist.traits import PREFERRED, UNANSWERED
from raydist.traits.base import Trait
from raydist.traits.outcomes import Unanswered
from raydist.traits.structured import parts_that_differ

_VALUES_OF_A_FIELD = 10


class Decision(NamedTuple):
    """What a gate made of the evidence."""

    rulings: Sequence[Ruling]
    doubts: Sequence[Doubt]

    @property
    def outcome(self) -> Outcome:
        found = outcome_of([ruling.outcome for ruling in self.rulings])
        return "inconclusive" if self.doubts and found == "passed" else found


def comparison_gate(
    terms: Terms, found: Findings, floor: Floor | None, live: Sequence[str], *, is_last: bool = True
) -> Decision:
    """The decision on two models. Unless this look `is_last`, more cases could still be asked."""
    evidence, level = found.fresh.evidence, WRONG_PASS * found.rate.look

    def on_the_judge(level: float | None) -> list[Doubt]:
        is_needed = any(rule.trait == PREFERRED for rule in terms.rules)
        return doubts_about_judge(found.judging, level) if found.judging and is_needed else []

    def decide(step: Pair) -> Decision:
        rulings = _Judge(terms, found, floor, step, step[1] in live, is_last).rulings()
        if found.fresh.unpaired:
            return Decision(rulings, doubts_about(evidence, [step], terms, unpaired=True))
        doubts = doubts_about(evidence, [step], terms) or lacking_places(found.fresh, step)
        doubts += on_the_judge(None)
        if not is_last and Decision(rulings, doubts).outcome == "passed":
            doubts = doubts_about(evidence, [step], terms, level) + on_the_judge(level)
        return Decision(rulings, doubts)

    a, b = evidence.models
    decision = decide((a, b))
    if terms.ordered or decision.outcome != "passed" or decide((b, a)).outcome == "passed":
        return decision
    return decision._replace(doubts=[Doubt(Flaw.UNORDERED, b, a)])


def ranking_gate(
    terms: Terms,
    baseline: Evidence,
    cells: Mapping[Pair, Mapping[int, float]],
    floor: Floor | None,
    standouts: Sequence[Standout],
) -> Decision:
    """The decision on many models, whose one rule is `--fail-above`. `cells` are the distances."""
    (rule,) = terms.rules
    if floor and floor.value > rule.margin:
        rulings = [Ruling(rule, "failed", Why.FLOOR)]
    else:
        groups = [
            (f"{a} and {b}", np.array([*(cells.get((a, b)) or cells.get((b, a), {})).values()]))
            for a, b in combinations(baseline.models, 2)
        ]
        rulings = [distance_within(rule, groups, WRONG_PASS, is_bounded=terms.bounded_distance)]
    for each in standouts:
        if each.trait.name == UNANSWERED and each.value > each.rest:
            figures = Figures(each.rest, each.value, each.n, SHARE)
            rulings.append(Ruling(None, "failed", Why.CONFIRMED, figures, each.model))
    steps = [*permutations(baseline.models, 2)]
    return Decision(rulings, doubts_about(baseline, steps, terms))


class _Judge:
    """Rules on a comparison, with its models taken in one order."""

    def __init__(
        self,
        terms: Terms,
        found: Findings,
        floor: Floor | None,
        step: Pair,
        is_live: bool,
        is_last: bool,
    ) -> None:
        """`is_live` is of the second model."""
        self._terms, self._found, self._floor, self._step = terms, found, floor, step
        self._fresh, self._is_last = found.fresh, is_last
        self._sight = Sight(
            found.fresh.evidence,
            step,
            is_live,
            step[1] in terms.record_calls,
            terms.unread_tools.get(step[1], ()),
        )
        self._traits = {trait.name: trait for trait in found.traits}
        self._level = WRONG_PASS * found.rate.look
        self._differ = found.verdict != "no_difference_found"

    def rulings(self) -> list[Ruling]:
        """One for each rule; and one more if blank answers rise, unless a rule is about that."""
        rulings = [self._if_visible(self._ruling(rule)) for rule in self._terms.rules]
        for rule in self._terms.rules:
            is_about_blanks = isinstance(self._traits.get(rule.trait), Unanswered)
            if is_about_blanks and rule.option in (Option.MAX_RISE, Option.FAIL_ON):
                return rulings
        rise = 1 if self._step[0] == self._fresh.evidence.models[0] else -1
        claims = (claim for claim in self._found.claims if isinstance(claim.trait, Unanswered))
        rises = [claim for claim in claims if claim.sign == rise]
        return rulings + [self._confirmed(None, claim) for claim in rises[:1]]

    def _if_visible(self, ruling: Ruling) -> Ruling:
        """The ruling, unless it passes a trait that could not have been seen."""
        rule = ruling.rule
        if ruling.outcome != "passed" or not (rule and (trait := self._traits.get(rule.trait))):
            return ruling
        return self._sight.blind_spot(rule, trait) or self._if_judged(rule, trait, ruling)

    def _if_judged(self, rule: Rule, trait: Trait, ruling: Ruling) -> Ruling:
        """The pass, unless the pairs on which a judge gave no verdict could undo it."""
        judging, seen = self._found.judging, ruling.figures
        if not (trait.is_judged and judging and seen and judging.no_verdict):
            return ruling
        pairs = seen.n if self._fresh.evidence.is_replay else judging.compared + judging.identical
        change = max(sign * (seen.b - seen.a) for sign in rule.signs)
        if change + judging.no_verdict / pairs <= rule.points:
            return ruling
        return Ruling(rule, "inconclusive", Why.UNJUDGED, answers=judging.no_verdict)

    def _ruling(self, rule: Rule) -> Ruling:
        match rule.option:
            case Option.FAIL_ABOVE:
                return self._distance(rule)
            case Option.NEVER:
                return self._never(rule, self._traits[rule.trait])
            case Option.FAIL_ON:
                return self._any(rule) if rule.trait == ANY else self._no_change(rule)
        return self._margin(rule, self._traits[rule.trait])

    def _change(self, rule: Rule | None, trait: Trait) -> TraitChange:
        is_share = rule.is_in_points(trait) if rule else trait.is_share
        return TraitChange(self._fresh, trait, self._step, is_share=is_share)

    def _margin(self, rule: Rule, trait: Trait) -> Ruling:
        """It fails only where the models are shown to differ, so the run keeps one error rate."""
        change = self._change(rule, trait)
        directed = (Option.MAX_RISE, Option.MAX_DROP)
        alpha = self._found.rate.spent / sum(each.option in directed for each in self._terms.rules)
        failure = change.beyond(rule, alpha) if self._differ else None
        return failure or change.within(rule, self._level, self._found.rate.spent)

    def _no_change(self, rule: Rule) -> Ruling:
        """`--fail-on TRAIT`. A field or a column stands for its values, and each must stay put."""
        for claim in self._found.listed:
            if covers(rule.trait, claim.trait.name):
                return self._confirmed(rule, claim)
        if not rule.trait.startswith("field:"):
            traits = [trait for name, trait in self._traits.items() if covers(rule.trait, name)]
        else:
            traits, parts = (
                [self._traits[rule.trait]],
                parts_that_differ(self._fresh.pairing.rivals, 1, None),
            )
            traits += [t for t in parts if covers(rule.trait, t.name)][:_VALUES_OF_A_FIELD]
        changes = (self._change(rule, trait) for trait in traits)
        rulings = [change.within(rule, self._level, self._found.rate.spent) for change in changes]
        return next((each for each in rulings if each.outcome != "passed"), rulings[0])

    def _any(self, rule: Rule) -> Ruling:
        found, fresh = self._found, self._fresh
        if claims := found.listed or found.slight:
            return self._confirmed(rule, claims[0])
        if self._differ:
            return Ruling(rule, "failed", Why.CONFIRMED)
        if not self._is_last:
            return Ruling(rule, "inconclusive", Why.UNFINISHED)
        share = smallest_change(fresh, found.fixed, found.rate.share).share
        asked = fresh.places.everywhere.rows
        figures = Figures(0, 0, int(fresh.length.known[asked].sum()), SHARE, share)
        if share and share <= NEW_HABIT:
            return Ruling(rule, "passed", Why.POWER, figures)
        needed = cases_to_detect(fresh, found.fixed, found.rate.share, NEW_HABIT)
        more = further(needed * len(asked) // max(1, figures.n), len(asked))
        return Ruling(rule, "inconclusive", Why.POWER, figures, more_cases=more)

    def _confirmed(self, rule: Rule | None, claim: Claim) -> Ruling:
        figures = self._change(rule, claim.trait).figures(claim.place.rows)
        topic = self._fresh.places.topic(claim.place)
        return Ruling(rule, "failed", Why.CONFIRMED, figures, claim.trait.name, topic)

    def _distance(self, rule: Rule) -> Ruling:
        if self._floor and self._floor.value > rule.margin:
            return Ruling(rule, "failed", Why.FLOOR)
        distances = known(self._fresh.evidence.distances()[: self._fresh.roles.baseline])
        is_bounded = self._terms.bounded_distance
        return distance_within(rule, [("", distances)], self._level, is_bounded=is_bounded)

    def _never(self, rule: Rule, trait: Trait) -> Ruling:
        """It reads every episode of the second model: the search's, and any second samples too."""
        evidence, model = self._fresh.evidence, self._step[1]
        by_case = [evidence.rows(case, model, extra=True) for case in range(len(evidence.cases))]
        rows = np.array([row for own in by_case for row in own], dtype=int)
        is_partial = evidence.is_replay and not trait.of_pairs  # The table leaves out some steps.
        values = (evidence.reader.values(trait) if is_partial else evidence.values(trait.name))[
            rows
        ]
        figures = Figures(0, 0, len(known(values)), SHARE)
        if (values > 0).any():
            question = evidence.replies[rows[np.argmax(values > 0)]].question
            first, count = question.text or question.id, int((values > 0).sum())
            case = question.id if evidence.reader.has_steps else ""
            return Ruling(rule, "failed", Why.COUNT, figures, first, answers=count, case=case)
        if not self._is_last:
            return Ruling(rule, "inconclusive", Why.UNFINISHED)
        self._sight.check_forbidden(rule, trait, figures.n)
        answers = (step for row in rows for step in evidence.reader.steps_of(row))
        if unread := sum(answer.length > len(answer.text) for answer in answers):
            return Ruling(rule, "inconclusive", Why.UNREAD, answers=unread)
        none = np.zeros(len(known(evidence.means(trait.name, model)[: self._fresh.roles.baseline])))
        rarest = Shift(none, none, 1, True).at_worst(self._level) if len(none) else None
        return Ruling(rule, "passed", Why.COUNT, figures._replace(worst=rarest))
