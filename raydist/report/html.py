"""A result as one HTML file that works offline."""

from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from raydist.errors import RaydistError
from raydist.evidence.stored import stored_evidence
from raydist.evidence.table import Evidence
from raydist.report import charts, evaluation, examples, grids, notes, verdict, wording
from raydist.report.gate import gate_text
from raydist.report.plain import visible
from raydist.report.ranking import ORDER_NAMES
from raydist.report.side_by_side import side_by_side
from raydist.report.topic_map import topic_map
from raydist.results.common import UNREPORTED, Result
from raydist.results.comparison import Comparison
from raydist.store import RunFolder, open_folder


def page_of(result: Result, folder: RunFolder) -> str:
    """A run's page. Only a comparison's shows the answers."""
    return render_html(
        result, stored_evidence(result, folder) if result.study == "compare" else None
    )


def framed(result: Result) -> str | None:
    """The report for a notebook, in a frame that keeps its styles to itself and runs nothing."""
    if result.study in UNREPORTED:
        return None
    try:
        with (folder := open_folder(result.out)).visit():
            page = page_of(result, folder)
    except RaydistError:
        page = render_html(result)
    style = "width: 100%; height: 640px; border: 1px solid #d9dee6; background: white"
    return f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(page)}"></iframe>'


def render_html(result: Result, evidence: Evidence | None = None) -> str:
    environment = Environment(
        loader=PackageLoader("raydist.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["interval"] = evaluation.interval
    environment.globals |= {"examples": examples, "grids": grids, "verdict": verdict}
    environment.globals["order_names"] = ORDER_NAMES
    parts: dict[str, object] = dict.fromkeys(["topics", "answers", "progress"])
    if isinstance(result, Comparison) and evidence:
        parts = {
            "topics": topic_map(result, evidence),
            "answers": side_by_side(result, evidence),
            "progress": charts.search_progress(result, evidence),
        }
    page = environment.get_template(f"{result.study}.html").render(
        r=result, gate=gate_text(result), wording=wording, charts=charts, notes=notes, **parts
    )
    return visible(page)
