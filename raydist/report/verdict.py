"""A comparison's verdict in words, and the notes that qualify it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from raydist.evidence.findings import Findings
from raydist.evidence.roles import Proof, Roles
from raydist.report.judging import judge_notes, on_the_judge
from raydist.report.tools_and_fields import disagreements
from raydist.report.wording import on_conflicts, on_turns
from raydist.results.comparison import OF_WORDS, SHARE, Change, Comparison, Detectable
from raydist.traits import CONTRADICTS, LENGTH
from raydist.traits.base import Trait

REPLAY = (
    "Replay one side's prompts instead: `raydist compare saved:FILE MODEL` asks the other side's "
    "model the same ones."
)
_ELSEWHERE = 3
_UNTESTED = "It takes a second answer to tell that from chance."
_ON_REPLAY = (
    "Each logged step was asked again, after the log's own history. A case's figure is the sum "
    "over its steps, and its distance their mean."
)
_HELD_OUT = (
    "A change that was suggested by reading some answers, such as a phrase, is counted only on "
    "the other questions."
)


def value(unit: str, number: float) -> str:
    """A trait's mean without its unit. A share is rounded to 0% or 100% only if it is just that."""
    if unit == "characters" or abs(number) >= 100:
        return f"{number:,.0f}"
    if unit not in (SHARE, OF_WORDS):
        return f"{number:.2f}" if abs(number) >= 0.1 else f"{number:.2g}"
    if 0 < number < 0.0095 or 0.9905 < number < 1:
        return f"{min(max(number, 0.001), 0.999):.1%}"
    return f"{number:.0%}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def with_sentences(
    result: Comparison,
    found: Findings,
    first_notes: Sequence[str],
    *,
    explained: bool,
) -> Comparison:
    """The result with its summary, and with the notes on its figures between the others."""
    fresh, traits = found.fresh, found.traits
    roles, conflicts, notes = fresh.roles, result.conflicts, [*first_notes]
    if result.judging:
        notes += judge_notes(result.judging)
    if result.turns:
        notes.append(on_turns(result.turns))
    if conflicts:
        notes.append(on_conflicts(conflicts))
    counted, disagreement = disagreements(fresh)
    notes += counted
    if result.pool:
        notes.append(
            f"Of the {result.pool:,} questions, {roles.baseline:,} were picked at random, "
            f"{len(roles.search_scores):,} by the search, and {roles.fresh - roles.baseline:,} to "
            "confirm what it found."
        )
    if result.stopped_early:
        notes.append(f"The gate's outcome was settled after {roles.baseline:,} of the questions.")
    if explained:
        marked = {t: bool(fresh.tested(t).known.any()) for t in traits if t.in_words}
        notes.append(_on_the_explainer(result, marked))
    if {t.name for t in traits if t.nominated} & {change.trait for change in result.changes}:
        notes.append(_HELD_OUT)
    notes += _on_the_tests(result, roles) + result.notes
    if conflicts and conflicts.count and not conflicts.tested:
        disagreement = f"Their answers seem to conflict on {conflicts.count:,} of the questions."
    cases = "conversations" if fresh.evidence.reader.has_steps else "questions"
    if found.slight and not disagreement:
        names = " and ".join(dict.fromkeys(claim.trait.name for claim in found.slight[:3]))
        disagreement = f"The change in {names} is too small to matter."
    said = summary(result, disagreement, roles.proof, cases)
    if remark := on_the_judge(result):
        said += f" {remark}"
    if split := result.split:
        sizes = " and ".join(f"{count:,} cases of {label}" for label, count in split.cases.items())
        p = p_value(split.prompts_p_value)
        seen = "differ" if split.prompts_differ else "showed no difference"
        notes.insert(0, f"The split has {sizes}. Their prompts {seen} ({p}).")
        if split.prompts_differ:
            said = (
                f"The two sides got different prompts ({p}), so any change may be the traffic's, "
                f"and not the model's. {said} {REPLAY}"
            )
    if fresh.evidence.is_replay:
        notes.insert(0, _ON_REPLAY)
    return result.model_copy(update={"summary": said, "notes": notes})


def summary(result: Comparison, disagreement: str, proof: Proof, cases: str = "questions") -> str:
    """The verdict in a sentence or two.

    `disagreement` is a sentence on a tool or a field, for where no change says more.
    """
    assert result.difference
    a, b = (model.label for model in result.models)
    p, count = result.difference.verdict_p_value or 0, f"{result.difference.n:,} {cases}"
    if result.verdict == "no_difference_found":
        if (seen := result.conflicts) and seen.count and not seen.tested:
            return (
                f"Answers of {a} and {b} seem to conflict on {seen.count:,} of {count}. "
                f"{_UNTESTED} No difference was found in their length, form or wording "
                f"({p_value(p)})."
            )
        found = f"No difference was found between {a} and {b} ({p_value(p)}, {count})."
        if disagreement and proof is Proof.NONE:
            return f"{found} {disagreement} {_UNTESTED}"
        return f"{found} {_sensitivity(result.detectable_change)}"
    changes = [change for change in result.changes if change.confirmed]
    findings = [finding for finding in result.findings if finding.confirmed]
    found = f"{b} differs from {a} ({p_value(p)}, {count})."
    if changes:
        found += f" {_main_change(changes[0], result.unit(changes[0].trait))}"
        found += _elsewhere(changes)
    if findings and not any(change.topic for change in changes):
        return f"{found} Their answers are furthest apart on {findings[0].title}."
    return (
        found
        if changes
        else f"{found} {disagreement or 'No one topic or kind of change stands out.'}"
    )


