"""What `--dry-run` prints."""

from textwrap import indent

from raydist.report.plain import visible
from raydist.report.wording import shortened
from raydist.results.common import Result
from raydist.results.forecast import Forecast


def render_forecast(forecast: Result) -> str:
    assert isinstance(forecast, Forecast)
    lines = []
    for each in forecast.expected:
        fewer = each.likely_calls and each.likely_calls < each.calls
        lines.append(
            f"{each.model} {each.role}: {each.calls:,} calls, with about {each.prompt_tokens:,} "
            f"tokens in and at most {each.completion_tokens:,} out."
            + (f" About {each.likely_calls:,} of the calls are likely." if fewer else "")
        )
        lines += [
            indent(shortened(p, 4000, "--json"), "  | ", lambda _: True) + "\n"
            for p in each.prompts
        ]
    hosts = [f"  {host}: {what}" for host, what in forecast.hosts.items()]
    lines += (
        ["Hosts that will receive text:", *hosts] if hosts else ["No text leaves this machine."]
    )
    return visible("\n".join([*lines, "", *forecast.notes, forecast.summary]))
