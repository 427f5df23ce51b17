"""A result as Markdown that fits a pull request. Users' and models' text is escaped or fenced.

Many may read a pull request, so it has no system prompt, and none of a model's mappings.
"""

import re
import shlex
from collections.abc import Iterable, Iterator

from raydist.models.mappings import HIDDEN, MAPPINGS
from raydist.report.examples import excerpt, leading_examples
from raydist.report.gate import gate_text
from raydist.report.grids import Grid, Title, changes_grid, grids, remarks
from raydist.report.notes import blanks_of, is_warning
from raydist.report.plain import visible
from raydist.report.wording import changes_hold, shortened
from raydist.results.common import Result
from raydist.results.comparison import Comparison, Quote

_EXAMPLES, _ROWS, _REMARKS = 3, 40, 15
# A word joiner after @ and # keeps them from calling a person or linking an issue.
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@\u2060", "#": "\\#\u2060"}
_SPECIAL = re.compile(r"[<>&@#\\`*_~|$]|\](?=[(\[:])|\[(?![-\d])|:(?=[/\w]+[:/])|(?<=www)\.")
_OWN_SETTINGS = re.compile(rf"(,(?:system|{'|'.join(MAPPINGS)})=).*", re.DOTALL)
_SYSTEM_PROMPT = re.compile(r"^(system|developer): .*", re.MULTILINE)  # As `in_brief` has it.


def render_markdown(result: Result) -> str:
    labels = [model.label for model in result.models]
    subject = " against ".join(labels) if len(labels) == 2 else f"{len(labels)} models"
    blocks = [f"### raydist {result.study}: {_text(subject)}"]
    if gate := gate_text(result):
        rules = Grid(["Outcome", "Rule", "Why"], gate.lines, names=3)
        blocks += [f"**{gate.headline}**", *map(_text, gate.doubts)]
        blocks += [_table(rules, len(gate.lines), 600)] if gate.lines else []
    blocks.append(f"**{_text(result.summary)}**")
    if isinstance(result, Comparison):
        blocks += [_table(changes_grid(result))] if result.changes else []
        blocks += [changes_hold(result)] if any(c.confirmed for c in result.changes) else []
        if examples := leading_examples(result, _EXAMPLES):
            blocks.append(_folded("Examples", (b for each in examples for b in _example(*each))))
    blanks = blanks_of(result)
    blocks += [blanks and _text(f"Unanswered: {blanks}."), *map(_table, grids(result))]
    shown = sorted(remarks(result), key=is_warning)[-_REMARKS:]
    notes = "\n".join(f"- {_text(_without_complaints(remark, result))}" for remark in shown)
    command = shlex.join(_OWN_SETTINGS.sub(rf"\1{HIDDEN}", w) for w in shlex.split(result.command))
    blocks.append(_folded("Notes, and the command", [notes, _fenced(command, 4000)]))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _without_complaints(remark: str, result: Result) -> str:
    """A server's words may quote the request, and so a system prompt."""
    for said in (said for reasons in result.rejected.values() for said in reasons):
        remark = remark.replace(said, "a reason that the full report gives")
    return remark


def _text(value: object) -> str:
    line = " ".join(shortened(visible(str(value)), 600).split())
    return _SPECIAL.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), line)


def _fenced(text: str, most: int = 800) -> str:
    text = shortened(visible(text), most)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _folded(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def _table(grid: Grid, most: int = _ROWS, longest: int = 200) -> str:
    def written(cell: object) -> str:
        return f"**{cell}**" if isinstance(cell, Title) else _text(shortened(str(cell), longest))

    rows = [[*map(written, row)] for row in [grid.headings, *grid.rows[:most]]]
    rows.insert(1, ["---"] * grid.names + ["--:"] * (len(grid.headings) - grid.names))
    rest = len(grid.rows) - most
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return table + (f"\n\nThe report has {rest} more." if rest > 0 else "")


def _example(title: str, example: Quote) -> Iterator[str]:
    yield f"**{_text(title)}**"
    yield _fenced(_SYSTEM_PROMPT.sub(r"\1: …", example.question))
    for label in example.answers:
        yield f"Answer of {_text(label)}:"
        yield _fenced(excerpt(example, label, 700))
