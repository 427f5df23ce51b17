"""Gathering options from a call and a config file, and writing them back as a command."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from raydist.errors import InputError, suggest
from raydist.models.spec import ModelLike, ModelSpec, parse_model
from raydist.readers.config import read_config


def _as_terms(value: Any) -> Any:
    return [str(term) for term in (value if isinstance(value, list | tuple | set) else [value])]


Terms = Annotated[tuple[str, ...], BeforeValidator(_as_terms)]


_FILES = (
    "answers",
    "questions",
    "sources",
    "verdicts",
    "topics",
    "writer_prompt",
    "writer_examples",
)


def _beside(path: str, folder: Path) -> str:
    """A file that a config file names is looked for beside it first."""
    if (
        folder == Path()
        or "://" in path
        or path in ("icd10", "general")
        or not (folder / path).exists()
    ):
        return path
    return str(folder / path)


def _named(model: ModelLike, _: Path) -> ModelSpec:
    return ModelSpec(name=str(model) or "?")


def flag(option: str) -> str:
    return f"-{option}" if len(option) == 1 else f"--{option.replace('_', '-')}"


class Options(BaseModel):
    """The options of anything that gives a result."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    model_options: ClassVar[tuple[str, ...]] = ()
    """Options whose value is a model."""
    logistics: ClassVar[set[str]] = {
        "out",
        "address",
        "max_loaded",
        "fail_above",
        "max_calls",
        "dry_run",
    }
    """Options that can't change what is measured."""

    models: tuple[ModelSpec, ...] = ()
    out: str | None = Field(
        None,
        min_length=1,
        description="The run's folder, or s3://BUCKET/NAME. Default: one under runs/ that this "
        "command finds again.",
    )
    seed: int = Field(0, description="Decides the topics, the questions and the sampling noise.")

    @classmethod
    def gather(
        cls, models: Sequence[ModelLike], config: str | Path | None, options: Mapping[str, Any]
    ) -> Self:
        """`models` and `options` override the config file. An option that is None is not set."""
        values: dict[str, Any] = {}
        if config is not None:
            values = cls._parsed(read_config(Path(config)), Path(config).parent, f"{config}: ")
        values |= cls._parsed(
            {**options, "models": list(models) or options.get("models")}, Path(), ""
        )
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ")
            if not problem["loc"]:
                raise InputError(reason) from None
            wrong = f"{flag(str(problem['loc'][0]))} can't be {problem['input']!r}"
            raise InputError(f"{wrong}: {reason.replace('Input', 'it', 1)}.") from None

    @classmethod
    def _parsed(cls, given: Mapping[str, Any], folder: Path, where: str) -> dict[str, Any]:
        values = {name: value for name, value in given.items() if value is not None}
        if sides := [values.pop(side) for side in ("a", "b") if side in values]:
            values.setdefault("models", sides)
        for name, value in values.items():
            if name not in cls.model_fields:
                raise InputError(
                    f"{where}Unknown option {name!r}. {suggest(name, cls.model_fields)}"
                )
            if name == "models":
                listed = value if isinstance(value, list | tuple) else [value]
                # Beside saved answers, a model is only a name in the file.
                parse = _named if values.get("answers") else parse_model
                values[name] = [parse(model, folder) for model in listed]
            elif name in cls.model_options:
                values[name] = parse_model(value, folder)
            elif name in _FILES:
                values[name] = [_beside(str(v), folder) for v in _as_terms(value)]
                values[name] = values[name] if name == "sources" else values[name][0]
            elif isinstance(value, Path):
                values[name] = str(value)
        return values

    def described(self, *, defaults: bool = True) -> dict[str, Any]:
        """The options that decide the result, in a form that a config file takes."""
        values = self.model_dump(mode="json", exclude=self.logistics, exclude_defaults=not defaults)
        values["models"] = [model.essence for model in self.models]
        return values | {
            o: getattr(self, o).essence for o in self.model_options if getattr(self, o)
        }

    def command(self, study: str) -> str:
        """A shell command with these options."""
        given = self.model_dump(exclude_defaults=True, exclude={"models", "sources"})
        sources = list(getattr(self, "sources", ()))
        words = ["raydist", "complete" if sources else study, *sources, *map(str, self.models)]
        for name in given:
            value = getattr(self, name)
            for item in value if isinstance(value, tuple) else [value]:
                words += [flag(name)] if item is True else [flag(name), str(item)]
        return shlex.join(words)
