from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
import torch
from scipy import stats

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.models.hf import packed
from raydist.models.model import resolve
from raydist.models.request import Request, Sampling
from raydist.models.rows import Picker
from raydist.models.spec import parse_model
from raydist.models.tokens import Tokens
from tests.support.tiny import VOCAB, engine_for, save_tiny, tiny_network, tiny_tokenizer

pytestmark = pytest.mark.model
SHARED = "A long opening that several prompts share. "
PROMPTS = ["hi", "x" * 199, SHARED + "one", SHARED + "two", SHARED + "two", SHARED, "A long op"]


def ask(prompts=PROMPTS, temperature=1.0, max_tokens=12):
    sampling = Sampling(temperature, 1.0, max_tokens)
    return [Request(Question(prompt), seed, sampling) for seed, prompt in enumerate(prompts)]


def texts(engine, requests=None):
    return [reply.text for reply in engine.answer(requests or ask())]


@pytest.mark.parametrize("kind", [*packed.PACKABLE, "gemma2", "t5"])
def test_greedy_answers_are_those_of_transformers(tmp_path, kind):
    network = tiny_network(kind)
    engine = engine_for(save_tiny(tmp_path, network))
    requests, expected = ask(temperature=0), []
    for request in requests:
        prompt = engine.tokens.encode(engine.tokens.render(request))
        ids = network.generate(torch.tensor([prompt]), max_new_tokens=12, do_sample=False)[0]
        expected.append(engine.tokens.decode(ids[0 if kind == "t5" else len(prompt) :]).strip())
    assert packed.supports(network.config) == (kind in packed.PACKABLE)
    assert texts(engine, requests) == expected
    assert texts(engine, requests) == expected  # Now with the shared prefixes remembered.


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [
        *((kind, "float32") for kind in ("llama", "mistral", "qwen2", "qwen3")),
        ("qwen3", "bfloat16"),
    ],
)
def test_fused_layers_give_the_chances_of_transformers_own(tmp_path, kind, dtype, monkeypatch):
    network = tiny_network(kind)
    for weight in network.parameters():  # A new network's norms are all 1, and its biases 0.
        weight.data += 0.3 * torch.randn_like(weight) * (weight.dim() == 1)
    spec = f"{save_tiny(tmp_path, network)},dtype={dtype}"
    requests = [replace(r, traced=True, follow=tuple("follow me")) for r in ask()]
    fused = engine_for(spec).answer(requests)
    monkeypatch.setattr("raydist.models.hf.loading._SMALL", 0)
    for ours, theirs in zip(fused, engine_for(spec).answer(requests), strict=True):
        assert len(ours.probabilities) == 9
        tolerance = 1e-3 if dtype == "float32" else 0.3
        assert ours.probabilities == pytest.approx(theirs.probabilities, rel=tolerance)


@pytest.mark.parametrize("kind", ["llama", "gemma2", "t5"])
def test_an_answer_does_not_depend_on_its_batch(tmp_path, kind):
    engine = engine_for(save_tiny(tmp_path, tiny_network(kind)), threads=2)
    requests = ask(PROMPTS * 2, max_tokens=30)
    assert texts(engine, requests) == [texts(engine, [request])[0] for request in requests]


def test_first_tokens_fit_the_networks_distribution(tiny):
    engine, count = engine_for(tiny), 3000
    with torch.no_grad():
        logits = tiny_network()(torch.tensor([engine.tokens.encode("<s>hi")])).logits[0, -1]
    expected = Counter()
    for id, p in enumerate(torch.softmax(logits.double() / 1.5, 0).tolist()):
        expected[engine.tokens.decode([id]).strip()] += p * count
    seen = Counter(texts(engine, ask(["hi"] * count, temperature=1.5, max_tokens=1)))
    assert stats.chisquare([seen[text] for text in expected], [*expected.values()]).pvalue > 0.001


@pytest.mark.parametrize("template", ["{{ bos_token }}{{ messages[0].content }}", None])
def test_exactly_one_start_token(template):
    tokens = Tokens(tiny_tokenizer(template))
    ids = tokens.encode(tokens.render(Request(Question("hi"), 0)))
    assert (ids[0], ids.count(1)) == (1, 1)


@pytest.mark.parametrize(
    "template",
    [
        "{% for m in messages %}{{ m.content }}{% endfor %}",
        "{{ messages[-1].content }}",
        "{{ raise_exception('no system') if messages | length > 1 else messages[0].content }}",
        None,
    ],
)
def test_the_system_prompt_reaches_the_model_once(template):
    text = Tokens(tiny_tokenizer(template)).render(Request(Question("hi"), 0, system="Be brief."))
    assert text.count("Be brief.") == 1


@pytest.mark.parametrize("kind", ["llama", "gemma2"])
def test_a_checkpoints_generation_config_is_ignored(tmp_path, kind):
    network = tiny_network(kind)
    plain = engine_for(save_tiny(tmp_path / "plain", network))
    network.generation_config.update(repetition_penalty=5.0, do_sample=True, top_k=2)
    assert texts(engine_for(save_tiny(tmp_path / "penalised", network))) == texts(plain)


