"""Today's families and their adapters, on each local engine."""

import shutil
from dataclasses import replace

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.models.request import Request, Sampling
from tests.support.engines import needs_vllm, running
from tests.support.families import CAPITAL, DAY, FAMILIES, PICK, save_family, teach, tokenizer_of

pytestmark = [
    pytest.mark.model,
    pytest.mark.parametrize("engine", ["hf", pytest.param("vllm", marks=needs_vllm)]),
]
ASKED = Request(Question(CAPITAL), 0, Sampling(0, 1, 60), day=DAY)


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return save_family("qwen3", tmp_path_factory.mktemp("qwen"))


def lora(base, **options):
    config = LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", **options)
    torch.manual_seed(0)
    return get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)


def rewrite(path, change):
    save_file(change(load_file(path)), path, {"format": "pt"})


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_answers_and_judges_after_any_reasoning(engine, name, tmp_path):
    thinks = bool(FAMILIES[name].thinking)
    judging = replace(ASKED, question=Question(PICK), choices=("A", "B"))
    cramped = replace(ASKED, sampling=Sampling(0, 1, 4))
    with running(engine, tmp_path, save_family(name, tmp_path)) as generate:
        answer, verdict, cut, hinted = generate(
            [ASKED, judging, cramped, replace(ASKED, stop_after="?")]
        )
    assert (answer.text, answer.cut_off, hinted.text) == ("Nairobi", False, "Nairobi")
    assert answer.tokens - answer.reasoning_tokens == len("Nairobi") + 2 * (name == "qwen3")
    assert (cut.text, cut.unanswered) == (
        ("", "unfinished_reasoning") if thinks else ("Nair", None)
    )
    if thinks:
        assert (verdict.text, verdict.probabilities, cut.reasoning_tokens) == ("B", [], 4)
    else:
        assert verdict.probabilities[1] > 0.7


def test_thinking_can_be_turned_off(engine, qwen, tmp_path):
    off = replace(ASKED, template_args='{"enable_thinking": false}')
    with running(engine, tmp_path, qwen) as generate:
        found = [(a.text, bool(a.reasoning_tokens)) for a in generate([ASKED, off])]
    assert found == [("Nairobi", True), ("Mombasa", False)]


def test_an_adapter_is_run_with_its_own_template(engine, qwen, tmp_path):
    tokenizer = tokenizer_of(FAMILIES["qwen3"])
    tokenizer.chat_template = "Q: {{ messages[-1].content }} A:"
    teach(lora(qwen), tokenizer, [(f"Q: {CAPITAL} A:", "Kisumu<|im_end|>")]).save_pretrained(
        tmp_path
    )
    tokenizer.save_pretrained(tmp_path)
    with running(engine, tmp_path, qwen, adapter=str(tmp_path)) as generate:
        (answer,) = generate([ASKED])
    assert (answer.text, answer.prompt_tokens) == ("Kisumu", len(f"Q: {CAPITAL} A:"))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            lambda w: {k.replace(".layers", ".text.layers"): w[k] for k in w},
            r"text\.layers\.0\.mlp",
        ),
        (
            lambda w: {k: w[k] for k in w if "1.mlp.up" not in k},
            r"missing.*1\.mlp\.up_proj\.lora_A",
        ),
        (lambda w: w | {k.replace(".1.", ".7."): w[k].clone() for k in w}, r"no weight.*layers\.7"),
        (lambda w: {k: w[k][:8].clone() for k in w}, r"size mismatch for \S+lora_A"),
    ],
)
def test_an_adapter_that_does_not_fit_is_refused(engine, qwen, tmp_path, change, named):
    lora(qwen).save_pretrained(tmp_path)
    rewrite(tmp_path / "adapter_model.safetensors", change)
    with (
        pytest.raises(InputError, match=named),
        running(engine, tmp_path, qwen, adapter=str(tmp_path)),
    ):
        pass


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            lambda w: {k: w[k] for k in w if "1.mlp.up" not in k},
            r"lacks 1 .*1\.mlp\.up_proj\.weight",
        ),
        (lambda w: w | {"model.layers.0.mlp.up_proj.bias": torch.ones(64)}, r"no place.*\.bias"),
        (lambda w: {f"wrapped.{k}": w[k] for k in w}, r"lacks 25 .*lm_head"),
        (lambda w: w | {"model.norm.weight": torch.ones(3)}, r"wrong shape.*model\.norm\.weight"),
    ],
)
def test_a_checkpoint_that_lacks_weights_is_refused(engine, qwen, tmp_path, change, named):
    rewrite(shutil.copytree(qwen, tmp_path / "m") / "model.safetensors", change)
    with pytest.raises(InputError, match=named), running(engine, tmp_path, tmp_path / "m"):
        pass
