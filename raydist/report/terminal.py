"""A result on one screen. All text goes through `plain`, so none of it is read as markup."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from raydist.report.evaluation import interval
from raydist.report.examples import leading_examples, pieces
from raydist.report.gaps import gap_warnings
from raydist.report.gate import GateText, gate_text
from raydist.report.grids import Grid, leading_grids
from raydist.report.notes import is_warning
from raydist.report.plain import plain
from raydist.report.wording import usual
from raydist.results.common import Result
from raydist.results.comparison import Comparison, Quote

_FEWEST_LINES, _MOST_LINES, _LINES_IN_A_LOG = 24, 40, 30
_LINES_BELOW = 2  # A gate's outcome once more, and the shell's prompt.
_FEWEST_ROWS = 3
_CONTEXT = re.compile("\n\n(?:Since then|Earlier|Tools):")  # As `Question.in_brief` heads it.
_COLOURS = {"passed": "green", "failed": "red", "inconclusive": "yellow"}


def render_terminal(result: Result, console: Console) -> str:
    """The outcome, as many of the changes as there is room for, an example and the warnings.

    Rules and warnings are never left out, so many of those can overflow the screen.
    """
    height = min(max(console.height, _FEWEST_LINES), _MOST_LINES)
    room = (height if console.is_terminal else _LINES_IN_A_LOG) - _LINES_BELOW
    grids = leading_grids(result)
    most = max(_FEWEST_ROWS, min(room, sum(len(grid.rows) for grid in grids)))
    # Rows go first, and then the empty lines between the blocks.
    for gap, rows in product(["\n", ""], range(most, _FEWEST_ROWS - 1, -1)):
        with console.capture() as drawn:  # Rich would exit by itself at a closed pipe.
            for block in _blocks(result, grids, rows, console.width):
                console.print(block)
                console.out(gap, end="")
            console.print(plain(_footer(result)), soft_wrap=True)
        if len(lines := drawn.get().splitlines()) <= room:
            break
    return "\n".join(line.rstrip() for line in lines)


def _blocks(
    result: Result, grids: Sequence[Grid], rows: int, width: int
) -> Iterator[RenderableType]:
    if gate := gate_text(result):
        yield _gate(gate)
    yield plain(" ".join([result.summary, *_on_the_distance(result)]), "" if gate else "bold")
    for grid in grids:
        if rows > 0:
            yield _table(grid, rows, width)
        rows -= len(grid.rows)
    if isinstance(result, Comparison):
        for title, example in leading_examples(result, 1)[:1]:
            yield _example(title, example, width)
    if warnings := [*filter(is_warning, result.notes), *gap_warnings(result)]:
        yield Group(*(plain(warning, "yellow") for warning in warnings))


def _gate(gate: GateText) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for outcome, rule, reason in gate.lines:
        said = Text.assemble(plain(f"{rule}:", "bold"), " ", plain(reason))
        table.add_row(plain(f"  {outcome}", _COLOURS[outcome]), said)
    headline = plain(gate.headline, f"bold {_COLOURS[gate.outcome]}")
    return Group(headline, *map(plain, gate.doubts), table)


def _on_the_distance(result: Result) -> list[str]:
    """Where no change is listed, the distance is all that says how large the difference is."""
    if not isinstance(result, Comparison) or result.changes or not result.baseline:
        return []
    return [f"On {usual(result)}, the answers are {interval(result.baseline)} apart."]


def _table(grid: Grid, most: int, width: int) -> RenderableType:
    rows = grid.rows if len(grid.rows) <= most + 1 else grid.rows[:most]
    table = Table(box=None, pad_edge=False, padding=(0, 1), header_style="bold underline")
    for at, heading in enumerate(grid.headings):
        if at < grid.names:
            table.add_column(plain(heading), overflow="fold")
        else:  # A figure stays whole, and a long label above it does not.
            least = max(len(str(row[at])) for row in rows)
            own = max(least, min(len(heading), width // (5 if grid.names > 1 else 3)))
            table.add_column(_label(heading, own), justify="right", width=own, overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    rest = len(grid.rows) - len(rows)
    return Group(table, plain(f"The report has {rest:,} more.", "dim")) if rest else table


def _label(label: str, most: int) -> Text:
    """A model's name without its middle, if it is too long. Related models differ at an end."""
    start = most // 3
    return plain(label if len(label) <= most else f"{label[:start]}…{label[start + 1 - most :]}")


def _example(title: str, example: Quote, width: int) -> RenderableType:
    """A line for the question, and one for each answer, from near where the two differ."""
    widest = min(max(map(len, ["Question", *example.answers])), width // 3)
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, width=widest + 2)
    table.add_column(no_wrap=True, width=(room := max(10, width - widest - 4)))
    table.add_row("  Question", _line([(_CONTEXT.split(example.question)[0], False)]))
    by_place = enumerate(zip(*example.answers.values(), strict=False))
    shared = next((at for at, characters in by_place if len({*characters}) > 1), 0)
    for label in example.answers:
        shown = _line([*pieces(example, label, room, "the report", shared)])
        table.add_row(Text("  ") + _label(label, widest), shown)
    heading = _line([(title, False)])
    heading.stylize("bold")
    heading.truncate(width, overflow="ellipsis")
    return Group(heading, table)


def _line(parts: Sequence[tuple[str, bool]]) -> Text:
    line = Text.assemble(*(plain(text, "reverse" if marked else "") for text, marked in parts))
    return Text(" ").join(filter(None, line.split("\n"))) or plain("(blank)")


def _footer(result: Result) -> str:
    calls, page = result.calls, f"Report: {result.out}/report.html"
    made = f"Generations: {calls.made:,} made, {calls.reused:,} reused.\n"
    return made + page if calls.made or calls.reused else page
