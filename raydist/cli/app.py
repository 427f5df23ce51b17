"""The application that the commands join, and what they share."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import raydist

if TYPE_CHECKING:
    from raydist.results.common import Result

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})

Config = Annotated[Path | None, typer.Option(help="A YAML file of these options, and of `models`.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result alone, as JSON.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"raydist {raydist.__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find where language models disagree, without labels."""


@contextmanager
def until_the_pipe_closes() -> Iterator[None]:
    """End the block quietly if a reader of its output, such as `head`, has had enough."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # Python would flush to the pipe once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def show(result: "Result", as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
        return
    if result.study == "dry_run":
        from raydist.report.forecast import render_forecast

        print(render_forecast(result))
        return
    from rich.console import Console

    from raydist.report.terminal import render_terminal

    print(render_terminal(result, Console(highlight=False)))
