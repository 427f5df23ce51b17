"""Models, and the registry of the engines that run them.

To add an engine, write a subclass of `engine.Engine`, and give it an entry in `ENGINES`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class EngineKind:
    """Where an engine is implemented, and what it takes."""

    path: str = ""
    """Its class, as `module:name`. It is imported on use, since some take seconds."""
    keys: tuple[str, ...] = ()
    """The keys of a model that it takes, beyond those that all engines do."""
    local: bool = False
    """It loads a checkpoint, where other engines call an API."""
    batches: int = 3
    """The batches that a replica works on at once, so that one slow answer doesn't idle it."""
    refused_quants: Mapping[str, str] = field(default_factory=dict)
    """For each `quant` that it can't make, what to do instead. `{}` is the model's name."""
    extra: str | None = None
    """The optional package that it needs, which is also the name of raydist's extra for it."""
    deployed: bool = False
    """It names an application that Serve already runs, on one of the other engines."""
    saved: bool = False
    """It names a file of answers, and nothing runs."""


_ASKING_KEYS = ("max_tokens", "template_args")
_CHECKPOINT_KEYS = ("quant", "dtype", "revision", "adapter", "gpus", *_ASKING_KEYS)
_API_KEYS = ("base_url", "api", "api_key_env", "headers", "extra_body", "concurrency", "timeout")
ENGINES = {
    "hf": EngineKind(
        "raydist.models.hf.engine:HfEngine",
        _CHECKPOINT_KEYS,
        local=True,
        batches=1,
        refused_quants={"awq": "quant=awq needs vLLM. Write vllm:{}, or use nf4 or int8"},
    ),
    "vllm": EngineKind(
        "raydist.models.vllm.engine:VllmEngine",
        (*_CHECKPOINT_KEYS, "engine_args"),
        local=True,
        refused_quants={
            "int8": "vLLM can't make an int8 build. Name a saved one, or use the hf engine"
        },
        extra="vllm",
    ),
    "openai": EngineKind("raydist.models.openai:OpenAiEngine", (*_API_KEYS, *_ASKING_KEYS)),
    "serve": EngineKind(keys=_ASKING_KEYS, deployed=True),
    "saved": EngineKind(keys=("model",), saved=True),
    "python": EngineKind(keys=("concurrency",)),
}
DEFAULT_ENGINE = "hf"
