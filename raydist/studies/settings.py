"""A study's options. The command line, the config file and the Python API all read these."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from raydist.errors import InputError, suggest
from raydist.models.spec import ModelLike, ModelSpec, parse_model
from raydist.readers.config import read_config
from raydist.readers.layout import Reading


def _as_terms(value: Any) -> Any:
    return [str(term) for term in (value if isinstance(value, list | tuple | set) else [value])]


Terms = Annotated[tuple[str, ...], BeforeValidator(_as_terms)]


_FILES = ("answers", "questions", "sources", "verdicts")


def _beside(path: str, folder: Path) -> str:
    """A file that a config file names is looked for beside it first."""
    return str(folder / path) if "://" not in path and (folder / path).exists() else path


def flag(option: str) -> str:
    return f"-{option}" if len(option) == 1 else f"--{option.replace('_', '-')}"


class Options(BaseModel):
    """The options of anything that gives a result."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    model_options: ClassVar[tuple[str, ...]] = ()
    """Options whose value is a model."""
    logistics: ClassVar[set[str]] = {"out", "address", "max_loaded"}
    """Options that can't change the result."""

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
                values[name] = [parse_model(model, folder) for model in listed]
            elif name in cls.model_options:
                values[name] = parse_model(value, folder)
            elif name in _FILES:
                values[name] = [_beside(str(v), folder) for v in _as_terms(value)]
                values[name] = values[name] if name == "sources" else values[name][0]
            elif isinstance(value, Path):
                values[name] = str(value)
        return values

    def described(self) -> dict[str, Any]:
        """The options that decide the result, in a form that a config file takes."""
        values = self.model_dump(mode="json", exclude=self.logistics)
        values["models"] = [model.essence for model in self.models]
        return values | {
            o: getattr(self, o).essence for o in self.model_options if getattr(self, o)
        }


class Settings(Options):
    """The options of every study that calls models."""

    temperature: float = Field(0.7, ge=0, le=100, description="For the answers.")
    top_p: float = Field(1.0, gt=0, le=1, description="Nucleus sampling, for the answers.")
    max_tokens: int = Field(256, ge=1, description="The longest answer.")
    samples: int | None = Field(
        None,
        ge=1,
        description="Answers a model gives each question. Default: 1; 2 for uncoupled "
        "distances; 4 for kde.",
    )
    independent: bool = Field(False, description="Give each model its own sampling noise.")
    address: str | None = Field(
        None, description="A Ray cluster to join, as HOST:PORT or auto. Default: start one here."
    )
    max_loaded: int | None = Field(
        None, ge=1, description="The most local models to keep loaded. Default: as many as fit."
    )

    @property
    def cluster(self) -> str | None:
        """The address to join. A `serve:` model implies a cluster."""
        named = [*self.models, *filter(None, (getattr(self, o) for o in self.model_options))]
        served = any(spec.engine == "serve" for spec in named)
        return self.address or (os.environ.get("RAY_ADDRESS", "auto") if served else None)


class TopicOptions(BaseModel):
    model_config = ConfigDict(defer_build=True)

    include: Terms = Field(
        (), description="Keep only these chapters (IX), blocks, codes or ranges (A00-B49)."
    )
    exclude: Terms = Field((), description="Leave these out. Both options can be repeated.")
    nonspecific: bool = Field(
        False, description='Keep catch-all categories ("other...", "unspecified...").'
    )


class SearchSettings(TopicOptions, Settings):
    """The options of studies that search a topic tree."""

    model_options = ("writer",)

    topics: str = Field("icd10", description="The topic tree.")
    k: int = Field(2, ge=1, le=20, description="Topics in a question.")
    budget: int = Field(600, ge=0, description="Questions for the search.")
    baseline: int = Field(200, ge=2, description="Questions on random tuples.")
    top: int = Field(10, ge=0, description="Tuples to measure again.")
    confirm: int = Field(30, ge=2, description="Fresh questions for each tuple and theme.")
    strategy: Literal["emd", "random", "bayes", "embed", "boost"] = Field(
        "emd", description="How to search."
    )
    distance: Literal["embedding", "lexical", "token", "kde"] | None = Field(
        None,
        description="embedding, lexical, token or kde. Default: embedding, or lexical for saved "
        "answers.",
    )
    embedder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="A sentence-transformers model."
    )
    writer: ModelSpec | None = Field(
        None, description="The model that writes the questions. Default: the first model."
    )
    writer_max_tokens: int = Field(256, ge=8, description="The writer's longest reply.")

    @property
    def passes(self) -> int:
        """Through a model, for each answer of a pair: the token distance has it followed too."""
        return 2 if self.distance == "token" else 1


class CompareSettings(SearchSettings):
    themes: int = Field(5, ge=0, description="Subtrees to measure again.")


class TableOptions(BaseModel):
    """For a table that can be read in more than one way."""

    model_config = ConfigDict(defer_build=True)

    column: Terms = Field((), description="Which column is which, as in answer=Reply. Repeatable.")
    separator: str | None = Field(None, description="Between a text file's cells.")
    encoding: str | None = Field(None, description="A text file's, such as cp1251.")
    sheet: str | None = Field(None, description="A workbook's sheet.")

    @property
    def reading(self) -> Reading:
        if wrong := [term for term in self.column if "=" not in term]:
            raise InputError(f"--column takes OURS=THEIRS, such as answer=Reply, not {wrong[0]!r}.")
        columns = {term.partition("=")[0].strip(): term.partition("=")[2] for term in self.column}
        return Reading(self.separator, self.encoding, self.sheet, columns)


class OrderOptions(BaseModel):
    model_config = ConfigDict(defer_build=True)

    strong: Terms = Field((), description="A model known to be strong, by label. Repeatable.")
    weak: Terms = Field((), description="A model known to be weak. Repeatable.")
    order: Literal["consensus", "known", "paper", "length"] | None = Field(
        None,
        description="consensus, known, paper or length. Default: consensus; from distances alone, "
        "known if there are known models, and otherwise paper.",
    )


class RankSettings(TableOptions, OrderOptions, SearchSettings):
    pairs: float = Field(1.0, gt=0, le=1, description="The share of the pairs to measure.")
    answers: str | None = Field(None, description="A table of saved answers, instead of models.")

    def with_labels(self, labels: Iterable[str]) -> Self:
        """A known model may also be named as it was given."""
        given = dict(zip(self.models, known := list(labels), strict=True))

        def label(name: str) -> str:
            return name if name in known else given.get(parse_model(name), name)

        sides = {"strong": tuple(map(label, self.strong)), "weak": tuple(map(label, self.weak))}
        return self.model_copy(update=sides)


class QuestionOptions(TableOptions):
    gold_as: Literal["letter", "text", "from0", "from1"] | None = Field(
        None,
        description="How a gold names its choice: letter, text, from0 or from1. Default: detected.",
    )


class EvaluationSettings(QuestionOptions, Settings):
    questions: str | None = Field(None, description="A file of questions.")
    answers: str | None = Field(None, description="A table of saved answers, instead of models.")
    stop_early: bool = Field(False, description="Stop once the models' order is settled.")

    @property
    def question_reading(self) -> Reading:
        """With two files, the options for tables are for the answers."""
        return Reading() if self.answers else self.reading


class WinrateSettings(EvaluationSettings):
    model_options = ("judge",)

    judge: ModelSpec | None = Field(None, description="The model that compares the answers.")
    verdicts: str | None = Field(
        None, description="A table of people's verdicts, instead of a judge."
    )


class CompleteSettings(TableOptions, OrderOptions, Options):
    sources: Terms = ()
