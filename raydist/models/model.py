"""A model pinned to its weights or its endpoint."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.hashing import digest
from raydist.models.chat import Chat, own_code
from raydist.models.checkpoint import Checkpoint, find_checkpoint
from raydist.models.identity import (
    configured_model,
    function_model,
    local_model,
    prompted_model,
    remote_model,
)
from raydist.models.ignored import check_applied
from raydist.models.request import Request, Sampling
from raydist.models.spec import ModelSpec
from raydist.results.common import ModelInfo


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
    day: str | None = None
    """The date that its chat template takes for today's."""

    @property
    def configured(self) -> str:
        """Its identity, with those of its own settings that go with each request."""
        return configured_model(self.identity, self.spec)

    @property
    def chat(self) -> Chat:
        assert self.checkpoint
        return Chat(self.checkpoint, self.adapter)

    def request(self, question: Question, seed: int, sampling: Sampling, **fields: Any) -> Request:
        """A request with the model's own settings."""
        if limit := (spec := self.spec).limit:
            sampling = replace(sampling, max_tokens=limit)
        fields |= {"template_args": spec.template_args, "day": self.day}
        return Request(question, seed, sampling, spec.system, **fields)

    @property
    def info(self) -> ModelInfo:
        revision = self.checkpoint.revision if self.checkpoint else None
        identity = prompted_model(self.configured, self.spec.system)
        return ModelInfo(
            label=self.label, spec=str(self.spec), revision=revision, identity=identity
        )

    def without(self, *names: str) -> "Model":
        """The model without some of the keys that go with each request."""
        return replace(self, spec=self.spec.model_copy(update=dict.fromkeys(names)))


def resolve(spec: ModelSpec, label: str) -> Model:
    """Pin `spec` to a revision. It reads a few small files, and calls no endpoint."""
    if spec.kind.saved:
        raise InputError(f"{spec} can only give the answers that it holds. Name a live model.")
    if spec.function:
        return Model(spec, label, function_model(spec.function.fingerprint, label))
    if not spec.kind.local:
        check_applied(spec)
        return Model(spec, label, remote_model(spec))
    checkpoint = find_checkpoint(spec.name, spec.revision)
    _check_generates(checkpoint)
    adapter = find_checkpoint(spec.adapter, None, "adapter_config.json") if spec.adapter else None
    if checkpoint.has("adapter_config.json") and (adapter or spec.engine != "hf"):
        raise InputError(  # transformers would apply that adapter unasked, and vLLM would not.
            f"{spec.name} holds both a model and an adapter. Move the adapter's files to a folder "
            "of their own, and give that as adapter=."
        )
    if spec.quant == "awq" and not (checkpoint.read_json("config.json") or {}).get(
        "quantization_config"
    ):
        raise InputError(f"{spec.name} is not quantised. For quant=awq, name an AWQ checkpoint.")
    identity = local_model(spec, checkpoint.revision, adapter.revision if adapter else None)
    chat = Chat(checkpoint, adapter)
    if spec.template_args:
        chat.check_variables(label, spec.template_args)
    return Model(spec, label, identity, checkpoint, adapter, _vocabulary(chat))


def _check_generates(checkpoint: Checkpoint) -> None:
    config = checkpoint.read_json("config.json") or {}
    kinds = config.get("architectures") or []
    if any(name.startswith("AutoModel") for name in config.get("auto_map") or ()):
        import transformers  # It would run its own class for that type of model, if it has one.

        is_known = config.get("model_type") in transformers.CONFIG_MAPPING
        if not (is_known and kinds and hasattr(transformers, kinds[0])):
            raise own_code(checkpoint)
    heads = ("CausalLM", "LMHead", "ConditionalGeneration")
    if kinds and not any(head in kind for kind in kinds for head in heads):
        raise InputError(
            f"{checkpoint.location} is a {kinds[0]}, which does not generate text. "
            "Name a chat, base or encoder-decoder language model."
        )


@cache
def _vocabulary(chat: Chat) -> str:
    """A digest of the ordinary tokens. Fine-tunes add special ones, and can still be coupled."""
    if tokenizer := chat.vocabulary.read_json("tokenizer.json"):
        vocab = tokenizer["model"]["vocab"]
        tokens = set(vocab) if isinstance(vocab, dict) else {token for token, _ in vocab}
        added = {token["content"] for token in tokenizer.get("added_tokens", [])}
    else:
        loaded = chat.tokenizer()
        tokens, added = set(loaded.get_vocab()), set(loaded.get_added_vocab())
    return digest(sorted(tokens - added))
