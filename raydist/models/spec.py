"""A model as users name it: `[ENGINE:]NAME[,key=value...]`, or a mapping with the same keys."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from raydist.errors import InputError, suggest
from raydist.functions import Function
from raydist.models import DEFAULT_ENGINE, ENGINES, EngineKind
from raydist.models.mappings import (
    MAPPINGS,
    as_json,
    mark_of,
    without_secrets,
    without_values,
)
from raydist.readers.config import option_name
from raydist.readers.text import read_text

OPENAI_URL = "https://api.openai.com/v1"
PACE = ("concurrency", "timeout", "replicas", "gpus")
"""The keys that say how fast to run a model, and can't change its answers."""
LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_COMMON_KEYS = {"engine", "name", "label", "system", "replicas"}
_MARKS = ("engine", "quant", "dtype", "adapter", "revision", "base_url", "api")
_AZURE_QUERY = r"(?:api-version=[\w.-]+)?"
_SETTING = re.compile(r'\s*([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"\s*|([^,]*))(?:,|\Z)', re.DOTALL)


class ModelSpec(BaseModel):
    """A model's engine, name and keys, validated."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        arbitrary_types_allowed=True,
    )

    engine: str = DEFAULT_ENGINE
    name: str = Field(min_length=1)
    label: str | None = Field(None, min_length=1)
    system: str | None = None
    quant: Literal["nf4", "int8", "awq"] | None = None
    dtype: Literal["float32", "float16", "bfloat16"] | None = None
    revision: str | None = None
    adapter: str | None = None
    max_tokens: int | None = Field(None, ge=1)
    engine_args: str | None = Field(None, repr=False)
    template_args: str | None = Field(None, repr=False)
    extra_body: str | None = Field(None, repr=False)
    headers: str | None = Field(None, repr=False)
    base_url: str | None = None
    api: Literal["chat", "responses"] | None = None
    api_key_env: str | None = None
    concurrency: int = Field(8, ge=1, le=1024)
    timeout: float | None = Field(None, gt=0)
    gpus: float | None = Field(None, ge=0)
    replicas: int = Field(1, ge=1)
    model: str | None = Field(None, min_length=1)
    function: Function | None = Field(None, exclude=True)

    @field_validator(*MAPPINGS, mode="before")
    @classmethod
    def _as_json(cls, given: Any, info: ValidationInfo) -> str | None:
        return None if given is None else as_json(str(info.field_name), given)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.engine not in ENGINES:
            raise ValueError(f"engine: it should be one of {', '.join(ENGINES)}")
        if foreign := sorted(self._given().keys() - _COMMON_KEYS - set(self.kind.keys)):
            owner = next(engine for engine, kind in ENGINES.items() if foreign[0] in kind.keys)
            raise ValueError(
                f"{foreign[0]} does not apply to the {self.engine} engine. "
                f"Remove it, or write {owner}:{self.name}"
            )
        if self.kind.saved and (idle := sorted(self._given().keys() & {"system", "replicas"})):
            raise ValueError(f"{idle[0]} does not apply to answers that are saved. Remove it")
        if self.quant and self.quant in self.kind.refused_quants:
            raise ValueError(self.kind.refused_quants[self.quant].format(self.name))
        if self.gpus and self.gpus > 1 and self.gpus % 1:
            raise ValueError("gpus must be a share of one GPU, or a whole number")
        # Neither value is echoed: a key put in the wrong place must not reach a log.
        if self.api_key_env and not re.fullmatch(r"[A-Za-z_]\w*", self.api_key_env):
            raise ValueError("api_key_env takes the name of an environment variable, not the key")
        if self.base_url is not None:
            url = urlsplit(self.base_url)
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError("base_url must look like http://127.0.0.1:8080/v1")
            if url.username or url.password or not re.fullmatch(_AZURE_QUERY, url.query):
                raise ValueError(
                    "base_url can't hold a login, or any query but Azure's api-version. For a key, "
                    "use api_key_env or headers"
                )
        return self

    def _given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @property
    def kind(self) -> EngineKind:
        return ENGINES[self.engine]

    @property
    def is_at_openai(self) -> bool:
        return (self.base_url or OPENAI_URL).rstrip("/") == OPENAI_URL

    @property
    def calls_at_once(self) -> int:
        """The batches that a replica may have in hand. An API's may each be down to one reply."""
        return self.kind.batches * (1 if self.kind.local else max(8, self.concurrency))

    def essence(self, *, secrets: bool = False) -> str:
        """Its text, without its headers and the keys that only say how fast to run it."""
        kept = {k: v for k, v in self._given().items() if k not in (*PACE, "headers")}
        return ModelSpec(**kept).text(secrets=secrets)

    @property
    def body(self) -> dict[str, Any]:
        return dict(json.loads(self.extra_body or "{}"))

    @property
    def limit(self) -> int | None:
        """Its own limit on an answer's tokens, by any of its keys."""
        given = map(self.body.get, LIMITS) if self.extra_body else ()
        return next((limit for limit in given if isinstance(limit, int)), self.max_tokens)

    def __str__(self) -> str:
        """The text that `parse_model` reads back. It has no header's value, and no key or token."""
        return self.text(secrets=False)

    def text(self, *, secrets: bool) -> str:
        """As `str`, with or without the `secrets` in its mappings."""
        parts = [self.name if self.engine == DEFAULT_ENGINE else f"{self.engine}:{self.name}"]
        for key, value in self._given().items():
            if key not in ("engine", "name"):
                text = f"{value:g}" if isinstance(value, float) else str(value)
                if key == "headers":
                    text = without_values(text)
                elif key in MAPPINGS and not secrets:
                    text = without_secrets(text)
                if re.search(r'[,"]|^\s|\s$|^@', text) and key not in MAPPINGS:
                    text = '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
                parts.append(f"{key}={text}")
        return ",".join(parts)


