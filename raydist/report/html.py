"""A result as one HTML file that works offline."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from raydist.report import charts, evaluation_wording, wording
from raydist.results import Result


def render_html(result: Result) -> str:
    environment = Environment(
        loader=PackageLoader("raydist.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["interval"] = wording.interval
    page = environment.get_template(f"{result.study}.html").render(
        r=result, wording=wording, charts=charts, evaluation=evaluation_wording
    )
    return wording.visible(page)
