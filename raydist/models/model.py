"""A model pinned to its weights or its endpoint."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from raydist import keys
from raydist.errors import InputError, gist
from raydist.keys import digest
from raydist.models.checkpoint import Checkpoint, find_checkpoint
from raydist.models.spec import ModelSpec
from raydist.results import ModelInfo


class Served(NamedTuple):
    """The Serve application that already hosts a model, and what each replica reserves."""

    app: str
    cpus: float
    gpus: float


@dataclass(frozen=True)
class Model:
    """A model that can be called, under the label that it has in a study."""

    spec: ModelSpec
    label: str
    identity: str
    """Covers all that decides its answers but the request. One identity, one deployment."""
    checkpoint: Checkpoint | None = None
    adapter: Checkpoint | None = None
    vocabulary: str | None = None
    """Local models with equal vocabularies can be coupled."""
    served: Served | None = None

    @property
    def info(self) -> ModelInfo:
        revision = self.checkpoint.revision if self.checkpoint else None
        identity = keys.prompted_model(self.identity, self.spec.system)
        return ModelInfo(
            label=self.label, spec=str(self.spec), revision=revision, identity=identity
        )

    def without_system_prompt(self) -> "Model":
        return replace(self, spec=self.spec.model_copy(update={"system": None}))


def resolve(spec: ModelSpec, label: str) -> Model:
    """Pin `spec` to a revision. It reads a few small files, and calls no endpoint."""
    if spec.kind.saved:
        raise InputError(f"{spec} can only give the answers that it holds. Name a live model.")
    if spec.function:
        return Model(spec, label, keys.function_model(spec.function.fingerprint, label))
    if not spec.kind.local:
        return Model(spec, label, keys.remote_model(spec))
    checkpoint = find_checkpoint(spec.name, spec.revision)
    _check_generates(checkpoint)
    adapter = find_checkpoint(spec.adapter, None, "adapter_config.json") if spec.adapter else None
    if spec.quant == "awq" and not (checkpoint.read_json("config.json") or {}).get(
        "quantization_config"
    ):
        raise InputError(f"{spec.name} is not quantised. For quant=awq, name an AWQ checkpoint.")
    identity = keys.local_model(spec, checkpoint.revision, adapter.revision if adapter else None)
    return Model(spec, label, identity, checkpoint, adapter, _vocabulary(checkpoint))


def _check_generates(checkpoint: Checkpoint) -> None:
    config = checkpoint.read_json("config.json") or {}
    kinds = config.get("architectures") or []
    heads = ("CausalLM", "LMHead", "ConditionalGeneration")
    if kinds and not any(head in kind for kind in kinds for head in heads):
        raise InputError(
            f"{checkpoint.location} is a {kinds[0]}, which does not generate text. "
            "Name a chat, base or encoder-decoder language model."
        )


@cache
def _vocabulary(checkpoint: Checkpoint) -> str:
    """A digest of the ordinary tokens. Fine-tunes add special ones, and can still be coupled."""
    if tokenizer := checkpoint.read_json("tokenizer.json"):
        vocab = tokenizer["model"]["vocab"]
        tokens = set(vocab) if isinstance(vocab, dict) else {token for token, _ in vocab}
        added = {token["content"] for token in tokenizer.get("added_tokens", [])}
    else:
        from transformers import AutoTokenizer  # Seconds to import, so only as a last resort.

        try:
            loaded = AutoTokenizer.from_pretrained(checkpoint.folder())
        except Exception as error:
            raise InputError(
                f"{checkpoint.location} has no tokenizer that loads ({gist(error, 120)}). "
                "Save one beside the weights."
            ) from None
        tokens, added = set(loaded.get_vocab()), set(loaded.get_added_vocab())
    return digest(sorted(tokens - added))
