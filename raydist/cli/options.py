"""Command-line options, made from the fields of a settings class so that the two can't drift."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from raydist.studies.options import flag
from raydist.studies.settings import Settings, TableOptions

F = TypeVar("F", bound=Callable[..., Any])


def with_options(settings: type[BaseModel]) -> Callable[[F], F]:
    """Pass the command each field in its `**options`, as None where the user did not give it."""

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        fields = [item for item in settings.model_fields.items() if item[1].description]
        fields.sort(key=lambda item: item[0] in Settings.model_fields)
        added = [_parameter(name, field) for name, field in fields]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        return command

    return decorate


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    kinds = [field.annotation, *get_args(field.annotation)]
    kind: Any = next((simple for simple in (bool, int, float) if simple in kinds), str)
    if get_origin(field.annotation) is tuple:
        kind = list[str]
    text = field.description or ""
    if get_origin(field.annotation) is Literal:
        text += f" One of: {', '.join(get_args(field.annotation))}."
    if field.default not in (None, ()) and kind is not bool:
        text += f" Default: {field.default}."
    panel = "Options of every study" if name in Settings.model_fields else None
    panel = "Reading a table" if name in TableOptions.model_fields else panel
    spelling = f"{flag(name)}/--no-{flag(name)[2:]}" if kind is bool else flag(name)
    option = typer.Option(spelling, help=text, show_default=False, rich_help_panel=panel)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
