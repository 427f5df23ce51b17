"""A gate in words: its headline, and the reason for each rule's outcome."""

import math
from collections.abc import Collection
from typing import NamedTuple

from raydist.errors import gist
from raydist.evidence.doubts import Doubt, Flaw
from raydist.evidence.gate import Decision
from raydist.evidence.rules import (
    Figures,
    Option,
    Ruling,
    Why,
    outcome_of,
)
from raydist.report.verdict import REPLAY, rounded_up, value
from raydist.results.common import BLANKS, Floor, Gate, Result, RuleResult
from raydist.results.comparison import ON_AVERAGE, SHARE
from raydist.traits import UNANSWERED

_BLANKS_RULE = f"no rise in {UNANSWERED}"
_UNSETTLED = {"outcome": "inconclusive"}
_UNFINISHED = (
    "The last run in this folder did not finish. What follows is from an earlier one, and says "
    "nothing of it."
)


class GateText(NamedTuple):
    """A gate as every form of a report leads with it."""

    outcome: str
    headline: str
    lines: list[tuple[str, str, str]]
    """Each rule's outcome, the rule, and its reason."""
    doubts: list[str]

    def __str__(self) -> str:
        unmet = (f"{rule}: {said}" for outcome, rule, said in self.lines if outcome == self.outcome)
        return "\n".join([self.headline, *unmet, *self.doubts])


def gate_of(decision: Decision, limit: float | None, floor: Floor | None, tokens: int) -> Gate:
    """The decision as a result holds it. `tokens` is the limit on an answer."""
    rules = [
        RuleResult(
            rule=str(ruling.rule or _BLANKS_RULE),
            outcome=ruling.outcome,
            reason=_reason(ruling, floor),
            more_cases=ruling.more_cases,
        )
        for ruling in decision.rulings
    ]
    outcome = outcome_of([rule.outcome for rule in rules])
    gate = Gate(outcome=outcome, crossed=outcome != "passed", rules=rules, limit=limit)
    for doubt in decision.doubts:
        gate = doubted(gate, _on_the_doubt(doubt, tokens))
    return gate


def doubted(gate: Gate, doubt: str) -> Gate:
    """The gate, at best inconclusive. No rule passes on such data, and no more cases would help."""
    rules = [
        rule
        if rule.outcome == "failed"
        else RuleResult(rule=rule.rule, outcome="inconclusive", reason=f"{rule.reason} {doubt}")
        for rule in gate.rules
    ]
    outcome = "failed" if gate.outcome == "failed" else "inconclusive"
    doubts = [*gate.doubts, doubt]
    return Gate(outcome=outcome, crossed=True, rules=rules, doubts=doubts, limit=gate.limit)


def confounded(gate: Gate) -> Gate:
    """The gate of a split whose prompts differ. Only a deed that is never allowed still fails."""
    rules = [
        rule if rule.rule.startswith(Option.NEVER) else rule.model_copy(update=_UNSETTLED)
        for rule in gate.rules
    ]
    outcome = outcome_of([rule.outcome for rule in rules])
    doubt = f"The two sides got different prompts, so any change may be the traffic's. {REPLAY}"
    return doubted(gate.model_copy(update={"rules": rules, "outcome": outcome}), doubt)


def on_stale(labels: Collection[str], day: str) -> str:
    return (
        f"The answers of {' and '.join(labels)} were reused from a run that finished on {day}, and "
        "it may have changed since. Add --fresh to ask again."
    )


def on_repaired(label: str) -> str:
    return (
        f"{label} was edited after it raised, and some of its answers are from before that. Give "
        "fresh=True to ask again."
    )


def outdated(result: Result) -> Result:
    """A stored result, in a folder where a later run did not finish."""
    if not (gate := getattr(result, "gate", None)):
        return result.model_copy(update={"summary": f"{_UNFINISHED} {result.summary}"})
    unsettled = Gate(outcome="inconclusive", crossed=True, doubts=[_UNFINISHED], limit=gate.limit)
    notes = [f"Warning: {_UNFINISHED}", *result.notes]
    return result.model_copy(update={"gate": unsettled, "notes": notes})