ModelLike = str | Path | Mapping[str, Any] | ModelSpec | Callable[..., Any]


def parse_model(given: ModelLike, folder: Path = Path()) -> ModelSpec:
    """Read a model's text or mapping. A relative path is looked for in `folder` first."""
    if isinstance(given, ModelSpec):
        return given
    given = {"name": given} if callable(given) else given
    if isinstance(given, Mapping):
        fields = {option_name(key): value for key, value in given.items() if value is not None}
        fields = _from_files(fields, folder)
        if callable(named := fields.pop("name", None) or fields.pop("model", "")):
            function = Function(named)
            fields |= {"engine": "python", "name": function.name, "function": function}
        else:
            fields = _split(str(named), folder) | fields
    elif isinstance(given, str | Path):
        fields = _split(str(given), folder)
    else:
        raise InputError("A model is a name such as org/model,quant=nf4, or a mapping with `name`.")
    name = fields["name"]
    if not name:
        raise InputError("A model needs a name, such as HuggingFaceTB/SmolLM2-135M-Instruct.")
    if unknown := [key for key in fields if key not in ModelSpec.model_fields]:
        keys = [key for key in ModelSpec.model_fields if key not in ("engine", "name", "function")]
        raise InputError(f"Model {name}: unknown key {unknown[0]!r}. {suggest(unknown[0], keys)}")
    kind = ENGINES.get(str(fields.get("engine", DEFAULT_ENGINE)))
    if kind and kind.local and folder != Path():
        for key in ("name", "adapter"):
            if key in fields and (folder / str(fields[key])).is_dir():
                fields[key] = str(folder / str(fields[key]))
    if kind and kind.saved and folder != Path() and (folder / name).exists():
        fields["name"] = str(folder / name)
    if fields.get("engine") == "python" and not isinstance(fields.get("function"), Function):
        raise InputError(f"{name} is a function. Pass it to raydist from Python, as the model.")
    try:
        return ModelSpec(**fields)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{key}: " for key in problem["loc"])
        reason = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"Model {name}: {where}{reason}.") from None


