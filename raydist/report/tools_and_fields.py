"""What to say of tools and fields, beyond the changes in them that are confirmed."""

from collections.abc import Iterable
from difflib import get_close_matches

from raydist.errors import InputError
from raydist.evidence.fresh import FreshCases
from raydist.results.comparison import covers
from raydist.traits.base import Trait
from raydist.traits.structured import fields_that_part, parts_in

_LISTED = 8


def disagreements(fresh: FreshCases) -> tuple[list[str], str]:
    """A note on the fields that differ most often, and a sentence if one nearly always does.

    A field may change each way as often, which shows in no trait. Whole episodes seldom have the
    same calls, so nothing is said of those.
    """
    if fresh.evidence.reader.has_steps:
        return [], ""
    exchanges = (fresh.pairing.exchanges[row] for row in fresh.places.everywhere.rows)
    if not (found := fields_that_part((a[0], b[0]) for _, a, b in exchanges if a and b)):
        return [], ""
    listed = "; ".join(f"{name[:80]} ({n:,} of {of:,})" for name, n, of in found[:_LISTED])
    note = (
        f"Where the two models' tool calls or JSON most often disagree: {listed}. That is a count, "
        "and no test: one model's own answers may vary as much."
    )
    name, n, of = found[0]
    is_usual = n > max(5, of / 2)
    return [note], f"They disagree on {name[:80]} in {n:,} of {of:,} answers." if is_usual else ""


def unseen_parts(fresh: FreshCases, named: Iterable[Trait]) -> list[str]:
    """Warnings on tools and fields that the user named and no answer has. A misspelling raises."""
    if not (wanted := [trait.name for trait in named if trait.is_part]):
        return []
    seen = parts_in(reply.answer for reply in fresh.evidence.replies)
    seen |= {f"tool:{name}" for name in fresh.evidence.offered_tools}
    notes = []
    for name in (name for name in wanted if not any(covers(part, name) for part in seen)):
        inner = sorted(part for part in seen if part.endswith("." + name.partition(":")[2]))
        if meant := inner or get_close_matches(name, seen, n=1, cutoff=0.85):
            raise InputError(f"No answer has {name!r}. Did you mean {meant[0]!r}?")
        notes.append(f"Warning: no answer has {name}, so no change in it could be found.")
    return notes
