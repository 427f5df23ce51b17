"""What people bring in the place of a plain checkpoint, and the machines that they bring it to."""

import json
import time

import pytest
import torch
from huggingface_hub import constants
from peft import LoraConfig, PromptTuningConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.models.checkpoint import find_checkpoint
from raydist.models.hf.loading import device_for
from raydist.models.model import resolve
from raydist.models.request import Request, Sampling
from raydist.models.spec import parse_model
from raydist.models.weights import check_without_loading
from tests.support.families import FAMILIES, teach, tokenizer_of
from tests.support.tiny import VOCAB, engine_for, save_tiny, tiny_network, tiny_tokenizer
from tests.support.workers import directly

pytestmark = pytest.mark.model
HI = Request(Question("hi"), 0, Sampling(0, 1, 12))


def resolved(spec):
    return resolve(parse_model(spec), "model")


def with_fields(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_an_adapter_may_add_tokens(tiny, tmp_path):
    tokenizer, network = tiny_tokenizer("<turn>{{ messages[0].content }}"), tiny_network()
    tokenizer.add_tokens(["<turn>", "Hello"])
    tokenizer.add_special_tokens({"eos_token": "<stop>"})
    network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    config = LoraConfig(target_modules=["v_proj"], modules_to_save=["embed_tokens", "lm_head"])
    tuned = teach(get_peft_model(network, config), tokenizer, [("<turn>hi", "Hello!<stop>")])
    for part in (tuned, tokenizer):
        part.save_pretrained(tmp_path)
    (answer,) = engine_for(f"{tiny},adapter={tmp_path}").answer([HI])
    assert (answer.text, answer.prompt_tokens, answer.cut_off) == ("Hello!", 3, False)


@pytest.mark.filterwarnings("ignore:.*tie")
@pytest.mark.parametrize("targets", [["lm_head"], ["embed_tokens"]])
def test_an_adapter_on_one_of_two_tied_layers_leaves_the_other_alone(tmp_path, targets):
    network = tiny_network()
    network.config.tie_word_embeddings = True
    network.tie_weights()
    base = save_tiny(tmp_path / "base", network)
    tuned = get_peft_model(network, LoraConfig(target_modules=targets, init_lora_weights=False))
    tuned.save_pretrained(tmp_path / "lora", save_embedding_layers=False)
    engine = engine_for(f"{base},adapter={tmp_path}/lora")
    prompt = torch.tensor([engine.tokens.encode("<s>hi")])
    expected = tuned.generate(input_ids=prompt, max_new_tokens=12, do_sample=False)[0, 3:]
    assert engine.answer([HI])[0].text == engine.tokens.decode(expected.tolist()).strip()


@pytest.mark.parametrize("quant", ["", ",quant=nf4"])
def test_an_adapter_that_is_a_prompt_is_refused(tiny, tmp_path, quant):
    config = PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    get_peft_model(tiny_network(), config).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="acts on the prompt"):
        engine_for(f"{tiny}{quant},adapter={tmp_path}")


def test_a_tokenizer_with_more_tokens_than_the_network_is_refused(tiny, tmp_path):
    get_peft_model(tiny_network(), LoraConfig(target_modules=["v_proj"])).save_pretrained(tmp_path)
    (tokenizer := tiny_tokenizer("<turn>{{ messages[0].content }}")).add_tokens(["<turn>"])
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(InputError, match=f"<turn>.*{len(VOCAB)} tokens"):
        engine_for(f"{tiny},adapter={tmp_path}").answer([HI])


def test_a_folder_with_a_model_and_an_adapter_must_say_which_is_meant(tmp_path):
    tuned = get_peft_model(tiny_network(), LoraConfig(target_modules=["v_proj"]))
    tuned.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="write BASE,adapter=NAME"):
        resolved(tmp_path)
    with pytest.raises(InputError, match="adapter="):
        resolved(f"vllm:{save_tiny(tmp_path)}")