def gate_text(result: Result) -> GateText | None:
    """None if the study had no gate."""
    gate: Gate | None = getattr(result, "gate", None)
    if not gate:
        return None
    if not gate.outcome:
        rerun = "No rule failed, but none was shown to hold. Run the command again to judge them."
        headline = "Failed: a rule was broken." if gate.crossed else f"Not judged. {rerun}"
        return GateText("failed" if gate.crossed else "inconclusive", headline, [], [])
    lines: list[tuple[str, str, str]] = []
    for rule in gate.rules:
        reason = rule.reason.removesuffix("".join(f" {doubt}" for doubt in gate.doubts))
        cases = "case" if rule.more_cases == 1 else "cases"
        more = (
            f" About {rule.more_cases:,} more {cases} would settle it." if rule.more_cases else ""
        )
        if more and getattr(result, "searched", False):
            more += " Only the random ones count towards a pass, so raise --baseline."
        lines.append((rule.outcome, rule.rule, reason + more))
    return GateText(gate.outcome, _headline(gate), lines, gate.doubts)


def _headline(gate: Gate) -> str:
    total, count = len(gate.rules), sum(rule.outcome == gate.outcome for rule in gate.rules)
    if gate.outcome == "failed" and all(
        rule.rule == _BLANKS_RULE for rule in gate.rules if rule.outcome == "failed"
    ):
        return "Failed: more answers are blank."
    some = "the rule" if total == 1 else f"{count} of {total} rules"
    verb = "is" if count == 1 else "are"
    if gate.outcome == "failed":
        return f"Failed: {some} {verb} broken."
    if gate.outcome == "passed":
        return f"Passed: {some if total == 1 else 'every rule'} holds."
    if gate.doubts == [_UNFINISHED]:
        return "Inconclusive: the last run has no result."
    if gate.doubts:
        return "Inconclusive: these answers can't show that the rules hold."
    return f"Inconclusive: {some} {verb} not settled."


def _reason(ruling: Ruling, floor: Floor | None) -> str:
    rule, figures, subject = ruling.rule, ruling.figures, ruling.subject
    if ruling.why is Why.FLOOR and floor:
        what = (
            "the overall distance" if floor.of == "the baseline" else f"the distance on {floor.of}"
        )
        what = floor.of if floor.of.startswith(BLANKS) else what
        return f"{what[0].upper()}{what[1:]} is at least {floor.value:z.3f}."
    if rule and rule.option is Option.FAIL_ABOVE:
        return _on_the_distance(ruling)
    # The rule may name a field, or any difference, and the figures be of one trait under that.
    seen = f"{subject}: " if subject and not (rule and subject == rule.trait) else ""
    seen += _both(figures) if figures else ""
    seen += f" on {ruling.topic.title}" if ruling.topic else ""
    match ruling.why:
        case Why.CONFIRMED:
            return f"{seen}, a confirmed change." if figures else "The models differ."
        case Why.BEYOND:
            return f"{seen}, which is shown to be beyond the margin."
        case Why.POWER if figures:
            return _on_power(figures)
        case Why.COUNT if figures:
            return _on_never(ruling, figures)
        case Why.UNREAD:
            return f"Answers that are too long to be read whole: {ruling.answers:,}."
        case Why.UNFINISHED:
            return "It can pass only once all of the questions are asked."
        case Why.NO_VALUES:
            return f"No case has a value for {subject} from both models."
        case Why.VALUES_LOST:
            return (
                f"The second model has no value for {subject} in {ruling.answers:,} of its answers."
            )
        case Why.NO_CALLS:
            return "The second model's answers record no tool calls, so none could have been seen."
        case Why.UNREAD_TOOL:
            return (
                f"The second model's traces show that “{gist(subject, 80)}” ran, but not that the "
                "model called it. Record the tool calls in its outputs."
            )
        case Why.NO_STEPS:
            return (
                "The second model did not choose its own number of steps here. Compare whole runs "
                "of both."
            )
        case Why.NO_SUCH_PART:
            return "No answer of either model has it. Check its name."
        case Why.NO_MARKS:
            return "No answer of either model is marked right. Check the golds."
        case Why.OTHER_LANGUAGE:
            return (
                f"In {ruling.answers:,} cases the language is one in which raydist can't tell a "
                "refusal. Describe one with --trait NAME=REGEX, and give that a rule."
            )
        case Why.NEAR_MISSES:
            return (
                f"The models differ in sentences such as “{gist(subject, 120)}”, which are a "
                "little too far from yours to count. Name that one, or word yours more like it."
            )
        case Why.UNJUDGED:
            return (
                f"The judge gave no verdict on {ruling.answers:,} pairs, which could hide a change "
                "beyond the margin. Raise its max_tokens=, or name another --judge."
            )
        case Why.NEW_TOOL:
            return f"{seen}. Only the second model calls it. To allow some calls, use --max-rise."
        case Why.NO_ROOM:
            fix = "Give --max-rise a margin above 0, in the trait's own unit, or use --never."
            return f"{seen}. The margin comes to 0, which no number of cases can show. {fix}"
    assert figures
    said = seen + _on_the_bound(figures)
    if ruling.outcome == "passed" or ruling.more_cases:
        return said
    fix = "Those must be answered first" if figures.counted_against else "It is too near the margin"
    return f"{said} {fix}: more cases would hardly settle it."