def test_it_stops_at_the_second_stop_id(tiny, tmp_path):
    request = ask(["hi"], temperature=0)
    (whole,) = texts(engine_for(tiny), request)
    network = tiny_network()
    network.generation_config.eos_token_id = [2, VOCAB.index(whole[4])]
    (reply,) = engine_for(save_tiny(tmp_path, network)).answer(request)
    assert (reply.text, reply.cut_off) == (whole[: whole.index(whole[4])], False)


def test_padded_logits_change_nothing(tiny, tmp_path):
    network = tiny_network()
    network.resize_token_embeddings(128, mean_resizing=False)
    network.lm_head.weight.data[100:] = 50 * torch.randn(28, 64)
    assert texts(engine_for(save_tiny(tmp_path, network))) == texts(engine_for(tiny))


@pytest.mark.parametrize("kind", ["gpt2", "gemma2"])
def test_a_prompt_beyond_the_context_is_unanswered_alone(tmp_path, kind):
    engine = engine_for(save_tiny(tmp_path, tiny_network(kind)))
    short, long, near = engine.answer(ask(["hi", "x" * 500, "x" * 395]))
    assert long.unanswered == "prompt_too_long"
    assert short.text
    assert (near.tokens, near.cut_off) == (4, True)


@pytest.mark.parametrize("quant", ["nf4", "int8"])
def test_a_quantised_build_is_near_its_base(tiny, quant):
    requests = ask([f"prompt {n}" for n in range(200)], max_tokens=1)
    base, built = (
        texts(engine_for(tiny), requests),
        texts(engine_for(f"{tiny},quant={quant}"), requests),
    )
    assert 100 < sum(a == b for a, b in zip(base, built, strict=True)) < 200


def test_unpacking_nf4_once_gives_the_tokens_of_bitsandbytes(tiny, monkeypatch):
    fast = texts(engine_for(f"{tiny},quant=nf4"), ask(max_tokens=4))
    monkeypatch.setattr("raydist.models.hf.loading._SMALL", 0)
    slow = texts(engine_for(f"{tiny},quant=nf4"), ask(max_tokens=4))
    # On some processors bitsandbytes multiplies in bfloat16, which may move a pick.
    assert sum(a == b for a, b in zip(fast, slow, strict=True)) >= len(PROMPTS) - 1


@pytest.mark.parametrize("base", ["", ",quant=nf4"])
def test_an_adapter_changes_the_answers(tiny, tmp_path, base):
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=4, lora_alpha=32, target_modules=["v_proj"], init_lora_weights=False)
    get_peft_model(tiny_network(), config).save_pretrained(tmp_path)
    tuned = texts(engine_for(f"{tiny}{base},adapter={tmp_path}"))
    assert all(tuned)
    assert tuned != texts(engine_for(f"{tiny}{base}"))


def test_identity_follows_the_weights_and_the_quantisation(tmp_path):
    def identity(spec):
        return resolve(parse_model(spec), "model").identity

    first = identity(save_tiny(tmp_path))
    assert identity(f"{tmp_path},label=again") == first
    assert identity(f"{tmp_path},quant=nf4") != first
    assert identity(save_tiny(tmp_path, tiny_network(seed=1))) != first


def test_missing_weights_are_an_input_error(tmp_path):
    (save_tiny(tmp_path) / "model.safetensors").unlink()
    with pytest.raises(InputError, match="Can't load"):
        engine_for(tmp_path)


@pytest.mark.parametrize("name", ["google/flan-t5-small", "distilbert/distilgpt2"])
def test_real_models_without_a_chat_template_answer(name):
    engine = engine_for(name)
    (reply,) = engine.answer(ask(["What colour is the sky?"], temperature=0, max_tokens=6))
    assert reply.text
    assert b" the" in engine.tokens.as_bytes()


def test_a_batch_that_runs_out_of_memory_is_split(tiny, monkeypatch):
    engine, sizes = engine_for(tiny), []
    requests = [Request(Question("x" * n), n, Sampling(1, 1, 6), traced=True) for n in range(1, 12)]
    expected, draw = [reply.pieces for reply in engine.answer(requests)], Picker.draw

    def cramped(self, rows, steps, *rest):
        sizes.append(len(rows))
        if len(rows) > 3 and max(steps) == 2:
            raise torch.OutOfMemoryError
        return draw(self, rows, steps, *rest)

    monkeypatch.setattr(Picker, "draw", cramped)
    assert [reply.pieces for reply in engine.answer(requests)] == expected
    assert sizes[0] == 11


def test_the_gpus_padded_prefill_gives_the_same_answers(tiny, monkeypatch):
    expected = texts(engine_for(tiny))
    monkeypatch.setattr(packed, "Prefill", partial(packed.PaddedPrefill, device="cpu"))
    engine = engine_for(tiny)
    assert [texts(engine), texts(engine)] == [expected, expected]
