"""A result for the terminal. All text goes through `plain`, so none of it is read as markup."""

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from raydist.report.examples import excerpt, leading_examples
from raydist.report.gate import GateText, gate_text
from raydist.report.grids import Grid, Title, changes_grid, grids, remarks
from raydist.report.plain import plain
from raydist.report.wording import changes_hold, shortened
from raydist.results.common import Result
from raydist.results.comparison import Comparison, Quote

_EXAMPLES = 2
_COLOURS = {"passed": "green", "failed": "red", "inconclusive": "yellow"}


def render_terminal(result: Result) -> RenderableType:
    parts = _gate(gate) if (gate := gate_text(result)) else []
    parts.append(plain(f"\n{result.summary}\n", "bold"))
    if isinstance(result, Comparison):
        parts += [_table(changes_grid(result))] if result.changes else []
        is_confirmed = any(change.confirmed for change in result.changes)
        parts += [plain(f"{changes_hold(result)}\n")] if is_confirmed else []
        parts += [_example(*each) for each in leading_examples(result, _EXAMPLES)]
    parts += map(_table, grids(result))
    parts += [plain(f"• {remark}") for remark in remarks(result)]
    calls = result.calls
    return Group(*parts, plain(f"\nGenerations: {calls.made:,} made, {calls.reused:,} reused."))


def _gate(gate: GateText) -> list[RenderableType]:
    parts: list[RenderableType] = [plain(gate.headline, f"bold {_COLOURS[gate.outcome]}")]
    parts += map(plain, gate.doubts)
    for outcome, rule, reason in gate.lines:
        parts.append(Text.assemble((f"  {outcome:<14}", _COLOURS[outcome]), plain(rule, "bold")))
        parts.append(Padding(plain(reason), (0, 0, 0, 16), expand=False))
    return parts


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
        table.add_row(*(plain(cell, _style(cell)) for cell in row))
    return Group(table, "")


def _style(cell: object) -> str:
    return "bold underline" if isinstance(cell, Title) else "bold red" if cell == "yes" else ""


def _example(title: str, example: Quote) -> RenderableType:
    table = Table(box=box.SQUARE, expand=True)
    for label in example.answers:
        table.add_column(plain(label), ratio=1, overflow="fold")
    table.add_row(*(plain(excerpt(example, label, 300)) for label in example.answers))
    question = plain(shortened(example.question, 300), "italic")
    return Group(plain(title, "bold"), question, table, "")
