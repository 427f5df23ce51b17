"""`Evidence`: the one table that the tests, the gate, the report and the export read."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache, cached_property, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raydist.cases import Case, Columns, Episode, Episodes, Pair
from raydist.dialogue import Answer, whole_text
from raydist.distances.estimators import Clashes, Measurement
from raydist.evidence.marks import conflict_marks, renumbered, trait_marks
from raydist.evidence.reading import Reader
from raydist.results.common import Topic
from raydist.results.comparison import PER_CASE, SHARE
from raydist.stats.paired import means_by
from raydist.stats.permutation import Array
from raydist.store.transcript import Marks, Traits
from raydist.topics import Topics, TopicTree
from raydist.topics.tree import cell_for
from raydist.traits import VERSION, built_in
from raydist.traits.base import Reply, Run, Trait
from raydist.traits.outcomes import Unanswered

_FIXED = "case model sample topic purpose question gold answer reason distance".split()
"""The columns that come before the user's own and the traits."""
_WHOLE = re.compile(r"-?(?:0|[1-9]\d{0,17})", re.ASCII)
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d\d?)?", re.ASCII)


class Evidence:
    """A table with a row for each case, model and sample, and a column for each trait.

    The rows are in the order of the cases. Tests refer to a case by its place in `cases`, which is
    also its place in `episodes` and in `measurements`.
    """

    def __init__(
        self,
        tree: TopicTree,
        models: Sequence[str],
        cases: Sequence[Case],
        episodes: Sequence[Episodes],
        measurements: Sequence[Mapping[Pair, Measurement]],
        samples: Mapping[str, int] | None = None,
        own_traits: Container[str] = (),
    ) -> None:
        """Of a model in `samples`, only so many episodes count. Any others show its noise.

        `own_traits` are the names that the user's traits have taken.
        """
        self.tree, self.models, self.cases, self.episodes = tree, models, cases, episodes
        self.measurements, self.samples = measurements, samples or {}
        self._own_traits = own_traits
        self.traits: list[str] = []
        """The names of those that have a column."""
        self._marks: dict[str, Marks | Trait] = {}
        """A trait stands for its own marks until they are asked for."""
        self._rows: dict[tuple[int, str], range] = {}
        self._of_rows: list[tuple[int, str, int, Episode]] = []
        for case, own in enumerate(episodes):
            for model, each in own.items():
                start = len(self._of_rows)
                self._of_rows += [(case, model, n, episode) for n, episode in enumerate(each)]
                self._rows[case, model] = range(start, len(self._of_rows))
        self._case_of_row = np.array([case for case, *_ in self._of_rows], dtype=int)
        self.reader = Reader(
            [Run(cases[at].question, each, m == models[0]) for at, m, _, each in self._of_rows]
        )
        self.is_replay = self.reader.is_replay

    @cached_property
    def table(self) -> pl.DataFrame:
        """At first it has no traits."""
        questions = [case.question for case in self.cases]
        topic_cell = cache(partial(cell_for, self.tree))
        of_cases: dict[str, list[str | None]] = {
            "case": [q.id for q in questions],
            "topic": [topic_cell(q.topics) or q.topic or None for q in questions],
            "purpose": [q.purpose for q in questions],
            "question": [q.text for q in questions],
            "gold": [q.gold for q in questions],
        }
        columns = [text_column(name, of_cases[name])[self._case_of_row] for name in of_cases]
        answers = [episode.answer for *_, episode in self._of_rows]
        columns += [
            text_column("model", (model for _, model, _, _ in self._of_rows)),
            pl.Series("sample", [sample for _, _, sample, _ in self._of_rows], pl.Int64),
            self._answer_column(answers),
            text_column("reason", (answer.unanswered for answer in answers)),
        ]
        if len(self.models) == 2 and any(self.measurements):
            distances = self.distances()[self._case_of_row]
            columns.append(pl.Series("distance", distances, nan_to_null=True))
        columns.sort(key=lambda column: _FIXED.index(column.name))
        own = [{**self.cases[at].columns, **_cells(each)} for at, *_, each in self._of_rows]
        names = dict.fromkeys(name for row in own for name in row)
        for name in names:
            label = free_name(name, {*_FIXED, *names.keys() - {name}})
            columns.append(typed_column([row.get(name) or None for row in own]).alias(label))
        return pl.DataFrame(columns)

    def _answer_column(self, answers: Sequence[Answer]) -> pl.Series:
        """Most texts are as traits read them, and then share that column's memory."""
        read = self.reader.wholes
        pairs = zip(answers, read, strict=True)
        own = text_column("answer", (None if a.text == b.text else a.text for a, (_, b) in pairs))
        return own.fill_null(read.texts) if own.count() else read.texts.alias(own.name)

    def among(self, cases: Sequence[int]) -> "Evidence":
        """The evidence on some of the cases, with the same traits."""
        some = Evidence(
            self.tree,
            self.models,
            [self.cases[at] for at in cases],
            [self.episodes[at] for at in cases],
            [self.measurements[at] for at in cases],
        )
        rows = [row for at in cases for m in self.episodes[at] for row in self._rows[at, m]]
        for name in self.traits:
            some.put(name, self.values(name)[rows], renumbered(self.marks(name), rows))
        return some

    def add(self, traits: Iterable[Trait], rows: Sequence[int] | None = None) -> None:
        """Measure each trait that has no column yet: on every row, or on these `rows` alone."""
        is_wanted = rows is None or np.isin(range(len(self._of_rows)), rows)
        for trait in traits:
            if trait.name in self.traits:
                continue
            if trait.of_pairs:
                shares = [each.between if each else np.nan for each in self.clashes()]
                self.put(trait.name, np.array(shares)[self._case_of_row])
            else:
                counted = None if isinstance(trait, Unanswered) else self._counted_steps
                values = self.reader.values(trait, counted)
                self.put(trait.name, np.where(is_wanted, values, np.nan))
            self._marks[trait.name] = trait

    @cached_property
    def _counted_steps(self) -> NDArray[np.bool] | None:
        """In a replay, a step that either model left blank counts for neither."""
        if not self.is_replay:
            return None
        sides = ([self.rows(case, m) for m in self.models] for case in range(len(self.cases)))
        return self.reader.answered_by_both(
            [pair for rows in sides for pair in zip(*rows, strict=True)]
        )

    def built_in(self, name: str) -> Trait:
        """A built-in trait, whatever the user's own are called."""
        return built_in(name, self._own_traits)

    def unit(self, trait: Trait) -> str:
        """A trait's unit. In a replay, a share may have become a count."""
        is_count = self.is_replay and trait.unit == SHARE and (self.values(trait.name) > 1).any()
        return PER_CASE if is_count else trait.unit

    def put(
        self, trait: str, values: Sequence[float | None] | Array, marks: Marks | None = None
    ) -> None:
        """Add a trait's column. A row on which it has no value has None or NaN."""
        name, taken = _column_of(trait), self.table.columns
        column = pl.Series(name, np.array(values, dtype=float), nan_to_null=True)
        old = self.table.get_column(name, default=None)
        if old is not None and old.dtype != pl.String and old.cast(pl.Float64).equals(column):
            self.table = self.table.drop(name)  # The trait is this very column.
        else:
            self.table.columns = [
                free_name(each, taken) if each == name else each for each in taken
            ]
        self.table = self.table.hstack([column])
        self.traits.append(trait)
        self._marks[trait] = marks or {}

    def values(self, trait: str) -> Array:
        """A trait's column, with NaN where it has no value."""
        return self.table.get_column(_column_of(trait)).to_numpy()

    def marks(self, name: str) -> Marks:
        """Where the `replies` that have a trait show it."""
        if not isinstance(trait := self._marks[name], Trait):
            return trait
        rows, replies = np.flatnonzero(self.values(name) > 0).tolist(), self.replies
        texts = {row: replies[row].answer.text for row in rows}
        if trait.of_pairs:
            clashes = self.clashes()
            found = conflict_marks(texts, {row: clashes[self._case_of_row[row]] for row in rows})
        else:
            found = trait_marks(texts, trait)
        self._marks[name] = found
        return found

    def traits_on(self, rows: Sequence[tuple[str, str, int]]) -> Traits:
        """Each trait on these cases, models and samples. It has no value on any that it lacks."""
        places = {
            row: at for at, row in enumerate(self.table["case", "model", "sample"].iter_rows())
        }
        picks = [places.get(row, -1) for row in rows]
        return Traits(
            {name: listed(np.append(self.values(name), np.nan)[picks]) for name in self.traits},
            {name: renumbered(self.marks(name), picks) for name in self.traits if self.marks(name)},
        )

    @property
    def own_columns(self) -> list[str]:
        """The names of the user's columns that are no traits."""
        taken = {*_FIXED, *map(_column_of, self.traits)}
        return [name for name in self.table.columns if name not in taken]

    def rows(self, case: int, model: str, *, extra: bool = False) -> range:
        """The rows of a model's samples that count for a case; with `extra`, of all of them."""
        most = min(map(len, self.episodes[case].values())) if self.is_replay else None
        rows = self._rows.get((case, model), range(0))
        return rows if extra else rows[: most or self.samples.get(model)]

    def answered_rows(self, case: int, model: str) -> list[int]:
        """As `rows`, without those that a file lacks. A blank answer is still an answer here."""
        return [row for row in self.rows(case, model) if not self.answer(row).is_missing]

    def answer(self, row: int) -> Answer:
        return self._of_rows[row][-1].answer

    def episode(self, row: int) -> Episode:
        return self._of_rows[row][-1]

    @cached_property
    def steps(self) -> list[Answer]:
        """Those of every row, as they were given."""
        return [step for *_, episode in self._of_rows for step in episode.steps]

    def counted_episodes(self, model: str) -> list[Episode]:
        """All of a model's episodes that count."""
        rows = (row for case in range(len(self.cases)) for row in self.answered_rows(case, model))
        return [*map(self.episode, rows)]

    def versions(self, model: str) -> Counter[str]:
        """How many of those episodes each version served."""
        if not any(step.version for step in self.steps):
            return Counter()
        return Counter(name for each in self.counted_episodes(model) for name in each.versions)

    @property
    def replies(self) -> list[Reply]:
        """Each row's steps as one answer, in the form in which traits read it."""
        return self.reader.wholes

    @cached_property
    def offered_tools(self) -> set[str]:
        """The names of the tools that any model was offered."""
        seen = (each for *_, episode in self._of_rows for each in episode.conversations)
        asked = {q.options: q for q in (*(case.question for case in self.cases), *seen)}
        return {name for question in asked.values() for name in question.tool_names}

    def first_texts(self, case: int) -> dict[str, str]:
        """Each model's first answer to a case that is not blank; or else an empty text."""
        texts = {}
        for model in self.models:
            answers = map(self.answer, self.rows(case, model))
            texts[model] = next((answer.abridged().text for answer in answers if answer.text), "")
        return texts

    def means(self, trait: str, model: str) -> Array:
        """A model's mean of a trait on each case, with NaN where it has no value."""
        rows = [row for case in range(len(self.cases)) for row in self.rows(case, model)]
        return means_by(self._case_of_row[rows], self.values(trait)[rows], len(self.cases))

    def answered(self, model: str, *, wholly: bool = True) -> NDArray[np.bool]:
        """Whether a model has an episode of each case with text: in every step, if `wholly`."""
        answers = (map(self.answer, self.rows(case, model)) for case in range(len(self.cases)))
        flags = [any(a.text and not (wholly and a.unanswered) for a in own) for own in answers]
        return np.array(flags, dtype=bool)

    def by_sample(self, trait: str, model: str, *, extra: bool = False) -> Array:
        """A model's values of a trait as cases × samples, with NaN where it has none."""
        rows = [self.rows(case, model, extra=extra) for case in range(len(self.cases))]
        sizes = (len(self.rows(*key, extra=extra)) for key in self._rows)
        table = np.full((len(rows), max(sizes, default=0)), np.nan)
        values = self.values(trait)
        for case, own in enumerate(rows):
            table[case, : len(own)] = values[own.start : own.stop]
        return table

    @cached_property
    def pair_measurements(self) -> list[Measurement]:
        """Each case's measurement, in a study of two models."""
        none = Measurement(None)
        return [next(iter(own.values()), none) for own in self.measurements]

    def distances(self, field: str = "distance") -> Array:
        """One field of `pair_measurements`, with NaN where a case has none."""
        return np.array([getattr(each, field) for each in self.pair_measurements], dtype=float)

    def clashes(self) -> list[Clashes | None]:
        """Each case's conflicts between two models, where the distance looks for those."""
        return [each.clashes for each in self.pair_measurements]

    def topics(self, ids: Topics) -> list[Topic]:
        """Topics as a result names them."""
        return [Topic(id=id, name=self.tree.name(id)) for id in ids]


