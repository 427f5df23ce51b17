"""A result for the terminal. All text goes through `plain`, so none of it is read as markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from raydist.report.evaluation_wording import OVER_QUESTIONS, percent
from raydist.report.wording import CAVEAT, ORDERS, explained, interval, visible
from raydist.results import (
    Comparison,
    Distinguisher,
    Example,
    Ranking,
    Result,
    Scores,
    Theme,
    WinRates,
)

_LARGEST_MATRIX = 8
_EXAMPLES = 3
_ANSWER_LENGTH = 500


def plain(text: object, style: str = "") -> Text:
    return Text(visible(str(text)), style)


def render_terminal(result: Result) -> RenderableType:
    caveats = [OVER_QUESTIONS]
    if isinstance(result, Comparison | Ranking):
        caveats = [explained(result.measure), CAVEAT]
    bodies: dict[str, Callable[[Any], Iterator[RenderableType]]] = {
        "compare": _comparison,
        "rank": _ranking,
        "score": _scores,
        "winrate": _win_rates,
    }
    return Group(
        plain(f"\n{result.summary}\n", "bold"),
        *bodies[result.study](result),
        *(plain(f"• {note}") for note in (*result.notes, *caveats)),
        plain(f"\nGenerations: {result.calls.made:,} made, {result.calls.reused:,} reused."),
    )


def _grid(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Group:
    """A name, and then figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(plain(headings[0]), overflow="fold")
    for heading in headings[1:]:
        table.add_column(plain(heading), justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*map(plain, row))
    return Group(table, "")


def _scores(result: Scores) -> Iterator[RenderableType]:
    yield _grid(
        ["Model", "Score [95% interval]", "n", "Unparsed"],
        ((m.model, interval(m.score), m.score.n, m.unparsed) for m in result.best_first),
    )
    if result.pairs:
        yield _grid(
            ["Pair", "Difference", "Samples saved"],
            (
                (f"{p.a} − {p.b}", interval(p.difference), percent(p.samples_saved_interval))
                for p in result.pairs
            ),
        )


def _win_rates(result: WinRates) -> Iterator[RenderableType]:
    yield _grid(
        ["Model", "Rank", "Win rate [95% interval]", "n"],
        ((r.model, r.rank, interval(r.win_rate), r.win_rate.n) for r in result.ranking),
    )
    yield _grid(
        ["Pair", "Wins", "Ties", "Losses"],
        ((f"{p.a} against {p.b}", p.wins, p.ties, p.losses) for p in result.pairs),
    )


def _comparison(result: Comparison) -> Iterator[RenderableType]:
    scale = _table("For scale")
    scale.add_row(
        "Baseline: random topics", plain(interval(result.baseline)), str(result.baseline.n)
    )
    if own := result.self_distance:
        scale.add_row("Each model against itself, on other noise", plain(interval(own)), str(own.n))
    yield from (scale, "")
    if result.themes:
        yield from (_findings("Themes", result.themes), "")
    if result.distinguishers:
        yield from (_findings("Distinguishers", result.distinguishers), "")
    if result.examples:
        yield plain("The most different answers\n", "bold")
        yield from map(_example, result.examples[:_EXAMPLES])


def _ranking(result: Ranking) -> Iterator[RenderableType]:
    others = result.other_orders
    yield _grid(
        ["Model", "Rank", "95% range", "Score", *(f"By {name}" for name in others)],
        (
            [r.model, r.rank, f"{r.rank_low}–{r.rank_high}", f"{r.score:z.3f}"]
            + [order.index(r.model) + 1 for order in others.values()]
            for r in result.ranking
        ),
    )
    if len(result.ranking) <= _LARGEST_MATRIX:
        yield from (_matrix(result), "")
    yield plain(f"• {ORDERS[result.order]}")


def _matrix(result: Ranking) -> Table:
    matrix = result.matrix
    order = [matrix.models.index(row.model) for row in result.ranking]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    table.add_column("Distance (* filled in)", overflow="fold")
    for place in range(len(order)):
        table.add_column(f"{place + 1} ", justify="right", no_wrap=True)
    for place, i in enumerate(order):
        cells = [
            f"{matrix.distance[i][j]:z.3f}{' ' if matrix.measured[i][j] else '*'}" for j in order
        ]
        cells[place] = ""
        table.add_row(plain(f"{place + 1} {matrix.models[i]}"), *cells)
    return table


def _table(title: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, expand=True, show_edge=False, pad_edge=False)
    table.add_column(title, ratio=1, overflow="fold")
    table.add_column(plain("Distance [95% interval]"), no_wrap=True, min_width=23)
    table.add_column("n", justify="right", min_width=4)
    return table


def _findings(title: str, findings: Sequence[Theme | Distinguisher]) -> Table:
    table = _table(title)
    table.add_column("Confirmed")
    for finding in findings:
        table.add_row(
            plain(finding.title),
            plain(interval(finding.distance)),
            str(finding.distance.n),
            plain("yes", "bold red") if finding.confirmed else "no",
        )
    return table


def _example(example: Example) -> RenderableType:
    table = Table(box=box.SQUARE, expand=True)
    for label in example.answers:
        table.add_column(plain(label), ratio=1, overflow="fold")
    table.add_row(*(plain(_shortened(answer)) for answer in example.answers.values()))
    question = plain(f"{_shortened(example.question)} (distance {example.distance:.3f})", "italic")
    return Group(question, table, "")


def _shortened(text: str) -> str:
    return text if len(text) <= _ANSWER_LENGTH else text[:_ANSWER_LENGTH] + " [more in the report]"
