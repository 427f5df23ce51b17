"""The sentences that every form of a report shares."""

import re
from collections import Counter
from collections.abc import Mapping

from raydist.results import Comparison, Estimate, Tally

CAVEAT = (
    "A distance says where answers differ, not which is better. This is no clinical assessment."
)

ESTIMATORS = {
    "coupled": "Both models drew the same sampling noise, so equal models are at distance 0.",
    "excess": (
        "Figures are the excess: the distance between the models less that of each to itself, "
        "which is 0 on average for equal models."
    ),
    "raw": (
        "Figures are raw distances. Any sampling noise is part of them, so a topic can stand out "
        "just because both models vary there; --samples 2 subtracts that."
    ),
}

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    """`text` with its control codes spelt out, so that they can't act on a screen."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def interval(estimate: Estimate) -> str:
    return f"{estimate.mean:z.3f} [{estimate.low:z.3f}, {estimate.high:z.3f}]"


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in counts.items())


def verdict(result: Comparison) -> str:
    usual = interval(result.baseline)
    confirmed = [finding for finding in result.findings if finding.confirmed]
    if confirmed:
        return (
            f"The models differ by topic, above all on {confirmed[0].title}: "
            f"{interval(confirmed[0].distance)} against {usual} on random topics."
        )
    if result.verdict == "no_difference_found":
        blanks = any(result.unanswered.values())
        where = " where both answered" if blanks else ""
        return f"No difference was found{where}: the distance on random topics is {usual}."
    if not result.findings:
        return f"The models differ, by {usual} on random topics; no topic was tested."
    return f"The models differ about evenly, by {usual} on random topics; no topic stands out."


def comparison_notes(result: Comparison, obstacle: str | None, nominees: int) -> list[str]:
    notes = []
    findings = len(result.findings)
    if result.verdict != "differ_by_topic":
        if result.detectable_effect is not None:
            notes.append(
                f"A nominated topic {result.detectable_effect:.3f} or more above the baseline "
                "would probably have been confirmed. Raise --confirm and --budget to see less."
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


def tally_notes(tally: Tally, names: Mapping[str, str], obstacle: str | None) -> list[str]:
    notes = [f"The models are not coupled, since {obstacle}."] if obstacle else []
    for label, reasons in tally.unanswered.items():
        if reasons:
            topics = Counter(
                {t: sum(n.values()) for t, n in tally.unanswered_by_topic[label].items()}
            )
            most = "; ".join(f"{names[id]} ({count})" for id, count in topics.most_common(3))
            notes.append(
                f"{label} left answers blank ({counted(reasons)}), which no figure includes."
                + (f" Most often on: {most}." if most else "")
            )
    if cut := {label: count for label, count in tally.cut_off.items() if count}:
        listed = ", ".join(f"{count} of {label}" for label, count in cut.items())
        notes.append(f"Answers that were cut off at --max-tokens: {listed}.")
    if faults := _writing_faults(tally):
        notes.append(f"The writer's drafts needed mending or rewriting: {counted(faults)}.")
    return notes


def nothing_measured(tally: Tally) -> str:
    if tally.writing.get("written", 0) < 2:
        return (
            f"The writer gave no usable questions ({counted(_writing_faults(tally))}). "
            "Choose another --writer, or raise --writer-max-tokens."
        )
    blanks = "; ".join(f"{name}: {counted(n)}" for name, n in tally.unanswered.items() if n)
    return (
        f"Too few questions were answered to measure anything ({blanks}). "
        "Check the model, or raise --max-tokens."
    )


def _writing_faults(tally: Tally) -> dict[str, int]:
    return {fault: count for fault, count in tally.writing.items() if fault != "written"}