def _main_change(change: Change, unit: str) -> str:
    where = f"on {change.topic.title}, where" if change.topic else "that"
    what = _clause(change)
    a, b = (value(unit, side.mean) for side in (change.a, change.b))
    unit = "" if what.startswith("it scores") and unit == SHARE else f" {unit}"
    return f"The main change is {where} {what}: {b}{unit}, against {a}."


def _elsewhere(changes: Sequence[Change]) -> str:
    """A sentence on each other topic's own first change, which may come late in the list."""
    firsts: dict[str, Change] = {}
    for change in changes:
        firsts.setdefault(change.topic.title if change.topic else "", change)
    topics: dict[str, list[str]] = defaultdict(list)
    for title, change in [*firsts.items()][1:]:
        if title:
            topics[_clause(change)].append(title)
    said = [f"{clause} on {_some_of(titles)}" for clause, titles in topics.items()][:_ELSEWHERE]
    return f" Besides, {'; '.join(said)}." if said else ""


def _some_of(titles: Sequence[str]) -> str:
    if len(titles) > _ELSEWHERE:
        titles = [*titles[: _ELSEWHERE - 1], f"{len(titles) - _ELSEWHERE + 1} other topics"]
    return " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))


def _clause(change: Change) -> str:
    """The change's description, with the second model as its subject."""
    what = change.description[0].lower() + change.description[1:]
    return f"its {what}" if what.startswith("answers ") and change.trait == LENGTH else f"it {what}"


def _sensitivity(seen: Detectable | None) -> str:
    if not (seen and seen.share):
        return "There are too few questions for any change to be seen."
    habit = f"new kind of formatting in {rounded_up(seen.share)} of the answers"
    if not seen.length:
        return f"A {habit} would probably have been seen."
    return (
        f"A change of {rounded_up(seen.length)} in length, or a {habit}, would probably have "
        "been seen."
    )


def rounded_up(share: float) -> str:
    return f"{math.ceil(share * 1000) / 10}%" if share < 0.009 else f"{math.ceil(share * 100)}%"


def _on_the_tests(result: Comparison, roles: Roles) -> list[str]:
    said = []
    if result.verdict != "differ_by_topic":
        said += _on_topics(result, roles.proof)
    raw = result.measure.estimator == "raw" and result.baseline and result.baseline.mean > 0
    if raw and result.verdict == "no_difference_found" and result.self_distance:
        said.append(
            "The distance is above 0 because a model words its answer differently each time. "
            "--fail-above counts that too, and --samples 2 subtracts it."
        )
    if any(change.trait == CONTRADICTS for change in result.changes):
        said.append(
            "For contradictions, the first figure is the share of each model's own pairs of "
            "answers that conflict, and the second that of the pairs between the models."
        )
    if lost := len(roles.confirmation) - len(result.findings):
        said.append(f"Topics that were to be tested, but on which nothing was answered: {lost}.")
    return said


def _on_the_explainer(result: Comparison, proposed: Mapping[Trait, bool]) -> str:
    """What came of the explainer's traits.

    `proposed` says of each trait whether any question has a mark for both answers.
    """
    if not proposed:
        return "The explainer proposed no trait. A larger model may do better."
    if not any(proposed.values()):
        return (
            "The explainer's traits were not tested, since it marked no pair of answers with Yes "
            "or No. Try another model, or more questions."
        )
    listed = {change.trait for change in result.changes}
    if not (rest := [f"“{trait.habit}”" for trait in proposed if trait.name not in listed]):
        return "Every trait that the explainer proposed is among the changes."
    return (
        f"Traits that the explainer proposed, and that show no further change: {', '.join(rest)}."
    )


def _on_topics(result: Comparison, proof: Proof) -> list[str]:
    """What a topic would have needed to stand out by its distance."""
    if result.identical == 1 and result.baseline:
        which = " that both answered" if any(result.unanswered.values()) else ""
        answer = "first answer" if result.baseline.mean else "answer"
        return [f"The two gave the same {answer} to all {result.baseline.n:,} questions{which}."]
    if not result.findings:
        return []
    if proof is Proof.NONE:
        return [
            "A large distance may only mean that a topic allows many answers. It takes a second "
            "answer from each model to rule that out, so here a topic stands out only if it has "
            "a change too."
        ]
    if result.detectable_effect is None:
        return ["There are too few questions, or they are too alike, to test topics by distance."]
    more = "raise --confirm and --budget" if result.writer else "ask more questions"
    return [
        f"A tested topic would probably have stood out if its distance were "
        f"{result.detectable_effect:.3f} above the usual one. To find a smaller rise, {more}."
    ]