def _both(figures: Figures) -> str:
    a, b = (_share(x) if figures.unit == SHARE else value(figures.unit, x) for x in figures[:2])
    unit = "" if figures.unit == SHARE else f" {figures.unit}"
    return f"{a} → {b}{unit} in {figures.n:,} cases"


def _share(share: float) -> str:
    return f"{share:.1%}" if 0.0095 <= share < 0.1 else value(SHARE, share)


def _on_the_bound(figures: Figures) -> str:
    def size(change: float, digits: str) -> str:
        if figures.is_relative or figures.unit == SHARE:
            return f"{100 * change:{digits}}{'%' if figures.is_relative else ' points'}"
        return f"{value(figures.unit, change)} {figures.unit.replace(ON_AVERAGE, '')}".strip()

    if (worst := figures.worst) is None:
        said = ", which are too few to bound the change"
    else:
        said = f", and at worst {'−' if worst < 0 else '+'}{size(abs(worst), '.1f')}"
    said += f" (the margin is {size(figures.margin or 0, 'g')}).".replace(" 1 points", " 1 point")
    if figures.counted_against:
        said += (
            f" That counts {figures.counted_against:,} that the second model lacks as the worst."
        )
    return said


def _on_power(figures: Figures) -> str:
    said = f"No difference was found in {figures.n:,} cases"
    if figures.worst is None:
        return f"{said}, which are too few to show one."
    return f"{said}, which would show a new habit in {rounded_up(figures.worst)} of the answers."


def _on_the_distance(ruling: Ruling) -> str:
    if not (figures := ruling.figures):
        return f"The distance between {ruling.subject or 'the models'} was not measured."
    whose = f" between {ruling.subject}" if ruling.subject else ""
    said = f"The distance{whose} is {figures.b:z.3f} in {figures.n:,} cases"
    if ruling.why is Why.NO_ROOM:
        return f"{said}, and no number of cases can show it to be below 0. Use --fail-on any."
    if figures.worst is None:
        return f"{said}, which are too few to bound it."
    return f"{said}, and at worst {math.ceil(figures.worst * 1000) / 1000:z.3f}."


def _on_never(ruling: Ruling, figures: Figures) -> str:
    said = (
        f"{ruling.answers:,} of {figures.n:,} answers {'has' if ruling.answers == 1 else 'have'} it"
    )
    if ruling.answers:
        case = f" (case {gist(ruling.case, 60)})" if ruling.case else ""
        return f"{said}, such as the answer to “{gist(ruling.subject, 80)}”{case}."
    rare = (
        f" It could still be in {rounded_up(figures.worst)} of such cases." if figures.worst else ""
    )
    return f"{said}.{rare}"


def _on_the_doubt(doubt: Doubt, tokens: int) -> str:
    model, other, some = doubt.model, doubt.other, f"{doubt.flawed:,} of the {doubt.total:,}"
    if doubt.flaw is Flaw.LACKING:
        return (
            f"{model} has no answer to {some} cases that {other} answered, which is over a tenth. "
            "Get those answers. If a file has them, check its ids."
        )
    if doubt.flaw is Flaw.LACKING_A_PLACE:
        return f"{model} answered none of the {doubt.total:,} cases on {other}. Get those answers."
    if doubt.flaw is Flaw.FAILED_CALLS:
        return (
            f"The calls of {model} failed on {some} cases, which is over a tenth. Ask those again."
        )
    if doubt.flaw is Flaw.NO_TOOLS:
        return (
            f"{model} could not take the tools, so {some} answers were made without them. "
            "Name a model that takes tools, or leave them out of the questions."
        )
    if doubt.flaw is Flaw.NO_VERDICTS:
        return (
            f"{model} gave no verdict on {some} pairs that it was given, which is over a tenth. "
            "Raise its max_tokens=, or name another --judge."
        )
    if doubt.flaw is Flaw.JUDGED_BY_PLACE:
        return (
            f"{model} was of no use: for {some} pairs it picked the same place in both orders, "
            "whichever answer stood there. Name a stronger --judge."
        )
    if doubt.flaw is Flaw.CUT_OFF:
        return (
            f"A default limit of {tokens:,} tokens cut off {some} answers of {model}. Raise "
            f"--max-tokens, or give --max-tokens {tokens} if that is meant."
        )
    return (
        f"It would not pass from {model} to {other}, and nothing says which is the newer. Name the "
        "two models in the command, the earlier one first."
    )
