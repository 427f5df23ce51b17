"""Putting a checkpoint's and an adapter's weights in a network, with none left out in silence."""

import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
import transformers

from raydist.errors import InputError, gist
from raydist.models.checkpoint import Checkpoint, safetensors_shapes
from raydist.models.model import Model

_MOST_NAMED = 3
_LAYER = re.compile(r".*\.\d+")
# Older checkpoints keep attention's mask under the name of a bias.
_IN_A_LAYER = re.compile(r"(.*?\.\d+)\..*(?:\.weight|(?<!\.attn)(?<!\.attention)\.bias)")
_EMBEDDINGS = ("embed_tokens", "wte", "lm_head", "shared")


def network_class(config: Any, *, whole: bool) -> Any:
    """Some multimodal checkpoints can be loaded `whole` or as text alone, under different keys."""
    text = transformers.AutoModelForCausalLM, transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if config.is_encoder_decoder:
        text = (
            transformers.AutoModelForSeq2SeqLM,
            transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
        )
    both = (
        transformers.AutoModelForImageTextToText,
        transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    )
    if not (able := [kind for kind, configs in (text, both) if type(config) in configs]):
        raise InputError(
            f"transformers can't generate text with a {config.model_type} model. Name a chat, base "
            "or encoder-decoder language model."
        )
    return able[-1 if whole else 0]


def check_whole(checkpoint: Checkpoint, network: Any, found: Mapping[str, Any]) -> None:
    """Raise on what transformers has `found` in loading. It would make up or drop those weights."""
    layers = {name for name, _ in network.named_modules() if _LAYER.fullmatch(name)}
    inside = (_IN_A_LAYER.fullmatch(key) for key in found["unexpected_keys"])
    faults = {
        "lacks {} of the weights that it calls for": found["missing_keys"],
        "has the wrong shape for {} of its weights": [key for key, *_ in found["mismatched_keys"]],
        "has {} weights that its config.json has no place for": [
            key[0] for key in inside if key and key[1] in layers
        ],
    }
    if checkpoint.has("adapter_config.json"):  # Then what was found is about that adapter.
        faults["has an adapter of which {} keys match no weight"] = found["unexpected_keys"]
    for fault, names in faults.items():
        if names:
            raise InputError(
                f"{checkpoint.location} {fault.format(f'{len(names):,}')}: {_listed(names)}. "
                "Download or save the whole model again."
            )


def adapted(network: Any, model: Model) -> Any:
    """The PEFT model. Raises unless the adapter's weights and the network's places match."""
    import peft

    assert model.adapter
    folder, name = model.adapter.folder(), model.adapter.location
    config = peft.PeftConfig.from_pretrained(folder)
    if config.is_prompt_learning or config.is_adaption_prompt or _is_activated(config):
        raise InputError(
            f"The adapter {name} ({config.peft_type.value}) acts on the prompt, and can't be "
            "merged into the weights. Serve it elsewhere, and name it as openai:NAME."
        )
    if not (shapes := shapes_in(model.adapter)):
        raise InputError(f"The adapter {name} has no adapter_model.safetensors. Save it again.")
    _make_room(network, shapes)
    trained_on = config.base_model_name_or_path
    fix = "Name the base that it was trained on" + (f" ({trained_on})." if trained_on else ".")
    try:
        tuned = peft.PeftModel(network, config)
        renamed = getattr(network, "_checkpoint_conversion_mapping", {})
        options = {"key_mapping": renamed, "strict_adapter_check": "ignore", "torch_device": "cpu"}
        with warnings.catch_warnings(action="ignore"):  # That numbers can't go into mere shapes.
            found = tuned.load_adapter(folder, "default", **options)
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"The adapter {name} does not fit {model.spec.name} ({gist(error)}). {fix}"
        ) from None
    faults = [
        f"{len(keys):,} {fault} ({_listed(key.replace('.default', '') for key in keys)})"
        for fault, keys in (
            ("of its keys match no weight", found.unexpected_keys),
            ("keys are missing from it", found.missing_keys),
        )
        if keys
    ]
    if faults:
        raise InputError(
            f"The adapter {name} does not fit {model.spec.name}: {', and '.join(faults)}. {fix}"
        )
    return tuned


def merged(tuned: Any) -> Any:
    """The network with its adapter in its weights. Of two tied layers, one may have none."""
    layers = tuned.get_input_embeddings(), tuned.get_output_embeddings()
    first, last = (getattr(layer, "base_layer", layer) for layer in layers)
    if (first, last) != layers and first.weight is last.weight:
        last.weight = torch.nn.Parameter(last.weight.clone())
    return tuned.merge_and_unload()


def _is_activated(config: Any) -> bool:
    return bool(getattr(config, "alora_invocation_tokens", None))


def _make_room(network: Any, shapes: Mapping[str, list[int]]) -> None:
    """An adapter that added tokens has saved the embeddings, at their new size."""
    whole = (k for k in shapes if "lora" not in k and set(k.split(".")) & set(_EMBEDDINGS))
    rows = max((shapes[key][0] for key in whole if key.endswith(".weight")), default=0)
    if rows and rows != network.get_input_embeddings().num_embeddings:
        network.resize_token_embeddings(rows, mean_resizing=False)


def check_without_loading(model: Model) -> None:
    """Both checks, for an engine that has its own loader and takes no new tokens."""
    assert model.checkpoint
    network = checked_shapes(model.checkpoint)
    size = network.get_input_embeddings().num_embeddings
    if model.adapter and adapted(network, model).config.get_text_config().vocab_size > size:
        raise InputError(f"The adapter {model.adapter.location} adds tokens. Use the hf engine.")


def checked_shapes(checkpoint: Checkpoint) -> Any:
    """A network of shapes alone. Raises as `check_whole` does, having read only files' headers."""
    config = transformers.AutoConfig.from_pretrained(checkpoint.folder())
    if is_packed := bool(getattr(config, "quantization_config", None)):
        del config.quantization_config
    with torch.device("meta"):
        shell = network_class(config, whole=True).from_config(config)
        weights = {key: torch.empty(shape) for key, shape in shapes_in(checkpoint).items()}
    network, found = type(shell).from_pretrained(
        None,
        config=shell.config,
        state_dict=weights,
        device_map="meta",
        use_kernels=False,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    if is_packed:  # A quantised layer has other tensors, of other shapes, in its weight's place.
        held = {_layer(key) for key in found["unexpected_keys"]}
        missing = [k for k in found["missing_keys"] if _layer(k) not in held and "experts" not in k]
        found |= {"missing_keys": missing, "mismatched_keys": [], "unexpected_keys": []}
    if not checkpoint.has("consolidated.safetensors"):  # Mistral's own, under other names.
        check_whole(checkpoint, network, found)
    return network


def _layer(key: str) -> str:
    return key.rpartition(".")[0]


def shapes_in(checkpoint: Checkpoint) -> dict[str, list[int]]:
    shapes = safetensors_shapes(folder := Path(checkpoint.folder()))
    for path in () if shapes else folder.glob("*_model*.bin"):
        tensors = torch.load(path, "meta", weights_only=True)
        shapes |= {key: list(tensor.shape) for key, tensor in tensors.items()}
    return shapes


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:_MOST_NAMED]) + (", ..." if len(ordered) > _MOST_NAMED else "")
