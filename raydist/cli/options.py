"""Command-line options, made from the fields of `Settings` so that the two can't drift."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer

from raydist.settings import Settings
from raydist.settings.commands import (
    COMMON_OPTIONS,
    GATE_OPTIONS,
    OPTIONS,
    TABLE_OPTIONS,
    TABLES,
    flag,
)

F = TypeVar("F", bound=Callable[..., Any])

_GATE_PANEL = "The gate: exit 0 if it passes, 3 if it fails, 4 if inconclusive"
_OWN_HELP = {
    ("write", "out"): "The file (.csv, .jsonl or .parquet), or a run's folder for questions.csv.",
    ("answer", "out"): "The file to write: .jsonl, .csv or .parquet.",
    ("compare", "max_questions"): "Ask at most this many of your questions. A search picks which.",
    ("compare", "stop_early"): "Ask your questions in random order, until the outcome is settled.",
    ("score", "questions"): "A file of questions.",
    ("winrate", "questions"): "A file of questions.",
}


def with_options(command: F) -> F:
    """Pass a command each of its options in `**options`, as None where the user did not give it."""
    signature, study = inspect.signature(command), command.__name__
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    names = [name for name in OPTIONS[study] if Settings.model_fields[name].description]
    added = [_parameter(study, name) for name in sorted(names, key=COMMON_OPTIONS.__contains__)]
    command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    return command


def _parameter(study: str, name: str) -> inspect.Parameter:
    field = Settings.model_fields[name]
    kinds = [field.annotation, *get_args(field.annotation)]
    kind: Any = next((simple for simple in (bool, int, float) if simple in kinds), str)
    if get_origin(field.annotation) is tuple or name in TABLES:
        kind = list[str]
    text = _OWN_HELP.get((study, name), field.description or "")
    if field.default not in (None, ()) and kind is not bool and "Default:" not in text:
        text += f" Default: {field.default}."
    panel = "Options of every study" if name in COMMON_OPTIONS else None
    panel = "Reading a table" if name in TABLE_OPTIONS else panel
    panel = _GATE_PANEL if name in GATE_OPTIONS and "alpha" in OPTIONS[study] else panel
    spelling = f"{flag(name)}/--no-{flag(name)[2:]}" if kind is bool else flag(name)
    option = typer.Option(spelling, help=text, show_default=False, rich_help_panel=panel)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
