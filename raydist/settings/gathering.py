"""Gathering a study's settings from a call and a config file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from raydist.errors import InputError, suggest
from raydist.functions import Function
from raydist.hashing import file_digest
from raydist.models.spec import ModelLike, ModelSpec, parse_model
from raydist.readers.config import read_config
from raydist.readers.frames import as_lines, is_frame
from raydist.settings import Objects, Settings, as_terms
from raydist.settings.commands import MODEL_OPTIONS, OPTIONS, TABLES, TRAIT_RULES, flag

_FILE_OPTIONS = "answers questions sources verdicts topics writer_prompt writer_examples".split()
_OBJECTS = {"traits": "trait", "distance": "distance"}


def gather(
    study: str, models: Sequence[ModelLike], config: str | Path | None, options: Mapping[str, Any]
) -> Settings:
    """Validate a study's options. `models` and `options` override the file; None sets nothing."""
    _note_start(study, options)
    in_file = {} if config is None else read_config(Path(config))
    if not (options.get("out") or options.get("dry_run")):
        _note_start(study, in_file)
    values = _parsed(study, in_file, Path(config).parent, f"{config}: ") if config else {}
    given, objects = _without_objects({**options, "models": list(models) or options.get("models")})
    values = _overridden(values, _parsed(study, given))
    if unused := [
        name for name in _OBJECTS if getattr(objects, name) and _OBJECTS[name] not in OPTIONS[study]
    ]:
        raise InputError(f"Unknown option {unused[0]!r}. {suggest(unused[0], OPTIONS[study])}")
    try:
        return Settings(study=study, objects=objects, **values)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
        option = flag(str(problem["loc"][0]))
        raise InputError(f"{option} can't be {problem['input']!r}: {reason}.") from None


def _note_start(study: str, options: Mapping[str, Any]) -> None:
    """A run begins before its options are checked, so that an error leaves no earlier pass."""
    out = options.get("out")
    is_run = study in ("compare", "rank") and not options.get("dry_run")
    if is_run and out and isinstance(out, str | Path):
        from raydist.store import open_folder  # `--help` does without the store.
        from raydist.store.results import begin_run

        begin_run(open_folder(str(out)))


def _overridden(in_file: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The file's options under those `given`. A rule replaces only the file's on the same trait."""
    values = {**in_file, **given}
    for option in in_file.keys() & given.keys() & {*TRAIT_RULES}:
        terms = [*as_terms(in_file[option]), *as_terms(given[option])]
        by_trait = {t.rpartition("=")[0] if option.startswith("max") else t: t for t in terms}
        values[option] = [*by_trait.values()]
    return values


def _without_objects(given: Mapping[str, Any]) -> tuple[dict[str, Any], Objects]:
    """The options with a name in place of each data frame, and without functions as measures."""
    values, frames, traits = dict(given), dict[str, bytes](), dict[str, Function]()

    def named(table: Any, prefix: str = "") -> Any:
        if (lines := as_lines(table)) is None:
            return table
        frames[name := f"frame-{file_digest(lines)[:8]}"] = lines
        return prefix + name

    def each(tables: Any, prefix: str = "") -> Any:
        if isinstance(tables, list | tuple) and (prefix or any(map(is_frame, tables))):
            return [named(table, prefix) if is_frame(table) else table for table in tables]
        return named(tables, prefix)

    values |= {name: each(values[name]) for name in TABLES if name in values}
    values["models"] = each(values["models"], "saved:")
    for option in values.keys() & {"trait", "traits"}:
        listed = values[option] if isinstance(values[option], list | tuple) else [values[option]]
        values[option] = []
        for item in filter(None, listed):
            item = {Function(item).name: item} if callable(item) else item
            if isinstance(item, Mapping):
                traits |= {str(name): Function(v) for name, v in item.items() if callable(v)}
                item = {name: value for name, value in item.items() if not callable(value)}
            values[option].append(item)
        values[option] = values[option] or None
    distance = Function(values.pop("distance")) if callable(values.get("distance")) else None
    return values, Objects(frames, traits, distance)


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
                if any(callable(model) or str(model).startswith("saved:") for model in listed):
                    raise InputError(
                        "--answers takes the place of the models. Write it as saved:FILE."
                    )
                values[name] = [ModelSpec(name=str(model) or "?") for model in listed]
            else:
                values[name] = [parse_model(model, folder) for model in listed]
        elif name in MODEL_OPTIONS:
            values[name] = parse_model(value, folder)
        elif name in _FILE_OPTIONS:
            paths = [_located(path, folder) for path in as_terms(value)]
            if name != "sources" and not paths:
                raise InputError(f"{where}{flag(name)} is an empty list. Give it a file.")
            several = name == "sources" or (name in TABLES and len(paths) > 1)
            values[name] = paths if several else paths[0]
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
    if folder == Path() or "://" in path or path in ("icd10", "general", "auto"):
        return path
    return str(folder / path) if (folder / path).exists() else path
