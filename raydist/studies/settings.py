"""Each study's options. The command line, the config file and the Python API all read these."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from raydist.errors import InputError
from raydist.models.spec import ModelSpec, parse_model
from raydist.readers.layout import Reading
from raydist.studies.options import Options, Terms, flag


class ClusterSettings(Options):
    """The options of anything that calls models."""

    address: str | None = Field(
        None, description="A Ray cluster to join, as HOST:PORT or auto. Default: start one here."
    )
    max_loaded: int | None = Field(
        None, ge=1, description="The most local models to keep loaded. Default: as many as fit."
    )
    max_calls: int | None = Field(
        None, ge=0, description="Stop before making more calls than this, retries included."
    )
    dry_run: bool = Field(
        False, description="Show the calls, tokens, prompts and hosts to expect, and call nothing."
    )

    @property
    def cluster(self) -> str | None:
        """The address to join. A `serve:` model implies a cluster."""
        named = [*self.models, *filter(None, (getattr(self, o) for o in self.model_options))]
        served = any(spec.engine == "serve" for spec in named)
        return self.address or (os.environ.get("RAY_ADDRESS", "auto") if served else None)


class Settings(ClusterSettings):
    """The options of every study that has models answer."""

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


class TopicOptions(TableOptions):
    include: Terms = Field(
        (), description="Keep only these topics: ids or names, or ICD-10 ranges such as A00-B49."
    )
    exclude: Terms = Field((), description="Leave these out. Both options can be repeated.")
    nonspecific: bool = Field(
        False, description="""Keep ICD-10's catch-all categories ("other...", "unspecified...")."""
    )


class WriterSettings(TopicOptions, ClusterSettings):
    """The options of anything that has questions written."""

    model_options = ("writer",)

    topics: str | None = Field(None, description="icd10, general, or a file. Default: icd10.")
    k: int = Field(2, ge=1, le=20, description="Topics in a question.")
    implausible: bool = Field(
        False, description="Allow ICD-10 tuples that no one patient could have, by sex or age."
    )
    writer: ModelSpec | None = Field(
        None, description="The model that writes the questions. Default: the first model."
    )
    writer_prompt: str | None = Field(
        None, description="A file with your own prompt for it, with {topics} and maybe {example}."
    )
    writer_examples: str | None = Field(None, description="A file of questions for it to imitate.")
    writer_max_tokens: int = Field(256, ge=8, description="The writer's longest reply.")


class WriteSettings(WriterSettings):
    n: int = Field(20, ge=1, description="Questions to write.")
    out: str | None = Field(
        None,
        min_length=1,
        description="The file (.csv, .jsonl or .parquet), or a run's folder to hold questions.csv.",
    )


_TREE_COLUMNS = {"name", "parent", "children", "path", "levels"}
_FOR_WRITTEN_QUESTIONS = (
    "k budget baseline top confirm strategy writer writer_prompt writer_examples writer_max_tokens"
)


class SearchSettings(WriterSettings, Settings):
    """The options of studies that measure distances."""

    questions: str | None = Field(None, description="A file of your own questions, with no search.")
    answers: str | None = Field(None, description="A table of saved answers, instead of models.")
    budget: int = Field(600, ge=0, description="Questions for the search.")
    baseline: int = Field(200, ge=2, description="Questions on random tuples.")
    top: int = Field(10, ge=0, description="Tuples to measure again.")
    confirm: int = Field(30, ge=2, description="Fresh questions for each tuple and theme.")
    strategy: Literal["emd", "random", "bayes", "embed", "boost"] = Field(
        "emd", description="How to search."
    )
    distance: Literal["embedding", "lexical", "token", "kde"] | None = Field(
        None,
        description="embedding, lexical, token or kde. Default: embedding; lexical for rank "
        "--answers.",
    )
    embedder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="A sentence-transformers model."
    )
    fail_above: float | None = Field(
        None, description="Exit with 3 if a distance is above this, with 95% confidence."
    )

    @property
    def readings(self) -> tuple[Reading, Reading]:
        """For a file of questions or answers, and for the topics beside it."""
        columns = self.reading.columns
        trees = {name: columns[name] for name in columns.keys() & _TREE_COLUMNS}
        others = {name: columns[name] for name in columns.keys() - _TREE_COLUMNS}
        return replace(self.reading, columns=others), Reading(columns=trees)

    def unused_notes(self) -> list[str]:
        """For a study on questions or answers from a file."""
        fields = type(self).model_fields
        unused = [
            flag(o) for o in _FOR_WRITTEN_QUESTIONS.split() if getattr(self, o) != fields[o].default
        ]
        return [
            f"Every question in the file was used, so these did nothing: {', '.join(unused)}."
        ] * bool(unused)

    @property
    def passes(self) -> int:
        """Through a model, for each answer of a pair: the token distance has it followed too."""
        return 2 if self.distance == "token" else 1


class CompareSettings(SearchSettings):
    themes: int = Field(5, ge=0, description="Subtrees to measure again.")


class OrderOptions(BaseModel):
    model_config = ConfigDict(defer_build=True)

    strong: Terms = Field((), description="A model known to be strong, by label. Repeatable.")
    weak: Terms = Field((), description="A model known to be weak. Repeatable.")
    order: Literal["consensus", "known", "paper", "length"] | None = Field(
        None,
        description="consensus, known, paper or length. Default: consensus; from distances alone, "
        "known if there are known models, and otherwise paper.",
    )


class RankSettings(OrderOptions, SearchSettings):
    pairs: float = Field(1.0, gt=0, le=1, description="The share of the pairs to measure.")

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
