"""A result for the terminal. All text goes through `plain`, so none of it is read as markup."""

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table

from raydist.report.grids import Grid, grids, remarks
from raydist.report.plain import plain
from raydist.report.wording import gate, shortened
from raydist.results import Comparison, Example, Result

_EXAMPLES = 3


def render_terminal(result: Result) -> RenderableType:
    examples = result.examples[:_EXAMPLES] if isinstance(result, Comparison) else []
    parts: list[RenderableType] = [
        plain(f"\n{result.summary}\n", "bold"),
        *map(_table, grids(result)),
    ]
    if examples:
        parts += [plain("The most different answers\n", "bold"), *map(_example, examples)]
    parts += [plain(f"• {remark}") for remark in remarks(result)]
    if outcome := gate(result):
        parts.append(plain(f"\n{outcome}", "bold"))
    calls = result.calls
    return Group(*parts, plain(f"\nGenerations: {calls.made:,} made, {calls.reused:,} reused."))


def _table(grid: Grid) -> Group:
    padding = (0, 1) if len(grid.headings) <= 6 else 0
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding)
    table.add_column(plain(grid.headings[0]), overflow="fold")
    for heading in grid.headings[1:]:
        table.add_column(plain(heading), justify="right", no_wrap=True)
    for name, *figures in grid.rows:
        table.add_row(plain(name), *(plain(f, "bold red" if f == "yes" else "") for f in figures))
    return Group(table, "")


def _example(example: Example) -> RenderableType:
    table = Table(box=box.SQUARE, expand=True)
    for label in example.answers:
        table.add_column(plain(label), ratio=1, overflow="fold")
    table.add_row(*(plain(shortened(answer)) for answer in example.answers.values()))
    question = plain(f"{shortened(example.question)} (distance {example.distance:.3f})", "italic")
    return Group(question, table, "")
