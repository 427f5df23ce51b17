"""A result for the terminal. All text goes through `plain`, so none of it is read as markup."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from raydist.report.wording import CAVEAT, ESTIMATORS, ORDERS, interval, visible
from raydist.results import Comparison, Distinguisher, Example, Ranking, Result, Theme

_LARGEST_MATRIX = 8
_EXAMPLES = 3
_ANSWER_LENGTH = 500


def plain(text: object, style: str = "") -> Text:
    return Text(visible(str(text)), style)


def render_terminal(result: Result) -> RenderableType:
    assert isinstance(result, Comparison | Ranking)
    return Group(
        plain(f"\n{result.summary}\n", "bold"),
        *(_comparison(result) if isinstance(result, Comparison) else _ranking(result)),
        *(plain(f"• {note}") for note in result.notes),
        plain(f"• {ESTIMATORS[result.measure.estimator]}"),
        plain(f"• {CAVEAT}"),
        plain(f"\nGenerations: {result.calls.made:,} made, {result.calls.reused:,} reused."),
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
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("Rank", justify="right")
    table.add_column("Model", overflow="fold")
    for heading in ("95% range", "Score", *(f"By {name}" for name in result.other_orders)):
        table.add_column(heading, justify="right", no_wrap=True)
    for row in result.ranking:
        others = (str(order.index(row.model) + 1) for order in result.other_orders.values())
        span = f"{row.rank_low}–{row.rank_high}"
        table.add_row(str(row.rank), plain(row.model), span, f"{row.score:z.3f}", *others)
    yield from (table, "")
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
