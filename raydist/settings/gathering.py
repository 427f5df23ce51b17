"""Gathering a study's settings from a call and a config file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from raydist.errors import InputError, suggest
from raydist.models.spec import ModelLike, ModelSpec, parse_model
from raydist.readers.config import read_config
from raydist.settings import Settings, as_terms
from raydist.settings.commands import MODEL_OPTIONS, OPTIONS, flag

_FILE_OPTIONS = "answers questions sources verdicts topics writer_prompt writer_examples".split()


def gather(
    study: str, models: Sequence[ModelLike], config: str | Path | None, options: Mapping[str, Any]
) -> Settings:
    """Validate a study's options. `models` and `options` override the file; None sets nothing."""
    values: dict[str, Any] = {}
    if config is not None:
        values = _parsed(study, read_config(Path(config)), Path(config).parent, f"{config}: ")
    values |= _parsed(study, {**options, "models": list(models) or options.get("models")})
    try:
        return Settings(study=study, **values)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
        option = flag(str(problem["loc"][0]))
        raise InputError(f"{option} can't be {problem['input']!r}: {reason}.") from None


def _parsed(
    study: str, given: Mapping[str, Any], folder: Path = Path(), where: str = ""
) -> dict[str, Any]:
    """The options with their models parsed, and their files looked for in `folder` first."""
    values = {name: value for name, value in given.items() if value is not None}
    if sides := [values.pop(side) for side in ("a", "b") if side in values]:
        values.setdefault("models", sides)
    if "trait" in OPTIONS[study] and values.keys() & {"trait", "traits"}:
        values["trait"] = [t for name in ("trait", "traits") for t in _traits(values.pop(name, ()))]
    for name, value in values.items():
        if name not in OPTIONS[study]:
            raise InputError(f"{where}Unknown option {name!r}. {suggest(name, OPTIONS[study])}")
        if name == "models":
            listed = value if isinstance(value, list | tuple) else [value]
            if values.get("answers"):  # Beside saved answers, a model is only a name in the file.
                values[name] = [ModelSpec(name=str(model) or "?") for model in listed]
            else:
                values[name] = [parse_model(model, folder) for model in listed]
        elif name in MODEL_OPTIONS:
            values[name] = parse_model(value, folder)
        elif name in _FILE_OPTIONS:
            paths = [_located(path, folder) for path in as_terms(value)]
            if name != "sources" and not paths:
                raise InputError(f"{where}{flag(name)} is an empty list. Give it a file.")
            values[name] = paths if name == "sources" else paths[0]
        elif isinstance(value, Path):
            values[name] = str(value)
    return values


def _traits(given: Any) -> list[str]:
    """The user's traits as NAME=REGEX, which a config file or a call may give as a mapping."""
    if isinstance(given, list | tuple):
        return [term for each in given for term in _traits(each)]
    if not isinstance(given, Mapping):
        return [str(given)]
    if wrong := [name for name, pattern in given.items() if not isinstance(pattern, str)]:
        raise InputError(f"The trait {wrong[0]!r} must be a regular expression. Put it in quotes.")
    return [f"{name}={pattern}" for name, pattern in given.items()]


def _located(path: str, folder: Path) -> str:
    if folder == Path() or "://" in path or path in ("icd10", "general"):
        return path
    return str(folder / path) if (folder / path).exists() else path
