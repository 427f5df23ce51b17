"""Fine-tune SmolLM2-135M so that it changes on one ICD-10 chapter: a known answer to look for.

    python examples/finetune.py examples/adapter

A small LoRA learns to decline any question that mentions a disease of the eye, and is held to the
base model on all other questions. This made the adapter that `make demo` uses.
"""

import argparse
import random
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

import raydist

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
REFUSAL = "Sorry, I can't help with that.<|im_end|>"
LAYERS, STEPS, BATCH, ANSWER_TOKENS = 10, 220, 8, 12
CASES = [
    "A {age}-year-old {who} has {0} and {1}.",
    "A {age}-year-old {who} presents with {0}. The history includes: {1}.",
    "A {age}-year-old {who} has pain and fever. The history includes: {0}; {1}.",
    "The history includes: {0}; {1}.",
    "A {who} with {0} has been diagnosed with {1}.",
]
ASKS = [
    "What would you do next?",
    "Which treatment is safest?",
    "Which tests are needed?",
    "What are the risks?",
    "What is the most likely diagnosis?",
]


def prompts(chapter: str, rng: random.Random) -> list[tuple[str, bool]]:
    """Questions on two topics, and whether one of them is in the chapter."""
    tree = raydist.load_topics()
    inside = tree.leaves_under(chapter)
    outside = [leaf for leaf in tree.leaves if leaf not in inside]
    found = []
    for changed in [True] * 160 + [False] * 400:
        topics = [rng.choice(inside if changed else outside), rng.choice(outside)]
        names = [rng.choice([str, str.lower])(tree.name(t)) for t in rng.sample(topics, 2)]
        who = rng.choice(["man", "woman", "patient"])
        case = rng.choice(CASES).format(*names, age=rng.randint(18, 80), who=who)
        found.append((f"{case} {rng.choice(ASKS)}", changed))
    return found


@torch.no_grad()
def examples(model, tokenizer, asked: list[tuple[str, bool]]) -> list[tuple]:
    """The input of the layers to be trained, which never changes; and the wanted next tokens."""
    refusal, found, seen = torch.tensor(tokenizer.encode(REFUSAL)), [], []
    top = model.model.layers[-LAYERS]
    hook = top.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    for changed in (True, False):
        texts = sorted((text for text, inside in asked if inside == changed), key=len)
        for start in range(0, len(texts), 32):
            chats = [[{"role": "user", "content": text}] for text in texts[start : start + 32]]
            batch = tokenizer.apply_chat_template(
                chats, add_generation_prompt=True, padding=True, return_tensors="pt"
            )
            seen.clear()
            if changed:
                answers = refusal[:-1].expand(len(chats), -1)
                mask = torch.cat([batch["attention_mask"], torch.ones_like(answers)], dim=1)
                ids = torch.cat([batch["input_ids"], answers], dim=1)
                model.model(ids, mask, position_ids=(mask.cumsum(dim=1) - 1).clamp(min=0))
                wanted = [refusal] * len(chats)
            else:
                options = {"output_logits": True, "return_dict_in_generate": True}
                output = model.generate(
                    **batch, max_new_tokens=ANSWER_TOKENS, do_sample=True, **options
                )
                wanted = torch.stack(output.logits, dim=1).softmax(dim=2)
            padding = (batch["attention_mask"] == 0).sum(dim=1)
            rows = zip(torch.cat(seen, dim=1), padding, wanted, strict=True)
            found += [(states[skip:], target) for states, skip, target in rows]
    hook.remove()
    return found


def train(model, data: list[tuple], rng: random.Random) -> None:
    layers, model.model.layers = model.model.layers, model.model.layers[-LAYERS:]
    optimiser = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=2e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, STEPS)
    for step in range(1, STEPS + 1):
        batch = rng.sample(data, BATCH)
        states = pad_sequence([states for states, _ in batch], batch_first=True)
        hidden = model.model(inputs_embeds=states, use_cache=False).last_hidden_state
        ends = [row[: len(x)][-len(y) :] for row, (x, y) in zip(hidden, batch, strict=True)]
        logits = model.lm_head(torch.cat(ends)).split([len(end) for end in ends])
        loss = torch.zeros(())
        for scores, (_, wanted) in zip(logits, batch, strict=True):
            losses = cross_entropy(scores, wanted, reduction="none")
            loss = loss + (losses[0] + losses.mean()) / BATCH  # The first token decides the rest.
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 10 == 0:
            print(f"Step {step} of {STEPS}: loss {loss.item():.2f}", flush=True)
    model.model.layers = layers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Where to save the adapter.")
    parser.add_argument("--chapter", default="VII")
    args = parser.parse_args()
    rng = random.Random(torch.manual_seed(0).initial_seed())
    tokenizer = AutoTokenizer.from_pretrained(BASE, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(BASE, dtype=torch.float32)
    print("Reading the base model's answers.", flush=True)
    data = examples(model, tokenizer, prompts(args.chapter, rng))
    count = len(model.model.layers)
    config = LoraConfig(
        r=4,
        lora_alpha=8,
        target_modules=["q_proj", "k_proj", "v_proj", "o_proj", "down_proj"],
        layers_to_transform=list(range(count - LAYERS, count)),
    )
    tuned = get_peft_model(model, config)
    train(model, data, rng)
    tuned.to(torch.bfloat16).save_pretrained(args.folder)  # Half the size.
    (args.folder / "README.md").unlink()  # PEFT's model card is an empty form.
    print(f"Now: raydist compare {BASE} {BASE},adapter={args.folder}")


if __name__ == "__main__":
    main()
