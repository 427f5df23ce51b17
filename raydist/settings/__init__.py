"""A study's options. The command line, the config file and the Python API all read this class."""

import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf

from raydist.distances import DEFAULT_DISTANCE, DEFAULTS, DISTANCES, FASTEST_DISTANCE
from raydist.errors import InputError
from raydist.functions import Function
from raydist.models.mappings import without_values
from raydist.models.spec import ModelSpec, labels_for, parse_model
from raydist.readers.layout import Reading
from raydist.search import DEFAULT_STRATEGY, STRATEGIES
from raydist.settings.commands import LOGISTICS, MODEL_OPTIONS, OPTIONS, flag
from raydist.traits import FORMS, TRAITS


def as_terms(value: Any) -> list[str]:
    """One value or several, as a list of texts. A mapping stands for terms of NAME=VALUE."""
    if isinstance(value, Mapping):
        return [f"{name}={each}" for name, each in value.items()]
    if isinstance(value, list | tuple | set):
        return [term for each in value for term in as_terms(each)]
    return [str(value)]


def _either(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}"


def _one_of(registry: Iterable[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in registry:
            raise ValueError(f"it should be {_either(map(repr, registry))}")
        return name

    return AfterValidator(check)


Terms = Annotated[tuple[str, ...], BeforeValidator(as_terms)]
Files = str | tuple[str, ...] | None
_TREE_COLUMNS = ("name", "parent", "children", "path", "levels")
_OWN_SAMPLES = "".join(f"; {d.samples} for {name}" for name, d in DISTANCES.items() if d.samples)


@dataclass(frozen=True)
class Objects:
    """What a call from Python brings that no text can stand for."""

    frames: dict[str, bytes] = field(default_factory=dict)
    """By the names that the options have for them."""
    traits: dict[str, Function] = field(default_factory=dict)
    distance: Function | None = None


class Settings(BaseModel):
    """Every option, validated. A command takes those that `commands.OPTIONS` lists for it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    study: str = "compare"
    models: tuple[ModelSpec, ...] = ()
    sources: Terms = ()
    objects: InstanceOf[Objects] = Field(default_factory=Objects, exclude=True, repr=False)
    out: str | None = Field(
        None,
        min_length=1,
        description="The run's folder, or s3://BUCKET/NAME. Default: one under runs/ that this "
        "command finds again.",
    )
    seed: int = Field(0, description="Decides the topics, the questions and the sampling noise.")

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
    fresh: bool = Field(
        False, description="Ask API models again, though the run's folder has their answers."
    )
    max_questions: int | None = Field(
        None, ge=2, description="Ask at most this many of your questions, picked at random."
    )

    temperature: float = Field(0.7, ge=0, le=100, description="For the answers.")
    top_p: float = Field(1.0, gt=0, le=1, description="Nucleus sampling, for the answers.")
    max_tokens: int | None = Field(
        None,
        ge=1,
        description="The longest answer. Default: 2,048 on your own questions or under a gate, "
        "and otherwise 256.",
    )
    samples: int | None = Field(
        None,
        ge=1,
        description="Answers a model gives each question. Default: 1; 2 for uncoupled "
        f"distances{_OWN_SAMPLES}.",
    )
    independent: bool = Field(False, description="Give each model its own sampling noise.")

    column: Terms = Field((), description="Which column is which, as in answer=Reply. Repeatable.")
    separator: str | None = Field(None, description="Between a text file's cells.")
    encoding: str | None = Field(None, description="A text file's, such as cp1251.")
    sheet: str | None = Field(None, description="A workbook's sheet.")

    include: Terms = Field(
        (), description="Keep only these topics: ids or names, or ICD-10 ranges such as A00-B49."
    )
    exclude: Terms = Field((), description="Leave these out. Both options can be repeated.")
    nonspecific: bool = Field(
        False, description="""Keep ICD-10's catch-all categories ("other...", "unspecified...")."""
    )
    topics: str | None = Field(
        None,
        description="icd10, general, a file, or auto, which clusters your own questions. "
        "Default: icd10.",
    )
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
    n: int = Field(20, ge=1, description="Questions to write.")

    questions: Files = Field(None, description="A file of your own questions. Repeatable.")
    answers: Files = Field(None, description="Saved answers, instead of models. Repeatable.")
    budget: int = Field(600, ge=0, description="The most questions for the search.")
    baseline: int | None = Field(
        None, ge=2, description="Questions on random tuples. Default: 100; 200 for rank."
    )
    top: int = Field(10, ge=0, description="Tuples to measure again.")
    themes: int = Field(5, ge=0, description="Subtrees to measure again.")
    confirm: int = Field(30, ge=2, description="The most fresh questions for a tuple or theme.")
    strategy: Annotated[str, _one_of(STRATEGIES)] = Field(
        DEFAULT_STRATEGY, description=f"How to search. One of: {', '.join(STRATEGIES)}."
    )
    distance: Annotated[str, _one_of(DISTANCES)] | None = Field(
        None,
        description=f"{_either(DISTANCES)}. Default: {DEFAULT_DISTANCE}; {FASTEST_DISTANCE} for "
        "rank on saved answers.",
    )
    embedder: str = Field(
        DEFAULTS["embedder"],
        description="A sentence-transformers model. In other scripts, a multilingual one stands in "
        "for the default.",
    )
    nli: str = Field(
        DEFAULTS["nli"], description="For --distance meaning: a model that tells contradictions."
    )

    trait: Terms = Field(
        (), description="A trait of your own, as NAME=REGEX: 'apologises=(?i)sorry'. Repeatable."
    )
    seek: str | None = Field(
        None, description="Search for the topics on which B shows this trait more than A does."
    )
    by: Terms = Field(
        (), description="Also look for changes within each value of this column. Repeatable."
    )
    measure: Terms = Field(
        (), description="A column of the answers to compare: numbers, or labels. Repeatable."
    )
    join: str | None = Field(
        None,
        min_length=1,
        description="Pair saved answers by this column alone, whatever their texts. Default: "
        "task_id, if there is one.",
    )
    unpaired: bool = Field(
        False, description="The two sides are a random split of traffic, and share no cases."
    )
    explainer: ModelSpec | None = Field(
        None, description="A model that proposes traits in words, and marks answers for them."
    )

    max_rise: Terms = Field(
        (),
        description="TRAIT=MARGIN, as in declines=2% or length=20%: the most that it may rise "
        f"from A to B. Repeatable. The traits: {', '.join([*TRAITS, *FORMS])}, or your own.",
    )
    max_drop: Terms = Field((), description="The same for a drop, as in correct=2%. Repeatable.")
    never: Terms = Field(
        (), description="Fail if any answer of B has this trait, as in tool:refund. Repeatable."
    )
    fail_on: Terms = Field(
        (),
        description="A trait, or any. Fail if a change in it is confirmed, and pass if it is shown "
        "to be within 10 points, or 20% of an amount. Repeatable.",
    )
    fail_above: float | None = Field(
        None,
        description="Fail if a distance or a rise in blank answers is shown to be above this, and "
        "pass if the overall distance is shown to be below it.",
    )
    alpha: float = Field(
        0.05, ge=0.0001, le=0.05, description="The run's chance of any false alarm, at most 0.05."
    )

    strong: Terms = Field((), description="A model known to be strong, by label. Repeatable.")
    weak: Terms = Field((), description="A model known to be weak. Repeatable.")
    order: Literal["consensus", "known", "paper", "length"] | None = Field(
        None,
        description="consensus, known, paper or length. Default: consensus; from distances alone, "
        "known if there are known models, and otherwise paper.",
    )
    pairs: float = Field(1.0, gt=0, le=1, description="The share of the pairs to measure.")

    gold_as: Literal["letter", "text", "from0", "from1"] | None = Field(
        None,
        description="How a gold names its choice: letter, text, from0 or from1. Default: detected.",
    )
    stop_early: bool = Field(False, description="Stop once the models' order is settled.")
    judge: ModelSpec | None = Field(
        None, description="A model that says which of two answers is better, in both orders."
    )
    verdicts: Files = Field(None, description="A table of people's verdicts, instead of a judge.")

    @property
    def specs(self) -> list[ModelSpec]:
        """The models in every role."""
        return [*filter(None, [*self.models, self.writer, self.judge, self.explainer])]

    @property
    def cluster(self) -> str | None:
        """The cluster to join, if any. A model that is already served implies one."""
        served = any(spec.kind.deployed for spec in self.specs)
        return self.address or (os.environ.get("RAY_ADDRESS", "auto") if served else None)

    @property
    def saved(self) -> list[ModelSpec]:
        return [spec for spec in self.models if spec.kind.saved]

    @property
    def live(self) -> list[ModelSpec]:
        """Beside `--answers`, the models are only names in a file."""
        return [] if self.answers else [spec for spec in self.models if not spec.kind.saved]

    @property
    def has_saved(self) -> bool:
        return bool(self.answers or self.saved)

    def named(self, option: str) -> str:
        """The files of an option, for a message."""
        return " and ".join(as_terms(getattr(self, option) or ()))

    @property
    def reading(self) -> Reading:
        """The options for tables, as the readers take them."""
        if wrong := [term for term in self.column if "=" not in term]:
            raise InputError(f"--column takes OURS=THEIRS, such as answer=Reply, not {wrong[0]!r}.")
        columns: dict[str, str] = {}
        for ours, _, theirs in (term.partition("=") for term in self.column):
            if (first := columns.setdefault(ours := ours.strip(), theirs)) != theirs:
                by = f" To look within both, give --by {first} --by {theirs}." * (ours == "topic")
                raise InputError(f"--column sets {ours} twice. Keep one.{by}")
        frames = self.objects.frames
        return Reading(self.separator, self.encoding, self.sheet, columns, frames, self.join)

    @property
    def readings(self) -> tuple[Reading, Reading]:
        """`reading`, divided between a file of questions or answers and the topics beside it."""
        columns = self.reading.columns
        trees = {n: columns[n] for n in _TREE_COLUMNS if n in columns and self.takes("topics")}
        others = {name: column for name, column in columns.items() if name not in trees}
        return replace(self.reading, columns=others), Reading(columns=trees)

    @property
    def own_traits(self) -> dict[str, str]:
        """Each `--trait` as it was given, by its name."""
        terms = {term.partition("=")[0].strip(): term for term in self.trait}
        return terms | {name: name for name in self.objects.traits}

    @property
    def named_traits(self) -> set[str]:
        """The traits that the user asked about, which a result always lists."""
        bounded = (term.rpartition("=")[0].strip() for term in (*self.max_rise, *self.max_drop))
        others = (*self.measure, *self.fail_on, *self.never, *filter(None, [self.seek]))
        return {*self.own_traits, *bounded, *others}

    def takes(self, option: str) -> bool:
        return option in OPTIONS[self.study]

    def with_known_models_labelled(self) -> Self:
        """`--strong` and `--weak` as labels, since a model may also be named as it was given."""
        labels = dict(zip(self.live, known := labels_for(self.live), strict=True))

        def label(name: str) -> str:
            is_label = name in known or self.has_saved or not known
            return name if is_label else labels.get(parse_model(name), name)

        sides = {"strong": tuple(map(label, self.strong)), "weak": tuple(map(label, self.weak))}
        return self.model_copy(update=sides)

    def described(self, *, defaults: bool = True, secrets: bool = False) -> dict[str, Any]:
        """The options that decide the result, in a form that a config file takes.

        Only what is to be hashed may have the `secrets` among a model's settings.
        """
        names = [name for name in OPTIONS[self.study] if name not in LOGISTICS]
        values = self.model_dump(mode="json", exclude_defaults=not defaults)
        values["models"] = [model.essence(secrets=secrets) for model in self.models]
        helpers = {name: spec for name in MODEL_OPTIONS if (spec := getattr(self, name))}
        values |= {name: spec.essence(secrets=secrets) for name, spec in helpers.items()}
        values |= {"distance": self.objects.distance.name} if self.objects.distance else {}
        return {name: values[name] for name in names if name in values}

    def command(self) -> str:
        """The shell command that has these options."""
        given = self.model_dump(exclude_defaults=True, exclude={"models", "sources"})
        words = ["raydist", self.study, *self.sources, *map(self._word, self.models)]
        for name in filter(given.__contains__, OPTIONS[self.study]):
            value = getattr(self, name)
            for item in value if isinstance(value, tuple) else [value]:
                words += [flag(name)] if item is True else [flag(name), self._word(item)]
        return shlex.join(words)

    def _word(self, value: object) -> str:
        """Headers' values become variables, and those of models that differ in them, several."""
        sets = list(dict.fromkeys(spec.headers for spec in self.specs if spec.headers))
        if not (isinstance(value, ModelSpec) and value.headers and len(sets) > 1):
            return str(value)
        headers = without_values(value.headers, f"_{sets.index(value.headers) + 1}")
        return str(value.model_copy(update={"headers": headers}))
