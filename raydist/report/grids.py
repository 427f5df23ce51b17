"""A result's tables as rows of text, for the terminal and for Markdown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from raydist.report import wording
from raydist.report.evaluation import interval
from raydist.report.ranking import ORDER_NAMES
from raydist.report.verdict import value
from raydist.report.wording import OVER_QUESTIONS, SELF_DISTANCE, explained, percent
from raydist.results.common import DistanceResult, Result
from raydist.results.comparison import OF_WORDS, Comparison, Measured
from raydist.results.evaluation import Scores, WinRates
from raydist.results.ranking import Ranking

_LARGEST_MATRIX, _MOST_BY_TOPIC, _UNPARSED = 8, 3, 6
_MOST_KINSHIPS, _MOST_SAID = 15, 3
_UNITS = {OF_WORDS: "of its words"}
_DISTANCE = "Distance [95% interval]"


class Title(str):
    """A cell that heads the rows below it."""

    __slots__ = ()


class Grid(NamedTuple):
    """In each row, a name and then figures."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    names: int = 1
    """The columns, from the first, that hold words."""


def grids(result: Result) -> list[Grid]:
    found: Iterator[Grid] = iter(())
    match result:
        case Comparison():
            found = _comparison(result)
        case Ranking():
            found = _ranking(result)
        case Scores():
            found = _scores(result)
        case WinRates():
            found = _win_rates(result)
    return [grid for grid in found if grid.rows]


def leading_grids(result: Result) -> list[Grid]:
    """The one or two that a screen has room for."""
    found: list[Grid] = []
    match result:
        case Comparison():
            changes = changes_grid(result)
            rows = [row for row in changes.rows if not isinstance(row[1], Title)]
            found = [changes._replace(rows=rows)]
        case Ranking():
            firsts = [(model, said[0]) for model, said in result.distinctions.items()]
            found = [
                _ranks(result, with_others=False),
                Grid(["Model", "Against the rest"], firsts, names=2),
            ]
        case Scores() | WinRates():
            found = grids(result)[: 2 if result.pairs else 1]
    return [grid for grid in found if grid.rows]


def remarks(result: Result) -> list[str]:
    """Its notes, and how to read its figures."""
    if not isinstance(result, DistanceResult):
        return [*result.notes, OVER_QUESTIONS]
    order = wording.on_ranking(result) if isinstance(result, Ranking) else []
    has_distances = not (isinstance(result, Comparison) and result.split)
    return [
        *order,
        *result.notes,
        *[explained(result.measure)] * has_distances,
        wording.caveat(result),
    ]


def changes_grid(result: Comparison) -> Grid:
    rows: list[Sequence[object]] = []
    for title, change in wording.headed(result.changes):
        if title:
            rows.append(["", Title(title), "", "", ""])
        values = (value(result.unit(change.trait), side.mean) for side in (change.a, change.b))
        unit = result.units.get(change.trait) or f"of {change.a.n:,}"
        rows.append([wording.where(change), change.description, *values, _UNITS.get(unit, unit)])
    labels = (model.label for model in result.models)
    return Grid(["Where", "What changed", *labels, ""], rows, names=2)


def measures_grid(result: Comparison) -> Grid:
    def remark(each: Measured) -> str:
        if not each.tested:
            return "not tested"
        is_changed = any(c.confirmed and c.trait == each.trait for c in result.changes)
        return "a change" if is_changed else "no change confirmed"

    return Grid(
        ["Scores and costs", "", *(model.label for model in result.models)],
        [
            [each.trait + " (seconds)" * (each.unit == "seconds"), remark(each)]
            + ["unknown" if x is None else value(each.unit, x) for x in (each.a, each.b)]
            for each in result.measures
        ],
        names=2,
    )


