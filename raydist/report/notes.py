"""What to tell the user of blanks, faults and dead ends, in any study."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date

from raydist.dialogue import LONGEST_MEASURED
from raydist.models.engine import OUT_OF_ROOM
from raydist.results.common import Tally

NO_CLINICAL_ASSESSMENT = "These topics are medical, and this report is no clinical assessment."


def is_warning(note: str) -> bool:
    """A warning asks something of the user. The other notes only explain."""
    return note.startswith("Warning: ")


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in counts.items())


def tally_notes(
    tally: Tally,
    names: Mapping[str, str],
    uncoupled: str | None,
    limited: Collection[str] = (),
    *,
    blanks_are_wrong: bool = False,
) -> list[str]:
    """Notes on blanks, cut-offs and faults.

    `names` are the topics', by id. `--max-tokens` is the limit of the labels that are `limited`.
    """
    effect = "count as wrong unless missing" if blanks_are_wrong else "are in no distance"
    notes = (
        [f"The models are not coupled (each makes its own random choices), since {uncoupled}."]
        if uncoupled
        else []
    )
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
    for label, reasons in tally.rejected.items():
        listed = "; ".join(f"{count:,} with {said}" for said, count in [*reasons.items()][:3])
        more = f"; and others for {len(reasons) - 3:,} more reasons" if len(reasons) > 3 else ""
        notes.append(f"Warning: the server of {label} rejected requests: {listed}{more}.")
    if cut := {label: count for label, count in tally.cut_off.items() if count}:
        listed = ", ".join(f"{count} of {label}" for label, count in cut.items())
        limit = "--max-tokens" if cut.keys() <= {*limited} else "their token limit"
        notes.append(f"Answers that were cut off at {limit}: {listed}.")
    for label, usage in tally.usage.items():
        if len(usage.versions) > 1:
            listed = ", ".join(f"{name} ({count})" for name, count in usage.versions.items())
            local = usage.versions.keys() <= {"float32", "float16", "bfloat16"}
            fix = "Set its dtype=." if local else "Name a fixed version, and add --fresh."
            notes.append(
                f"Warning: the version behind {label} changed within this run: {listed}. {fix}"
            )
        if usage.retried:
            notes.append(on_retries(label, usage.retried))
        if usage.dropped:
            notes.append(
                f"Warning: {label} refused {' and '.join(usage.dropped)}, so its own default "
                "applied."
            )
    for label, parts in tally.not_taken.items():
        listed = ", ".join(f"{part} ({count:,} answers)" for part, count in parts.items())
        blank = tally.unanswered.get(label, {}).get("unsupported")
        notes.append(
            f"Warning: {label} could not take these parts of its questions: {listed}. "
            + (f"That left {blank:,} blank, and any others" if blank else "They")
            + " were asked without those parts."
        )
    if faults := _writing_faults(tally):
        notes.append(
            f"Faults in the writer's drafts, which were mended or written again: {counted(faults)}."
        )
    return notes


def on_retries(label: str, share: float) -> str:
    return (
        f"{max(share, 0.001):.{0 if share >= 0.0095 else 1}%} of the calls to {label} had to be "
        "retried. Its latency counts only the try that was answered."
    )


def runaways(counts: Mapping[str, int]) -> list[str]:
    listed = ", ".join(f"{count:,} from {label}" for label, count in sorted(counts.items()))
    note = (
        f"Some answers have over {LONGEST_MEASURED:,} characters ({listed}). Only that much of "
        "each was measured, from its start and end, but its length counts in full."
    )
    return [note] if listed else []


def without_missing(tally: Tally) -> Tally:
    """For a result that has those as its left-over questions."""

    def others(reasons: Mapping[str, int]) -> dict[str, int]:
        return {reason: count for reason, count in reasons.items() if reason != "missing"}

    by_topic = {
        label: {topic: others(reasons) for topic, reasons in topics.items() if others(reasons)}
        for label, topics in tally.unanswered_by_topic.items()
    }
    blanks = {label: others(reasons) for label, reasons in tally.unanswered.items()}
    return tally.model_copy(update={"unanswered": blanks, "unanswered_by_topic": by_topic})


def age_notes(tally: Tally, today: date) -> list[str]:
    """Warnings on answers from an earlier day. A model may have changed since."""
    notes = []
    for label, days in tally.answered_on.items():
        if old := {day: count for day, count in days.items() if day != today.isoformat()}:
            age = max(0, (today - date.fromisoformat(min(old)[:10])).days)
            span = " to ".join(dict.fromkeys([min(old), max(old)]))
            bound = "up to " if len(old) > 1 else ""
            if not min(old)[-1].isdigit():  # As in "2026-01-31 or earlier".
                bound = "at least "
            notes.append(
                f"Warning: {sum(old.values()):,} answers of {label} were reused from {span}, and "
                f"are {bound}{age} day{'' if age == 1 else 's'} old. --fresh asks again."
            )
    return notes


def nothing_measured(tally: Tally) -> str:
    if tally.writing and tally.writing.get("written", 0) < 2:
        return (
            f"The writer gave no usable questions ({counted(_writing_faults(tally))}). "
            "Choose another --writer, or raise --writer-max-tokens."
        )
    return nothing_answered(tally)


def nothing_answered(tally: Tally) -> str:
    for label, parts in tally.not_taken.items():
        if "unsupported" in tally.unanswered[label]:
            return (
                f"Too few questions were answered to measure anything: {label} can't take their "
                f"{' and '.join(parts)}. Name a model that can, or give other questions."
            )
    return (
        f"Too few questions were answered to measure anything ({blanks_of(tally)}). "
        + _against_blanks(tally, tally.unanswered, "--max-tokens, or a model's own max_tokens=")
    )


def never_answered(tally: Tally, labels: Collection[str]) -> str:
    blanks = "; ".join(f"{label}: {counted(tally.unanswered[label])}" for label in labels)
    return (
        f"A model that answers nothing can't be placed ({blanks}). "
        f"{_against_blanks(tally, labels, 'its own max_tokens=')} Or leave it out: with this "
        "run's folder as --out, the others' answers are kept."
    )


def _against_blanks(tally: Tally, labels: Collection[str], limit: str) -> str:
    """What may help, by the reasons for these labels' blanks. `limit` names their tokens'."""
    reasons = {reason for label in labels for reason in tally.unanswered[label]}
    if "prompt_too_long" in reasons:
        fix = f"Shorten the questions, or lower {limit}."
    elif reasons & {*OUT_OF_ROOM}:
        fix = f"Raise {limit}."
    else:
        fix = "Check that it answers such questions."
    if any(tally.unanswered[label] and tally.answered_on.get(label) for label in labels):
        fix += " Blanks are stored too: if you mend a server, --fresh asks every API again."
    return fix


def nothing_judged(tally: Tally) -> str:
    blanks = blanks_of(tally) or "the judge's replies held no A, B or C"
    return f"No pair of answers got a verdict ({blanks}). Check the models and the --judge."


def blanks_of(tally: Tally) -> str:
    return "; ".join(f"{name}: {counted(n)}" for name, n in tally.unanswered.items() if n)


def _writing_faults(tally: Tally) -> dict[str, int]:
    return {fault: count for fault, count in tally.writing.items() if fault != "written"}
