"""Real transformers models, with random weights and a hundred tokens."""

import string

import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors

from raydist.models.hf.engine import HfEngine
from raydist.models.model import resolve
from raydist.models.spec import parse_model

SPECIAL = ["<pad>", "<s>", "</s>", "<end>", "<unk>"]
VOCAB = [*SPECIAL, *string.ascii_letters, *string.digits, *string.punctuation[:31], " ", "\n"]
TEMPLATE = "{{ bos_token }}{% for m in messages %}{{ m.content }}{% endfor %}"
LAYERS = {
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 400,
}
SHAPES = {
    "gpt2": {"n_embd": 64, "n_layer": 2, "n_head": 4, "n_positions": 400},
    "mistral": LAYERS | {"sliding_window": None},
    "gemma2": LAYERS | {"sliding_window": 16},
    "t5": {"d_model": 64, "d_ff": 64, "num_layers": 2, "decoder_start_token_id": 0},
}


def tiny_tokenizer(template=TEMPLATE):
    core = Tokenizer(models.WordLevel({token: id for id, token in enumerate(VOCAB)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    core.decoder = decoders.Fuse()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        padding_side="right",
        **dict(zip(["pad_token", "bos_token", "eos_token"], SPECIAL, strict=False)),
    )
    tokenizer.chat_template = template
    return tokenizer


def tiny_network(kind="llama", seed=0):
    torch.manual_seed(seed)
    shape = SHAPES.get(kind, LAYERS)
    ids = {"vocab_size": len(VOCAB), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.2, **ids, **shape)
    seq2seq = config.is_encoder_decoder
    auto = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    return auto.from_config(config).eval()


def save_tiny(folder, network=None, template=TEMPLATE):
    (network or tiny_network()).save_pretrained(folder)
    tiny_tokenizer(template).save_pretrained(folder)
    return folder


def engine_for(spec, **options):
    return HfEngine(resolve(parse_model(spec), "model"), **options)
