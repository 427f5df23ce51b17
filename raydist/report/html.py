"""A result as one HTML file that works offline."""

from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from raydist.analysis import notes, summaries, verdicts
from raydist.analysis.ranking_notes import ORDER_NAMES
from raydist.errors import RaydistError
from raydist.report import charts, examples, pictures, wording
from raydist.report.plain import visible
from raydist.report.side_by_side import side_by_side
from raydist.report.topic_map import topic_map
from raydist.results import Comparison, Result
from raydist.results.common import UNREPORTED
from raydist.store import RunFolder, open_folder
from raydist.store.results import transcript_of
from raydist.store.transcript import Transcript


def page_of(result: Result, folder: RunFolder) -> str:
    """A run's page. Only a comparison's shows the answers."""
    return render_html(result, transcript_of(result, folder) if result.study == "compare" else None)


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


def render_html(result: Result, transcript: Transcript | None = None) -> str:
    environment = Environment(
        loader=PackageLoader("raydist.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["interval"] = summaries.interval
    environment.globals |= {"examples": examples, "pictures": pictures, "verdicts": verdicts}
    environment.globals["order_names"] = ORDER_NAMES
    parts: dict[str, object] = dict.fromkeys(["topics", "answers", "progress"])
    if isinstance(result, Comparison) and transcript:
        parts = {
            "topics": topic_map(result, transcript),
            "answers": side_by_side(result, transcript),
            "progress": charts.search_progress(result, transcript),
        }
    page = environment.get_template(f"{result.study}.html").render(
        r=result, wording=wording, charts=charts, notes=notes, summaries=summaries, **parts
    )
    return visible(page)
