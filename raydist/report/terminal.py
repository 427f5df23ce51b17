"""A result for the terminal. All text goes through `plain`, so none of it is read as markup."""

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table

from raydist.report.examples import excerpt, leading_examples
from raydist.report.grids import Grid, changes_grid, grids, remarks
from raydist.report.plain import plain
from raydist.report.wording import CHANGES_HOLD, gate, shortened
from raydist.results.common import Result
from raydist.results.comparison import Comparison, Quote

_EXAMPLES = 2


def render_terminal(result: Result) -> RenderableType:
    parts: list[RenderableType] = [plain(f"\n{result.summary}\n", "bold")]
    if isinstance(result, Comparison):
        parts += [_table(changes_grid(result))] if result.changes else []
        parts += [plain(f"{CHANGES_HOLD}\n")] if any(c.confirmed for c in result.changes) else []
        parts += [_example(*each) for each in leading_examples(result, _EXAMPLES)]
    parts += map(_table, grids(result))
    parts += [plain(f"• {remark}") for remark in remarks(result)]
    if outcome := gate(result):
        parts.append(plain(f"\n{outcome}", "bold"))
    calls = result.calls
    return Group(*parts, plain(f"\nGenerations: {calls.made:,} made, {calls.reused:,} reused."))


def _table(grid: Grid) -> Group:
    padding = 0 if len(grid.headings) > 6 else (0, 1, 0, 0) if grid.names > 1 else (0, 1)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding)
    for at, heading in enumerate(grid.headings):
        if at < grid.names:
            table.add_column(plain(heading), overflow="fold")
        else:  # A figure stays whole, and a long heading folds above it.
            least = max(len(str(row[at])) for row in grid.rows)
            width = max(least, min(len(heading), 12 if len(grid.headings) > 4 else 24))
            table.add_column(plain(heading), justify="right", width=width, overflow="fold")
    for row in grid.rows:
        table.add_row(*(plain(cell, "bold red" if cell == "yes" else "") for cell in row))
    return Group(table, "")


def _example(title: str, example: Quote) -> RenderableType:
    table = Table(box=box.SQUARE, expand=True)
    for label in example.answers:
        table.add_column(plain(label), ratio=1, overflow="fold")
    table.add_row(*(plain(excerpt(example, label, 300)) for label in example.answers))
    question = plain(shortened(example.question, 300), "italic")
    return Group(plain(title, "bold"), question, table, "")
