"""The sentences that every form of a report shares."""

import math
from collections import Counter
from collections.abc import Mapping

from raydist.results import Comparison, DistanceResult, Estimate, Measure, Ranking, Result, Tally

CAVEAT = (
    "A distance says where answers differ, not which is better. On medical topics, it is no "
    "clinical assessment."
)

_ESTIMATORS = {
    "coupled": "Both models drew the same sampling noise, so equal models are at distance 0.",
    "excess": (
        "Figures are the excess: the distance between the models less that of each to itself, "
        "which is 0 on average for equal models."
    ),
    "raw": (
        "Figures are raw distances. Any sampling noise is part of them, so they also grow "
        "wherever the models merely vary."
    ),
}

TRY_TOKENS = (
    "These models share a tokenizer, so --distance token could compare their next-token "
    "distributions, with far less noise."
)

ORDERS = {
    "consensus": (
        "The order is by consensus: how much of the others' wording a model covers, and whom it "
        "resembles. It favours full answers, and is a guess at quality, not a measure of it."
    ),
    "known": "The order is by being nearer to the known strong models than to the known weak ones.",
    "paper": (
        "The order is the paper's projection of the map, which agrees poorly with leaderboards. "
        "Naming a few --strong and --weak models gives a better one."
    ),
    "length": "The order is by the mean length of the answers.",
}
FEWEST_MODELS = 10


def explained(measure: Measure) -> str:
    if measure.distance == "token":
        return (
            "Figures are the mean total variation between the models' next-token distributions: "
            "the chance that they must pick different tokens. Equal models are at 0."
        )
    return _ESTIMATORS[measure.estimator]


def interval(estimate: Estimate) -> str:
    return f"{estimate.mean:z.3f} [{estimate.low:z.3f}, {estimate.high:z.3f}]"


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in counts.items())


def shortened(text: str, most: int = 500, whole: str = "the report") -> str:
    return text if len(text) <= most else f"{text[:most]} [more in {whole}]"


def usual(result: Comparison) -> str:
    """What the baseline was measured on."""
    return "random topics" if result.writer else "all questions"


def verdict(result: Comparison) -> str:
    baseline = f"{interval(result.baseline)} on {usual(result)}"
    if confirmed := [finding for finding in result.findings if finding.confirmed]:
        return (
            f"The models differ by topic, above all on {confirmed[0].title}: "
            f"{interval(confirmed[0].distance)} against {baseline}."
        )
    if result.verdict == "no_difference_found":
        where = " where both answered" * any(result.unanswered.values())
        return f"No difference was found{where}: the distance is {baseline}."
    if not result.findings:
        return f"The models differ, by {baseline}; no topic was tested."
    return f"The models differ about evenly, by {baseline}; no topic stands out."


def gate(result: Result) -> str:
    """What came of `--fail-above`; empty if it was not given."""
    if not (isinstance(result, DistanceResult) and result.gate and result.floor):
        return ""
    limit, floor = f"--fail-above {result.gate.limit:g}", result.floor
    if result.gate.crossed:
        return (
            f"Failed {limit}: with 95% confidence, the distance on {floor.of} is at least "
            f"{floor.value:z.3f}."
        )
    return (
        f"Passed {limit}: no distance is shown to be above it. The highest lower bound is "
        f"{floor.value:z.3f}, on {floor.of}."
    ) + (
        f" But blank answers are in no distance ({blanks})."
        if (blanks := blanks_of(result))
        else ""
    )


def comparison_notes(result: Comparison, obstacle: str | None, nominees: int) -> list[str]:
    notes = []
    findings = len(result.findings)
    more = "Raise --confirm and --budget" if result.writer else "Add questions"
    if result.verdict != "differ_by_topic":
        if result.detectable_effect is not None:
            notes.append(
                f"A nominated topic {result.detectable_effect:.3f} or more above the baseline "
                f"would probably have been confirmed. {more} to see less."
            )
        elif result.identical == 1:
            notes.append(f"All {result.baseline.n} baseline questions got identical answers.")
        elif findings:
            notes.append("The baseline is too small or too uniform to say what could be missed.")
    if nominees > findings:
        notes.append(
            f"{nominees - findings} nominees are missing: no question on them was answered."
        )
    return notes + tally_notes(result, result.topic_names, obstacle)


