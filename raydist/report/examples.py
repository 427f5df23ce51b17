"""The answers that a report shows first, cut down around what they are to show."""

from collections.abc import Iterator

from raydist.report.wording import shortened, where
from raydist.results.comparison import Comparison, Illustration, Quote
from raydist.traits import CONTRADICTS

_CONTEXT = 80  # Characters before a mark that lies deep in a long answer.
_CONFLICTS = 3


def leading_examples(result: Comparison, most: int) -> list[tuple[str, Quote]]:
    """Titled examples of the first changes; or with none, the answers that are furthest apart.

    The first sentences that conflict follow them.
    """
    shown: list[tuple[str, Quote]] = []
    traits = {CONTRADICTS} if result.conflicts else set()
    for change in result.changes:
        unseen = (e for e in change.examples if all(e.question != s.question for _, s in shown))
        if change.trait not in traits and (example := next(unseen, None)):
            shown.append((f"Example: {change.description} · {where(change)}", example))
            traits.add(change.trait)
    conflicts = result.conflicts.examples[:_CONFLICTS] if result.conflicts else []
    if not (shown or conflicts) and result.verdict != "no_difference_found":
        shown = [(f"Answers far apart, at {e.distance:.3f}", e) for e in result.examples]
    return [*shown[:most], *((f"Conflict to read, at {c.distance:.2f}", c) for c in conflicts)]


def excerpt(example: Quote, label: str, most: int) -> str:
    """A model's answer, or as much of it as fits."""
    return "".join(text for text, _ in pieces(example, label, most, "the report")) or "(blank)"


def pieces(
    example: Quote, label: str, most: int, whole: str, shared: int = 0
) -> Iterator[tuple[str, bool]]:
    """Some `most` characters of an answer, in marked and plain pieces.

    They have its first mark, or else what follows the `shared` characters that both start with.
    """
    text = example.answers[label]
    marks = example.marks[label] if isinstance(example, Illustration) else []
    first, last = marks[0] if marks else (shared, shared + most // 2)
    at = max(0, first - min(_CONTEXT, most // 4)) if last > most else 0
    if at:
        yield "… ", False
    limit = at + most
    for start, end in marks:
        if at <= start < min(end, limit):
            yield text[at:start], False
            yield text[start : (at := min(end, limit))], True
    yield shortened(text[at:], limit - at, whole), False
