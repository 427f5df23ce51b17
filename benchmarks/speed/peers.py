"""What people would write without raydist. As a program: PEER QUESTIONS TOKENS MODEL MODEL."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
GPUS = int(DEVICE == "cuda")
DTYPE = "bfloat16" if DEVICE == "cuda" else "float32"
SAMPLING = {
    "do_sample": True,
    "temperature": 0.7,
    "top_k": 0,
    "top_p": 1.0,
    "repetition_penalty": 1.0,
}

torch.backends.cuda.enable_cudnn_sdp(False)  # As raydist does: it would slow the peers down.


def load(name: str) -> tuple[Any, Any]:
    network = AutoModelForCausalLM.from_pretrained(name, dtype=DTYPE, device_map=DEVICE)
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return network, tokenizer


def generate(
    network: Any, tokenizer: Any, prompts: Sequence[str], tokens: int, size: int = 32
) -> list[str]:
    answers = []
    for start in range(0, len(prompts), size):
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts[start : start + size]]
        batch = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(DEVICE)
        ids = network.generate(**batch, max_new_tokens=tokens, **SAMPLING)
        answers += tokenizer.batch_decode(
            ids[:, batch["input_ids"].shape[1] :], skip_special_tokens=True
        )
    return answers


def script(prompts: Sequence[str], tokens: int, models: Sequence[str]) -> None:
    from sentence_transformers import SentenceTransformer

    answers = [generate(*load(name), prompts, tokens) for name in models]
    embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    print(1 - embedder.similarity_pairwise(*map(embedder.encode, answers)).mean())


def harness(prompts: Sequence[str], tokens: int, models: Sequence[str]) -> None:
    """Its model class alone, which spares it the loading of a task. It measures no distance."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    for name in models:
        model = HFLM(name, batch_size=32, device=DEVICE, dtype=DTYPE)
        texts = [model.apply_chat_template([{"role": "user", "content": p}]) for p in prompts]
        options = {"until": [], "max_gen_toks": tokens, **SAMPLING}
        asked = [Instance("generate_until", {}, (text, options), n) for n, text in enumerate(texts)]
        print(len(model.generate_until(asked)))


if __name__ == "__main__":
    peer, file, tokens, *models = sys.argv[1:]
    {"script": script, "harness": harness}[peer](
        Path(file).read_text().splitlines(), int(tokens), models
    )
