"""Random weights, for a machine that can't download a model's own."""

from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer


def save_random(name: str, folder: Path) -> None:
    """Save an untrained network with the shape and tokenizer of `name`, which needs no weights."""
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(name)).save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