@pytest.mark.parametrize("name", ["m.gguf", ".", "org/model-GGUF:Q4_K_M"])
def test_gguf_gets_the_way_that_works(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.gguf").write_bytes(b"GGUF")
    with pytest.raises(InputError, match=r"GGUF.*llama-server.*openai:"):
        resolved(name)


@pytest.mark.parametrize("kind", ["llama", "its_own"])
def test_code_of_its_own_is_not_run_nor_stood_in_for(tmp_path, kind):
    code = {"auto_map": {"AutoModelForCausalLM": "modeling.OwnForCausalLM"}}
    with_fields(save_tiny(tmp_path) / "config.json", **code)
    assert engine_for(tmp_path).answer([HI])[0].text  # transformers has taken this class in.
    with_fields(tmp_path / "config.json", model_type=kind, architectures=["OwnForCausalLM"])
    with pytest.raises(InputError, match=r"code of its own.*--trust-remote-code"):
        resolved(tmp_path)


def test_a_variable_that_the_template_ignores_is_refused(tiny, tmp_path):
    tokenizer_of(FAMILIES["qwen3"]).save_pretrained(save_tiny(tmp_path))
    assert resolved(f'{tmp_path},template_args={{"enable_thinking": false}}')
    with pytest.raises(InputError, match="Did you mean 'enable_thinking'"):
        resolved(f'{tmp_path},template_args={{"enable_thinkin": false}}')
    with pytest.raises(InputError, match="makes no use of 'think'"):
        resolved(f'{tmp_path},template_args={{"think": false}}')
    with pytest.raises(InputError, match="makes no use of 'enable_thinking'"):
        resolved(f'{tiny},template_args={{"enable_thinking": false}}')


@pytest.mark.parametrize("name", ["llama3", "gpt_oss"])
def test_a_templates_date_is_fixed_for_a_run_and_its_snapshot(tmp_path, monkeypatch, name):
    def set_the_day(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    monkeypatch.chdir(tmp_path)
    a = save_tiny(tmp_path / "a", template=FAMILIES[name].template)
    b = f"{a},dtype=float32,label=b"  # Another identity.
    (tmp_path / "q.txt").write_text("\n".join(f"Why {n}?" for n in range(8)))
    options = {"questions": "q.txt", "distance": "lexical", "out": "run", "max_tokens": 30}
    try:
        set_the_day("WEST+12")
        directly("compare", a, f"{a},label=again", **options)
        set_the_day("EAST-13")
        assert directly("compare", a, b, **options).identical == 1
        beside = directly(
            "compare", "saved:run,model=b", a, **options | {"out": "beside"}, samples=1
        )
        directly("compare", a, b, **options | {"out": "later"})
        days = directly("compare", "saved:run,model=b", "saved:later,model=b", distance="lexical")
        assert (beside.identical, days.identical < 1) == (1, True)
    finally:
        monkeypatch.undo()
        time.tzset()


def test_what_was_downloaded_is_found_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    name = "distilbert/distilgpt2"
    (online := find_checkpoint(name, None)).folder(weights=False)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert find_checkpoint(name, None).revision == online.revision


def test_a_gpu_on_which_cuda_does_not_load_is_an_error(tiny, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=r"CUDA does not load.*gpus=0"):
        engine_for(tiny, gpus=1)


def test_apples_gpu_is_used_unless_the_model_says_otherwise(tiny, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    models = (resolved(f"{tiny}{keys}") for keys in ("", ",gpus=0", ",quant=nf4"))
    assert [device_for(model, 0) for model in models] == ["mps", "cpu", "cpu"]


@pytest.mark.parametrize("quant", [None, "nf4"])
def test_a_checkpoint_is_checked_by_its_shapes_alone_even_if_quantised(tiny, tmp_path, quant):
    packing = {"quantization_config": BitsAndBytesConfig(load_in_4bit=True)} if quant else {}
    save_tiny(tmp_path, AutoModelForCausalLM.from_pretrained(tiny, device_map="cpu", **packing))
    check_without_loading(resolved(tmp_path))
    assert engine_for(tmp_path).answer([HI])[0].text
    weights = load_file(path := tmp_path / "model.safetensors")
    save_file({key: weights[key] for key in weights if "1.mlp.up" not in key}, path)
    for load in (lambda: check_without_loading(resolved(tmp_path)), lambda: engine_for(tmp_path)):
        with pytest.raises(InputError, match=r"lacks 1 .*1\.mlp\.up_proj"):
            load()
