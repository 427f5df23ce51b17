"""A result as one HTML file that works offline."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from raydist.evidence.stored import stored_evidence
from raydist.evidence.table import Evidence
from raydist.report import charts, evaluation, examples, grids, notes, verdict, views, wording
from raydist.report.case_data import case_data
from raydist.report.gate import gate_text
from raydist.report.plain import visible
from raydist.report.ranking import ORDER_NAMES
from raydist.report.topic_map import topic_map
from raydist.results.common import UNREPORTED, Result
from raydist.results.comparison import Comparison
from raydist.store import RunFolder

_SCRIPTS = "elements data view selection diff texts steps detail list controls main".split()
"""The files of the page's one script, which share a scope. The last one starts it."""


def page_of(result: Result, folder: RunFolder) -> str:
    """A run's page, with its cases if the folder holds them."""
    return render_html(result, stored_evidence(result, folder))


def framed(result: Result) -> str | None:
    """The summary for a notebook, in a frame that keeps its styles to itself and runs nothing.

    It leaves the cases to report.html, since they would add megabytes to the notebook.
    """
    if result.study in UNREPORTED:
        return None
    page = render_html(result)
    style = "width: 100%; height: 640px; border: 1px solid #d9dee6"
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
    environment.tests["warning"] = notes.is_warning
    environment.globals |= {"examples": examples, "grids": grids, "verdict": verdict}
    environment.globals |= {"order_names": ORDER_NAMES, "views": views, "View": views.View}
    parts: dict[str, object] = dict.fromkeys(["topics", "progress", "cases"])
    if isinstance(result, Comparison) and evidence:
        parts["topics"] = topic_map(result, evidence)
        parts["progress"] = charts.search_progress(result, evidence)
    if evidence:
        parts |= {"cases": case_data(result, evidence), "script": _script()}
    page = environment.get_template(f"{result.study}.html").render(
        r=result, gate=gate_text(result), wording=wording, charts=charts, notes=notes, **parts
    )
    return visible(page)


class _Script(NamedTuple):
    text: str
    digest: str
    """By this the page's policy lets it run, and no other script."""


def _script() -> _Script:
    folder = files("raydist.report") / "templates" / "viewer"
    text = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    return _Script(text, b64encode(sha256(text.encode()).digest()).decode())