def _comparison(result: Comparison) -> Iterator[Grid]:
    yield measures_grid(result)
    scale = {f"On {wording.usual(result)}": result.baseline, SELF_DISTANCE: result.self_distance}
    yield Grid(
        ["How far apart the answers are", _DISTANCE, "Questions"],
        [(name, interval(e), e.n) for name, e in scale.items() if e],
    )
    groups = ("Topics tested", result.themes), ("Topics tested together", result.distinguishers)
    for title, findings in groups:
        yield Grid(
            [title, _DISTANCE, "Questions", "Stands out"],
            [
                (f.title, interval(f.distance), f.distance.n, "yes" if f.confirmed else "no")
                for f in findings
            ],
        )


def _ranks(result: Ranking, *, with_others: bool) -> Grid:
    others = result.other_orders if with_others else {}
    return Grid(
        [
            "Model",
            "Rank",
            result.range_title,
            "Score",
            *(f"Rank by {ORDER_NAMES[name]}" for name in others),
        ],
        [
            [r.model, r.rank, f"{r.rank_low}–{r.rank_high}", f"{r.score:z.3f}"]
            + [order.index(r.model) + 1 for order in others.values()]
            for r in result.ranking
        ],
    )


def _ranking(result: Ranking) -> Iterator[Grid]:
    matrix = result.matrix
    yield _ranks(result, with_others=True)
    yield Grid(["The distances show", "Models"], result.kinships[:_MOST_KINSHIPS], names=2)
    yield Grid(
        ["Model", "Against the rest"],
        [(model, _first_few(said)) for model, said in result.distinctions.items()],
        names=2,
    )
    if len(order := [matrix.models.index(row.model) for row in result.ranking]) > _LARGEST_MATRIX:
        return

    def cell(i: int, j: int) -> str:
        return (
            "" if i == j else f"{matrix.distance[i][j]:z.3f}{' ' if matrix.measured[i][j] else '*'}"
        )

    yield Grid(
        ["Distance (* predicted)", *(f"{place} " for place in range(1, len(order) + 1))],
        [[f"{n} {matrix.models[i]}", *(cell(i, j) for j in order)] for n, i in enumerate(order, 1)],
    )


def _first_few(said: Sequence[str]) -> str:
    if len(said) > _MOST_SAID:
        said = [*said[:_MOST_SAID], f"The report has {len(said) - _MOST_SAID} more"]
    return "\n".join(f"{each}." for each in said)


def _scores(result: Scores) -> Iterator[Grid]:
    yield Grid(
        ["Model", "Score [95% interval]", "Questions", "Unparsed"],
        [(m.model, interval(m.score), m.score.n, m.unparsed) for m in result.best_first],
    )
    columns = 3 if any(pair.samples_saved_interval for pair in result.pairs) else 2
    yield Grid(
        ["Pair", "Difference", "Samples saved"][:columns],
        [
            (f"{p.a} − {p.b}", interval(p.difference), percent(p.samples_saved_interval))[:columns]
            for p in result.pairs
        ],
    )
    labels = [model.model for model in result.best_first][:_MOST_BY_TOPIC]
    yield Grid(
        ["Topic", *labels],
        [
            [row.topic, *(interval(row.scores[m]) if m in row.scores else "" for m in labels)]
            for row in result.topics
        ],
    )
    yield Grid(
        ["Unparsed", "Question", "Answer", "Gold"],
        [
            (u.model, u.question_id, wording.both_ends(" ".join(u.answer.split()), 90), u.gold[:40])
            for u in result.unparsed_answers[:: 1 + len(result.unparsed_answers) // _UNPARSED]
        ],
        names=4,
    )


def _win_rates(result: WinRates) -> Iterator[Grid]:
    yield Grid(
        ["Model", "Rank", "Win rate [95% interval]", "Questions"],
        [(r.model, r.rank, interval(r.win_rate), r.win_rate.n) for r in result.ranking],
    )
    yield Grid(
        ["Pair", "Wins", "Ties", "Losses"],
        [(f"{p.a} against {p.b}", p.wins, p.ties, p.losses) for p in result.pairs],
    )