def standing(result: Ranking) -> str:
    size, first, last = len(result.ranking), result.ranking[0], result.ranking[-1]
    if first.score == last.score:
        return f"The {result.order} order can't tell these {size} models apart."
    return (
        f"In the {result.order} order of {size} models, {first.model} comes first (rank "
        f"{first.rank_low}–{first.rank_high}) and {last.model} last ({last.rank_low}–"
        f"{last.rank_high}). Pairs measured: {len(result.pairs):,} of {math.comb(size, 2):,}."
    )


def ranking_notes(result: Ranking) -> list[str]:
    notes = []
    if len(result.ranking) < FEWEST_MODELS and result.order != "length":
        notes.append(
            f"Warning: {len(result.ranking)} models are too few for an order without labels to "
            f"mean much; it takes about {FEWEST_MODELS}. Go by the distances."
        )
    if copies := result.near_copies:
        listed = "; ".join(" and ".join(pair) for pair in copies[:10])
        notes.append(
            f"Warning: near-copies vouch for each other, which can lift both: {listed}"
            + (f"; and {len(copies) - 10} more pairs." if len(copies) > 10 else ".")
        )
    if found := result.completion:
        explained = (
            "" if found.explained is None else f", explaining {found.explained:.0%} of the variance"
        )
        notes.append(
            f"Filled cells have a cross-validated error of {found.error:.3f}{explained}; offsets "
            f"alone give {found.offsets_error:.3f}."
        )
    elif not all(map(all, result.matrix.measured)):
        notes.append("Too few pairs were measured to tell how wrong the filled cells are.")
    return notes


def tally_notes(
    tally: Tally, names: Mapping[str, str], obstacle: str | None, *, blanks_count: bool = False
) -> list[str]:
    effect = "count as wrong unless missing" if blanks_count else "no figure includes"
    notes = [f"The models are not coupled, since {obstacle}."] if obstacle else []
    blanks = {label: reasons for label, reasons in tally.unanswered.items() if reasons}
    if len(blanks) > 4:
        notes.append(f"Blank answers, which {effect}: {blanks_of(tally)}.")
    else:
        for label, reasons in blanks.items():
            topics = Counter(
                {t: sum(n.values()) for t, n in tally.unanswered_by_topic.get(label, {}).items()}
            )
            most = "; ".join(f"{names[id]} ({count})" for id, count in topics.most_common(3))
            notes.append(
                f"{label} left answers blank ({counted(reasons)}), which {effect}."
                + (f" Most often on: {most}." if most else "")
            )
    if cut := {label: count for label, count in tally.cut_off.items() if count}:
        listed = ", ".join(f"{count} of {label}" for label, count in cut.items())
        notes.append(f"Answers that were cut off at --max-tokens: {listed}.")
    for label, usage in tally.usage.items():
        if len(usage.versions) > 1:
            listed = ", ".join(f"{name} ({count})" for name, count in usage.versions.items())
            local = usage.versions.keys() <= {"float32", "float16", "bfloat16"}
            fix = "Set its dtype=." if local else "Name a fixed version, and use a new --out."
            notes.append(
                f"Warning: the version behind {label} changed within this run: {listed}. {fix}"
            )
        if usage.dropped:
            notes.append(
                f"Warning: {label} refused {' and '.join(usage.dropped)}, so its own default "
                "applied."
            )
    if faults := _writing_faults(tally):
        notes.append(f"The writer's drafts needed mending or rewriting: {counted(faults)}.")
    return notes


def nothing_measured(tally: Tally) -> str:
    if tally.writing and tally.writing.get("written", 0) < 2:
        return (
            f"The writer gave no usable questions ({counted(_writing_faults(tally))}). "
            "Choose another --writer, or raise --writer-max-tokens."
        )
    return nothing_answered(tally)


def nothing_answered(tally: Tally) -> str:
    too_long = any("prompt_too_long" in reasons for reasons in tally.unanswered.values())
    fix = "Shorten the questions, or lower" if too_long else "Check the model, or raise"
    return (
        f"Too few questions were answered to measure anything ({blanks_of(tally)}). "
        f"{fix} --max-tokens."
    )


def blanks_of(tally: Tally) -> str:
    return "; ".join(f"{name}: {counted(n)}" for name, n in tally.unanswered.items() if n)


def _writing_faults(tally: Tally) -> dict[str, int]:
    return {fault: count for fault, count in tally.writing.items() if fault != "written"}