def listed(values: Array) -> list[float | None]:
    """With None for NaN. Most traits are 0 or 1, and whole numbers take far less room."""
    column = pl.Series(values, nan_to_null=True)
    return (column.cast(pl.Int8) if column.is_in([0.0, 1.0]).all() else column).to_list()


def _cells(episode: Episode) -> Columns:
    if not any(step.version for step in episode.steps):
        return episode.columns
    return {**episode.columns, VERSION: ", ".join(episode.versions)}


def _column_of(trait: str) -> str:
    """A trait's column has its name, unless the user gave it that of a fixed column."""
    return f"trait:{trait}" if trait in _FIXED else trait


def text_column(name: str, cells: Iterable[str | None]) -> pl.Series:
    return pl.Series(name, [cell and whole_text(cell) for cell in cells], dtype=pl.String)


def typed_column(cells: Sequence[str | None]) -> pl.Series:
    """A column of numbers or of booleans if no cell loses by that, and otherwise one of text.

    So a code such as 007 stays text, and so do the versions 1.1 and 1.10.
    """
    texts, distinct = text_column("", cells), {cell for cell in cells if cell}
    if all(map(_WHOLE.fullmatch, distinct)):
        return texts.cast(pl.Int64)
    spellings = {cell.removesuffix(".0") for cell in distinct}
    if all(map(_DECIMAL.fullmatch, distinct)) and len({*map(float, distinct)}) == len(spellings):
        return texts.cast(pl.Float64)
    if {cell.lower() for cell in distinct} <= {"true", "false"}:
        return texts.str.to_lowercase() == "true"
    return texts


def free_name(name: str, taken: Container[str]) -> str:
    """The name for a user's column, with `column:` before it if raydist has a use for it."""
    return free_name(f"column:{name}", taken) if name in taken else name
