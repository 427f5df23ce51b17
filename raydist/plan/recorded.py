"""Choosing which of the saved answers' own columns are compared, and as what."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from raydist.errors import InputError, suggest
from raydist.plan.inputs import Inputs
from raydist.plan.sources import SavedSource
from raydist.readers.costs import BLANKS, is_about_cost, number_in
from raydist.readers.layout import squashed
from raydist.readers.log import SCORES, TRIALS
from raydist.readers.twins import CONVERSATIONS
from raydist.results.comparison import ANY
from raydist.traits import CORRECT, DRIFTING, OF_AGENTS, TRAITS
from raydist.traits.correct import is_markable
from raydist.traits.recorded import Label, Score, cells_of

_AN_AMOUNT = re.compile("(?i)cost|price|usd|latency|duration|elapsed|seconds|time(?![a-z])")
"""Such a column is no share, however small its values. A margin in points would hide a doubling."""
_MOST_LABELS, _MOST_NAMED = 30, 12


class OwnColumns:
    """The columns that a comparison's saved answers have beside them."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._held = {label: _columns_of(source) for label, source in inputs.saved.items()}
        self._names = dict.fromkeys(name for names in self._held.values() for name in names)

    def traits(
        self, measures: Sequence[str], named: Collection[str], taken: Collection[str]
    ) -> list[Score | Label]:
        """Those of `--measure`, those that other options have `named`, and any scores.

        `taken` are the names of the user's other traits.
        """
        wanted = [name for name in measures if name not in DRIFTING]
        for name in named:
            column = name if self._spellings(name) else name.partition("=")[0]
            if self._spellings(column) and column not in taken and self._is_free(column):
                wanted.append(column)
        traits = [trait for name in dict.fromkeys(wanted) for trait in self._named(name)]
        used = {squashed(name) for name in (*wanted, *taken)}
        scores = {name for source in self._inputs.saved.values() for name in source.scores}
        for name in self._names:
            is_score = name in scores or squashed(name) in SCORES
            if is_score and squashed(name) not in used and not self._lacking(name):
                used.add(squashed(name))
                if any(number_in(cell) is not None for cell in self._cells(name)):
                    traits += self._named(name if name in scores else squashed(name))
        return traits

    def note_on_unused(self, used: Collection[str]) -> list[str]:
        read = {*map(squashed, used), *TRIALS, *CONVERSATIONS, "traceid", "spanid"}
        names = [n for n in self._names if not (squashed(n) in read or is_about_cost(n))]
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        note = (
            f"Columns that went unused: {', '.join(names[:_MOST_NAMED])}{more}. --measure COLUMN "
            "compares one, and --by COLUMN looks for changes within its values."
        )
        return [note] if names else []

    def _is_free(self, name: str) -> bool:
        """Whether a rule that names a column means it, and not a built-in trait.

        A file's `language` says which one was asked for. Its `steps` are those that it left out.
        """
        if name == CORRECT:
            return not any(map(is_markable, self._inputs.questions))
        return name in OF_AGENTS or name not in (ANY, *TRAITS)

    def _spellings(self, name: str) -> list[str]:
        alike = (other for other in self._names if squashed(other) == squashed(name))
        return sorted(alike, key=lambda other: other != name)

    def _lacking(self, name: str) -> list[str]:
        """The models whose answers have nothing in a column."""
        spellings = self._spellings(name)
        return [
            m for m in self._inputs.labels if self._held.get(m, {}).keys().isdisjoint(spellings)
        ]

    def _cells(self, name: str) -> set[str]:
        spellings = self._spellings(name)
        episodes = (each for source in self._inputs.saved.values() for each in source.all_episodes)
        return {cell for episode in episodes for cell in cells_of(episode, spellings)}

    def _score(self, name: str) -> Score | None:
        """None unless every cell is a number, or stands for none."""
        numbers = [number_in(cell) for cell in self._cells(name) if cell.casefold() not in BLANKS]
        known = [number for number in numbers if number is not None]
        if not known or len(known) < len(numbers):
            return None
        is_share = 0 <= min(known) <= max(known) <= 1 and not _AN_AMOUNT.search(name)
        return Score(name, self._spellings(name), is_share=is_share)

    def _named(self, name: str) -> Iterator[Score | Label]:
        """A column's traits. Raises if it can't be compared."""
        if not self._spellings(name):
            hint = suggest(name, self._names) if self._names else "Add it to the saved answers."
            raise InputError(f"--measure {name} names no column of the answers. {hint}")
        if lacking := self._lacking(name):
            raise InputError(
                f"{name} can't be compared, since no answer of {lacking[0]} has one. Give both "
                "models' saved answers that column."
            )
        if score := self._score(name):
            yield score
            return
        labels = sorted(self._cells(name))
        words = [c for c in labels if number_in(c) is None and c.casefold() not in BLANKS]
        if 0 < len(words) < len(labels) and any(number_in(cell) is not None for cell in labels):
            raise InputError(
                f"The column {name} has numbers, and also {words[0][:40]!r}, which is not clearly "
                "one. Correct that cell, or empty it."
            )
        if len(labels) > _MOST_LABELS:
            raise InputError(
                f"The column {name} has {len(labels):,} different texts, such as "
                f"{labels[0][:40]!r}. To be compared it needs numbers, or {_MOST_LABELS} labels at "
                "most."
            )
        yield from (Label(name, self._spellings(name), label) for label in labels)


def _columns_of(source: SavedSource) -> Mapping[str, None]:
    """The columns in which any of its answers has a cell of its own."""
    episodes = () if source.is_wide else source.all_episodes
    return dict.fromkeys(name for each in episodes for name, cell in each.columns.items() if cell)
