"""The commands."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

import raydist
from raydist.cli.options import with_options
from raydist.studies.settings import (
    CompareSettings,
    CompleteSettings,
    EvaluationSettings,
    Options,
    QuestionOptions,
    RankSettings,
    TopicOptions,
    WinrateSettings,
)

if TYPE_CHECKING:
    from raydist.cluster.work import Progress
    from raydist.results import Result

S = TypeVar("S", bound=Options)

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})

Models = Annotated[
    list[str] | None,
    typer.Argument(
        help="Each is [ENGINE:]NAME[,key=value...], such as org/model,quant=nf4 or "
        "openai:name,base_url=http://127.0.0.1:8080/v1.",
        show_default=False,
    ),
]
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


@app.command()
@with_options(QuestionOptions)
def questions(file: Path, as_json: Json = False, **options: Any) -> None:
    """Show how a file of questions is read."""
    from raydist.grading.marking import shown
    from raydist.readers.questions import read_questions
    from raydist.report.wording import visible

    settings = EvaluationSettings.gather([], None, options)
    found, notes = read_questions(file, settings.reading, settings.gold_as)
    if as_json:
        fields = ("id", "text", "choices", "gold", "topic")
        listed = [{name: getattr(question, name) for name in fields} for question in found]
        print(json.dumps({"questions": listed, "notes": notes}, indent=2))
        return
    for question in found:
        known = {"id": question.id, "topic": question.topic, "gold": question.gold}
        heading = ", ".join(f"{name}: {value}" for name, value in known.items() if value)
        print(visible(f"[{heading}]\n{shown(question)}\n"))
    print(visible("\n".join([*notes, f"Questions: {len(found):,}."])))


@app.command()
@with_options(TopicOptions)
def topics(
    source: Annotated[str, typer.Argument(help="The topic tree.")] = "icd10",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show a topic tree, as a study would use it."""
    from raydist.report.wording import visible

    given = {name: value for name, value in options.items() if value}
    tree = raydist.load_topics(source, **given)
    if as_json:
        print(json.dumps({"nodes": [node._asdict() for node in tree.nodes]}, indent=2))
        return
    for node in tree.nodes:
        print(visible(f"{'  ' * len(tree.ancestors(node.id))}{node.id}  {node.name}"))
    print(f"\n{len(tree.leaves):,} topics to write questions on.")


def _run(study: Callable[[S, "Progress"], "Result"], settings: S, as_json: bool) -> None:
    from rich.console import Console

    from raydist.cli.progress import shown_progress
    from raydist.report.terminal import render_terminal

    with shown_progress() as progress:
        result = study(settings, progress)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
        return
    Console(highlight=False).print(render_terminal(result))
    print(f"Report: {result.out}/report.html\nResult: {result.out}/result.json")
