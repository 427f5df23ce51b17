"""The commands that show or make files, and need no study."""

import io
import json
import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

import typer

import raydist
from raydist.cli.app import Config, Json, app, show
from raydist.cli.options import with_options
from raydist.cli.progress import shown_progress
from raydist.errors import RaydistError
from raydist.report.plain import visible
from raydist.settings.gathering import gather

Run = Annotated[str, typer.Argument(help="A run's folder, or s3://BUCKET/NAME.")]


@app.command()
@with_options
def questions(file: str, as_json: Json = False, **options: Any) -> None:
    """Show how a file of questions is read."""
    from raydist.grading.prompts import shown
    from raydist.readers.questions import read_questions

    settings = gather("questions", [], None, options)
    found, notes = read_questions(file, settings.reading, settings.gold_as)
    if as_json:
        fields = ("id", "text", "choices", "gold", "topic")
        listed = [
            {name: getattr(question, name) for name in fields}
            | {"messages": [message.to_dict() for message in question.messages]}
            | {"tools": None, "response_format": None}
            | json.loads(question.options or "{}")
            for question in found
        ]
        print(json.dumps({"questions": listed, "notes": notes}, indent=2))
        return
    for question in found:
        known = {"id": question.id, "topic": question.topic, "gold": question.gold}
        heading = ", ".join(f"{name}: {value}" for name, value in known.items() if value)
        print(visible(f"[{heading}]\n{replace(question, text=shown(question)).in_brief}\n"))
    print(visible("\n".join([*notes, f"Questions: {len(found):,}."])))


@app.command()
@with_options
def topics(
    source: Annotated[str, typer.Argument(help="icd10, general, or a file.")] = "icd10",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show a topic tree, as a study would use it."""
    settings = gather("topics", [], None, options)
    chosen = settings.model_dump(include={"include", "exclude", "nonspecific"})
    tree = raydist.load_topics(source, reading=settings.reading, **chosen)
    if as_json:
        nodes = [node._asdict() for node in tree.nodes]
        print(json.dumps({"nodes": nodes, "notes": list(tree.about.notes)}, indent=2))
        return
    for node in tree.nodes:
        title = node.name if node.id.endswith(node.name) else f"{node.id}  {node.name}"
        print(visible("  " * len(tree.ancestors(node.id)) + title))
    count = f"{len(tree.leaves):,} topics to write questions on."
    print(visible("\n".join(["", *tree.about.notes, count])))


@app.command()
@with_options
def write(
    model: Annotated[str | None, typer.Argument(help="The writer, as for --writer.")] = None,
    config: Config = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Write questions to a file, to read and edit before `--questions` asks them."""
    settings = gather("write", [model] if model else [], config, options)
    from raydist.studies.write import run_write

    with shown_progress() as progress:
        result = run_write(settings, progress)
    if as_json or settings.dry_run:
        show(result, as_json)
        return
    shown = [f"[{q['id']}: {q['topic']}]\n{q['question']}\n" for q in result.questions[:20]]
    print(visible("\n".join([*shown, *result.notes, result.summary])))


@app.command()
@with_options
def answer(
    model: Annotated[str | None, typer.Argument(help="As for compare.")] = None,
    config: Config = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Take a snapshot: write one model's answers to a file, which saved:FILE reads."""
    settings = gather("answer", [model] if model else [], config, options)
    from raydist.studies.answer import run_answer

    with shown_progress() as progress:
        result = run_answer(settings, progress)
    if as_json or settings.dry_run:
        show(result, as_json)
        return
    print(visible("\n".join([*result.notes, result.summary])))


@app.command()
def report(
    folder: Run,
    format: Annotated[
        Literal["text", "md", "html", "json"], typer.Option(help="md fits a pull request.")
    ] = "text",
    as_json: Json = False,
) -> None:
    """Print a stored run, with no model and no Ray. As text or html, it also renews report.html."""
    from raydist.report.gate import outdated
    from raydist.report.html import page_of
    from raydist.report.markdown import render_markdown
    from raydist.store import open_folder
    from raydist.store.results import is_unfinished, stored_result

    result = stored_result(run := open_folder(folder))
    result = outdated(result) if is_unfinished(run) else result
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty() and format != "text":
        sys.stdout.reconfigure(encoding="utf-8")  # A file's, whatever the terminal takes.
    if format == "md":
        print(render_markdown(result), end="")
        return
    if format != "json" and not as_json:
        page = None
        # Without its store, or where it can't be written, a run keeps the page that it has.
        with suppress(RaydistError), run.visit() if result.transcript else nullcontext():
            run.write("report.html", page := page_of(result, run))
        if format == "html":
            page = page or run.read("report.html").decode()
            print(f"Report: {result.out}/report.html" if sys.stdout.isatty() else page)
            return
    show(result, as_json or format == "json")


@app.command()
def export(
    folder: Run,
    format: Annotated[Literal["csv", "jsonl", "parquet"], typer.Option()] = "csv",
) -> None:
    """Write a run's evidence, questions, answers and distances as tables, and a blinded sheet."""
    from raydist.report.export import export as export_run

    print(visible("\n".join(export_run(folder, format))))
