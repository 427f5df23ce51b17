"""Tiny checkpoints of today's families, taught a few replies. Their templates act like the real."""

import json
from dataclasses import dataclass, field

import torch
import transformers

from raydist.dialogue import Question
from raydist.models.request import Request
from raydist.models.tokens import Tokens
from tests.support.tiny import tiny_tokenizer

TEXT = {
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 32,
    "max_position_embeddings": 512,
    "initializer_range": 0.1,
    "pad_token_id": 0,
    "bos_token_id": 1,
}
VISION = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "image_size": 28,
    "patch_size": 14,
}
CAPITAL, PICK = "Capital?", "A or B?"


@dataclass
class Family:
    kind: str
    template: str
    special: list[str]
    """The last ends a reply."""
    thinking: str = ""
    """What comes before an answer, around `{}`."""
    plain: list[str] = field(default_factory=list)
    """Added tokens that are not special."""
    options: dict = field(default_factory=dict)
    text_kind: str = ""
    """Of a multimodal one."""


FAMILIES = {
    "qwen3": Family(
        "qwen3",
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
        "<|im_start|>assistant\n{% if enable_thinking is defined and not enable_thinking %}"
        "<think>\n\n</think>\n\n{% endif %}",
        ["<|im_start|>", "<|im_end|>"],
        "<think>\n{}\n</think>\n\n",
        ["<think>", "</think>"],
    ),
    "gemma3": Family(
        "gemma3",
        "{{ bos_token }}{% for m in messages %}<start_of_turn>{{ m.role }}\n{{ m.content | trim }}"
        "<end_of_turn>\n{% endfor %}<start_of_turn>model\n",
        ["<image>", "<start_of_turn>", "<end_of_turn>"],
        options={"sliding_window": 256, "query_pre_attn_scalar": 32},
        text_kind="gemma3_text",
    ),
    "llama3": Family(
        "llama",
        "{% if date_string is not defined %}{% set date_string = strftime_now('%d %b %Y') %}"
        "{% endif %}{{ bos_token }}Today Date: {{ date_string }}{% for m in messages %}<|eot_id|>"
        "<|start_header_id|>{{ m.role }}\n{{ m.content }}{% endfor %}<|eot_id|>"
        "<|start_header_id|>assistant\n",
        ["<|start_header_id|>", "<|eot_id|>"],
        options={"tie_word_embeddings": True},
    ),
    "mistral3": Family(
        "mistral3",
        "{{ bos_token }}{% for m in messages %}[INST]{{ m.content }}[/INST]{% endfor %}",
        ["<image>", "[INST]", "[/INST]", "[THINK]", "[/THINK]", "</s>"],
        "[THINK]{}[/THINK]",
        options={"sliding_window": None},
        text_kind="mistral",
    ),
    "gpt_oss": Family(
        "gpt_oss",
        "<|start|>system<|message|>Current date: {{ strftime_now('%Y-%m-%d') }}\nReasoning: "
        "{{ reasoning_effort if reasoning_effort is defined else 'medium' }}<|end|>"
        "{% for m in messages %}<|start|>{{ m.role }}<|message|>{{ m.content }}<|end|>{% endfor %}"
        "<|start|>assistant",
        ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|return|>"],
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
        options={"num_local_experts": 2, "num_experts_per_tok": 2, "sliding_window": 256},
    ),
}
DAY = "2025-03-04"


def tokenizer_of(family):
    tokenizer = tiny_tokenizer(family.template)
    tokenizer.add_tokens(family.special, special_tokens=True)
    tokenizer.add_tokens(family.plain)
    return tokenizer


def network_of(family, tokenizer):
    torch.manual_seed(0)
    ids = {"eos_token_id": tokenizer.convert_tokens_to_ids(family.special[-1]), "vocab_size": 128}
    text = TEXT | ids | family.options
    if not family.text_kind:
        config = transformers.AutoConfig.for_model(family.kind, **text)
        return transformers.AutoModelForCausalLM.from_config(config)
    config = transformers.AutoConfig.for_model(
        family.kind,
        text_config=text | {"model_type": family.text_kind},
        vision_config=VISION,
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
        eos_token_id=ids["eos_token_id"],
        **({"mm_tokens_per_image": 4} if family.kind == "gemma3" else {}),
    )
    return transformers.AutoModelForImageTextToText.from_config(config)


def teach(network, tokenizer, lessons):
    """Train it until each prompt's reply is clearly its greedy one."""
    pairs = [[tokenizer.encode(t, add_special_tokens=False) for t in pair] for pair in lessons]
    optimiser = torch.optim.Adam(filter(lambda p: p.requires_grad, network.parameters()), 0.004)
    for _ in range(600):
        optimiser.zero_grad()
        logits = torch.cat(
            [network(input_ids=torch.tensor([p + r])).logits[0, len(p) - 1 : -1] for p, r in pairs]
        )
        wanted = torch.tensor([id for _, reply in pairs for id in reply])
        best, second = logits.topk(2).values.T
        if logits.argmax(1).equal(wanted) and (best - second).min() > 1:
            return network.eval()
        torch.nn.functional.cross_entropy(logits, wanted).backward()
        optimiser.step()
    raise AssertionError("It did not learn.")


def save_family(name, folder):
    """It says Nairobi and B, though a family that thinks first names Mombasa and A as it does."""
    family = FAMILIES[name]
    tokenizer, end = tokenizer_of(family), family.special[-1]

    def prompt(text, **variables):
        request = Request(Question(text), 0, template_args=json.dumps(variables), day=DAY)
        return Tokens(tokenizer).render(request)

    lessons = [
        (prompt(CAPITAL), family.thinking.format("Mombasa?") + "Nairobi" + end),
        (prompt(PICK), family.thinking.format("A, A") + "B" + end),
    ]
    if name == "qwen3":
        lessons.append((prompt(CAPITAL, enable_thinking=False), "Mombasa" + end))
    teach(network_of(family, tokenizer), tokenizer, lessons).save_pretrained(folder)
    if family.text_kind:  # As the real ones, where only the processor has the template.
        (folder / "chat_template.json").write_text(json.dumps({"chat_template": family.template}))
        tokenizer.chat_template = None
    tokenizer.save_pretrained(folder)
    return folder
