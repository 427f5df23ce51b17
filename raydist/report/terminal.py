"""A result for the terminal. All text goes through `plain`, so none of it is read as markup."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from raydist.report.wording import CAVEAT, ESTIMATORS, interval, visible
from raydist.results import Comparison, Distinguisher, Example, Result, Theme

_EXAMPLES = 3
_ANSWER_LENGTH = 500


def plain(text: object, style: str = "") -> Text:
    return Text(visible(str(text)), style)


def render_terminal(result: Result) -> RenderableType:
    assert isinstance(result, Comparison)
    return Group(
        plain(f"\n{result.summary}\n", "bold"),
        *_comparison(result),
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