def _split(text: str, folder: Path) -> dict[str, Any]:
    name, _, rest = text.strip().partition(",")
    if stray := re.search(rf"\s({'|'.join(ModelSpec.model_fields)})=", name):
        raise InputError(f"Model {name[: stray.start()]}: put a comma before {stray[1]}=.")
    fields: dict[str, Any] = {"name": name.strip()}
    if prefixed := re.fullmatch(r"([A-Za-z]\w+):(.*)", fields["name"]):
        engine = prefixed[1].lower()
        if engine not in ENGINES:
            raise InputError(f"Unknown engine {engine!r}. {suggest(engine, ENGINES)}")
        fields = {"engine": engine, "name": prefixed[2].strip()}
    while rest.strip():
        if not (match := _SETTING.match(rest)):
            raise InputError(
                f"Model {name}: expected key=value after a comma. A value with a comma goes in "
                """double quotes, as in 'model,system="Be brief, and kind."'."""
            )
        key, quoted = option_name(match[1]), match[2]
        if key in fields:
            raise InputError(f"Model {name}: {key} is set twice. Keep one.")
        if key in MAPPINGS and (end := _object_end(rest, match.start(3))):
            fields[key], rest = rest[match.start(3) : end], rest[end:].lstrip().removeprefix(",")
            continue
        if key in MAPPINGS and (match[3] or "").startswith("{"):
            raise InputError(
                f"Model {name}: {key} is not valid JSON. Its texts go in double quotes, and in a "
                f"""shell the model in single ones: 'NAME,{key}={{"key": "value"}}'."""
            )
        if quoted is None:
            fields |= _from_files({key: match[3].strip()}, folder)
        else:
            fields[key] = re.sub(r'\\(["\\])', r"\1", quoted)
        rest = rest[match.end() :]
    return fields


def _object_end(text: str, start: int) -> int | None:
    """Where the JSON object at `start` ends, if there is one. Its commas are its own."""
    if start >= 0 and text.startswith("{", start):
        with suppress(ValueError):
            return json.JSONDecoder().raw_decode(text, start)[1]
    return None


def _from_files(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The fields, with each value that is given as @FILE read from its file."""
    read = {}
    for key in ("system", *MAPPINGS):
        if str(fields.get(key, "")).startswith("@"):
            path = Path(fields[key][1:])
            read[key] = read_text(folder / path if (folder / path).exists() else path).strip()
    return fields | read


def labels_for(specs: Sequence[ModelSpec]) -> list[str]:
    """Each model's label: its own, or else its name, made unique by what sets it apart."""
    chosen = [spec.label for spec in specs if spec.label]
    if repeated := [label for label, count in Counter(chosen).items() if count > 1]:
        raise InputError(f"Two models have the label {repeated[0]!r}. Give each its own.")
    labels: list[str] = []
    for spec in specs:
        label = spec.label or spec.name
        namesakes = [other for other in specs if other.name == spec.name and not other.label]
        if not spec.label:
            marks = _marks(spec, namesakes)
            stem = label = f"{label} ({', '.join(marks)})" if marks else label
            copy = 1
            while label in labels or label in chosen:
                copy += 1
                label = f"{stem} #{copy}"
        labels.append(label)
    return labels


def _marks(spec: ModelSpec, namesakes: Sequence[ModelSpec]) -> list[str]:
    marks = []
    for key in (*_MARKS, "system", "max_tokens", *MAPPINGS):
        value, others = getattr(spec, key), [getattr(other, key) for other in namesakes]
        if value and any(other != value for other in others):
            words = {"system": "system prompt", "max_tokens": f"max_tokens={value}"}
            marks.append(mark_of(key, value, others) if key in MAPPINGS else words.get(key, value))
    return [*filter(None, marks)]
