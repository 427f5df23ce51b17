"""The commands that run a study."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from raydist.cli.app import Config, Json, app, show
from raydist.cli.options import with_options
from raydist.studies.options import Options
from raydist.studies.settings import (
    CompareSettings,
    CompleteSettings,
    EvaluationSettings,
    RankSettings,
    WinrateSettings,
)

if TYPE_CHECKING:
    from raydist.cluster.work import Progress
    from raydist.results import Result

S = TypeVar("S", bound=Options)
_GATE_CROSSED = 3

Models = Annotated[
    list[str] | None,
    typer.Argument(
        help="Each is [ENGINE:]NAME[,key=value...], such as org/model,quant=nf4 or "
        "openai:name,base_url=http://127.0.0.1:8080/v1.",
        show_default=False,
    ),
]


@app.command()
@with_options(CompareSettings)
def compare(
    models: Models = None, config: Config = None, as_json: Json = False, **options: Any
) -> None:
    """Find where two models disagree, and confirm it on fresh questions."""
    settings = CompareSettings.gather(models or [], config, options)
    from raydist.studies.compare import run_compare

    _run(run_compare, settings, as_json)


@app.command()
@with_options(RankSettings)
def rank(
    models: Models = None, config: Config = None, as_json: Json = False, **options: Any
) -> None:
    """Map and order many models, or the answers that they gave."""
    settings = RankSettings.gather(models or [], config, options)
    from raydist.studies.rank import run_rank

    _run(run_rank, settings, as_json)


@app.command()
@with_options(CompleteSettings)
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
    settings = CompleteSettings.gather([], config, options | {"sources": sources or None})
    from raydist.studies.complete import run_complete

    _run(run_complete, settings, as_json)


@app.command()
@with_options(EvaluationSettings)
def score(
    models: Models = None, config: Config = None, as_json: Json = False, **options: Any
) -> None:
    """Score models against gold answers, with coupled sampling."""
    settings = EvaluationSettings.gather(models or [], config, options)
    from raydist.studies.score import run_score

    _run(run_score, settings, as_json)


@app.command()
@with_options(WinrateSettings)
def winrate(
    models: Models = None, config: Config = None, as_json: Json = False, **options: Any
) -> None:
    """Rank models by a judge's verdicts on their answers, or by people's."""
    settings = WinrateSettings.gather(models or [], config, options)
    from raydist.studies.winrate import run_winrate

    _run(run_winrate, settings, as_json)


def _run(study: Callable[[S, "Progress"], "Result"], settings: S, as_json: bool) -> None:
    from raydist.cli.progress import shown_progress
    from raydist.report import wording

    with shown_progress() as progress:
        result = study(settings, progress)
    show(result, as_json)
    if (gate := getattr(result, "gate", None)) and gate.crossed:
        print(f"raydist: {wording.visible(wording.gate(result))}", file=sys.stderr)
        raise typer.Exit(_GATE_CROSSED)
