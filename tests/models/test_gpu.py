"""The `hf` engine and the noise on a GPU, against the CPU. These need no download and no Ray."""

import pytest
import torch

from raydist.dialogue import Question
from raydist.models import noise
from raydist.models.engine import GPU_MEMORY
from raydist.models.gpus import gpu_memory, local_gpus
from raydist.models.hf import packed
from raydist.models.request import Request, Sampling
from tests.support.tiny import engine_for, save_tiny, tiny_network

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
]

PROMPTS = [f"{'An opening that some share. ' * (n % 3)}{n} {'x' * n}" for n in range(60)]


def ask(max_tokens=20, **options):
    sampling = Sampling(1.0, 0.95, max_tokens)
    return [
        Request(Question(prompt), seed, sampling, **options) for seed, prompt in enumerate(PROMPTS)
    ]


def texts(engine, max_tokens=20):
    return [reply.text for reply in engine.answer(ask(max_tokens))]


def agreeing(a, b):
    return sum(x == y for x, y in zip(a, b, strict=True)) / len(a)


@pytest.mark.parametrize(("temperature", "top_p"), [(0.7, 1.0), (1.0, 0.9), (0, 1.0)])
def test_the_noise_picks_the_cpus_tokens(temperature, top_p):
    random = torch.Generator().manual_seed(0)
    keys = noise.token_keys([str(id).encode() for id in range(50_000)])
    logits, steps = 3 * torch.randn(256, len(keys), generator=random), torch.arange(256)
    given = logits, keys, torch.randint(2**62, (256,), generator=random), steps
    there = noise.sample(*(tensor.cuda() for tensor in given), temperature, top_p)
    assert there.is_cuda
    assert there.cpu().equal(noise.sample(*given, temperature, top_p))


@pytest.mark.parametrize("kind", [*packed.PACKABLE, "gemma2", "t5"])
def test_float32_gives_the_cpus_tokens_and_chances(tmp_path, kind):
    spec = f"{save_tiny(tmp_path, tiny_network(kind))},dtype=float32"
    expected, engine = engine_for(spec).answer(ask(traced=True)), engine_for(spec, gpus=1)
    for _ in range(2):  # The second time, shared prefixes are remembered.
        for ours, theirs in zip(engine.answer(ask(traced=True)), expected, strict=True):
            assert ours.pieces == theirs.pieces
            assert ours.probabilities == pytest.approx(theirs.probabilities, abs=0.02)


@pytest.mark.parametrize("build", ["dtype=bfloat16", "dtype=float16", "quant=nf4", "quant=int8"])
def test_a_build_repeats_itself_and_stays_coupled_to_float32(tiny, build):
    first, second = (engine_for(f"{tiny},{build}", gpus=1) for _ in range(2))
    assert texts(first) == texts(second)
    assert agreeing(texts(first, 1), texts(engine_for(tiny), 1)) > 0.5


@pytest.mark.parametrize("base", ["dtype=float32", "quant=nf4"])
def test_an_adapter_stays_coupled_to_the_cpus(tiny, tmp_path, base):
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=4, lora_alpha=32, target_modules=["v_proj"], init_lora_weights=False)
    get_peft_model(tiny_network(), config).save_pretrained(tmp_path)
    spec = f"{tiny},{base},adapter={tmp_path}"
    tuned = texts(engine_for(spec, gpus=1), 1)
    assert agreeing(tuned, texts(engine_for(spec), 1)) > 0.8
    assert agreeing(tuned, texts(engine_for(f"{tiny},{base}"), 1)) < 0.8


def test_a_batch_too_large_for_the_models_share_is_split(tiny):
    requests = [Request(Question(f"{n} {'x' * 300}"), n, Sampling(1, 1, 20)) for n in range(300)]
    expected = engine_for(f"{tiny},dtype=float32", gpus=1).answer(requests)
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats()["num_ooms"]
    share = (torch.cuda.memory_reserved() + 50 * 2**20) / gpu_memory() / GPU_MEMORY
    try:
        assert engine_for(f"{tiny},dtype=float32", gpus=share).answer(requests) == expected
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures


def test_the_gpus_are_found():
    assert local_gpus() == torch.cuda.device_count()
