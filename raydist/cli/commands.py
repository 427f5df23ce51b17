"""The commands that run a study."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any

import typer

from raydist.cli.app import Config, Json, app, show, until_the_pipe_closes
from raydist.cli.options import with_options
from raydist.cli.progress import shown_progress
from raydist.imports import bulk_load
from raydist.report.plain import visible
from raydist.settings import Settings
from raydist.settings.gathering import gather

_EXIT_CODES = {"failed": 3, "inconclusive": 4}

Models = Annotated[
    list[str] | None,
    typer.Argument(
        help="Each is [ENGINE:]NAME[,key=value...], such as org/model,quant=nf4 or "
        "openai:name,base_url=http://127.0.0.1:8080/v1, or saved:FILE for a table or a log.",
        show_default=False,
    ),
]


def _add_study(name: str, summary: str) -> None:
    """Add the command of a study that takes models."""

    def command(
        models: Models = None, config: Config = None, as_json: Json = False, **options: Any
    ) -> None:
        _run(gather(name, models or [], config, options), as_json)

    command.__name__ = name
    app.command(help=summary)(with_options(command))


_add_study(
    "compare", "Find whether, where and how two models differ, and confirm it on fresh questions."
)
_add_study("rank", "Map and order many models, or the answers that they gave.")
_add_study("score", "Score models against gold answers, with coupled sampling.")
_add_study("winrate", "Rank models by a judge's verdicts on their answers, or by people's.")


@app.command()
@with_options
def complete(
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="Runs' folders, or tables with model_a, model_b and distance."),
    ] = None,
    config: Config = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Join stored runs or tables of distances into one matrix, complete it, and rank."""
    _run(gather("complete", [], config, options | {"sources": sources or None}), as_json)


def _run(settings: Settings, as_json: bool) -> None:
    with shown_progress() as progress:
        # Seconds of imports, during which the progress is already showing.
        with bulk_load():
            from raydist.report.gate import gate_text

            study = import_module(f"raydist.studies.{settings.study}")
        if settings.study == "complete":
            result = study.run_complete(settings, progress)
        else:
            result = study.prepare(settings).run(progress)
    with until_the_pipe_closes():  # The gate decides the exit code all the same.
        show(result, as_json)
    if (gate := gate_text(result)) and gate.outcome in _EXIT_CODES:
        with suppress(BrokenPipeError):
            # The reasons are for a log. On a screen, they are just above.
            said = gate.headline if sys.stdout.isatty() and not as_json else str(gate)
            print(f"raydist: {visible(said)}", file=sys.stderr, flush=True)
        raise typer.Exit(_EXIT_CODES[gate.outcome])
