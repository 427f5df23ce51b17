"""Real vLLM, on a CPU."""

import json
import shutil
from dataclasses import replace
from importlib.resources import files

import pytest
from peft import LoraConfig, get_peft_model

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.models.model import resolve
from raydist.models.request import Request, Sampling
from raydist.models.spec import parse_model
from raydist.models.tokens import Tokens
from tests.support.command import raydist
from tests.support.engines import SMOL, VLLM, VLLM_ON_A_CPU, needs_vllm, running
from tests.support.families import FAMILIES
from tests.support.tiny import VOCAB, save_tiny, tiny_network

pytestmark = [needs_vllm, pytest.mark.model]


def test_its_tokens_and_their_chances_are_the_hf_engines(tmp_path):
    samplings = [Sampling(0.7, 1, 6), Sampling(1.2, 0.8, 6), Sampling(0, 1, 6)]
    prompts = ["Name a colour.", "Why is the sea salty? " * 8]
    requests = [
        Request(Question(prompt), 2**62 + seed, sampling, traced=True)
        for seed, sampling in enumerate(samplings)
        for prompt in prompts
    ]
    requests += [
        Request(Question("Is ice cold? Say A for yes, or B for no."), 0, choices=("A", "B")),
        Request(Question("Count to nine."), 5, Sampling(0.7, 1, 12), stop_after=" "),
        replace(requests[0], follow=("Blue", "Ġis", "")),
        replace(requests[0], follow=("Blue", "<lacking>", "Ġis")),
    ]
    with running("hf", tmp_path) as hf, running("vllm", tmp_path) as vllm:
        for ours, theirs in zip(hf(requests), vllm(requests), strict=True):
            assert replace(theirs, probabilities=()) == replace(ours, probabilities=())
            assert theirs.probabilities == pytest.approx(ours.probabilities, rel=2e-3, abs=2e-4)


def test_an_adapter_that_it_would_apply_in_part_is_refused(tiny, tmp_path):
    config = LoraConfig(target_modules=["v_proj"], use_dora=True)
    get_peft_model(tiny_network(), config).save_pretrained(tmp_path / "dora")
    (network := tiny_network()).resize_token_embeddings(128, mean_resizing=False)
    tuned = get_peft_model(network, LoraConfig(target_modules=["v_proj"]))
    tuned.save_pretrained(tmp_path / "wider", save_embedding_layers=True)
    for name, said in {"dora": "DoRA", "wider": "adds tokens"}.items():
        engine = running("vllm", tmp_path, tiny, adapter=str(tmp_path / name))
        with pytest.raises(InputError, match=f"{said}.*hf engine"), engine:
            pass


def test_a_comparison_runs_through_it(tmp_path):
    (tmp_path / "q.txt").write_text("Name a colour.\nWhat is a noun?\nWho was Euclid?")
    study = {"models": [VLLM, SMOL], "questions": "q.txt", "max-tokens": 4, "distance": "token"}
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    done = raydist("compare", "--config", "study.yaml", "--json", cwd=tmp_path, **VLLM_ON_A_CPU)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["measure"]["estimator"], result["identical"], result["calls"]["made"]) == (
        "coupled",
        1,
        6,
    )
    assert result["baseline"]["mean"] < 1e-3


@pytest.mark.parametrize("has_both", [True, False])
def test_a_mistral_tokenizer_beside_mistral_common(tmp_path, has_both):
    save_tiny(tmp_path, tiny_network("mistral"), FAMILIES["mistral3"].template)
    shutil.copy(files("mistral_common") / "data/tekken_240911.json", tmp_path / "tekken.json")
    for name in (
        [] if has_both else ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
    ):
        (tmp_path / name).unlink()
    tokens = Tokens(resolve(parse_model(tmp_path), "m").chat.tokenizer())
    assert tokens.render(Request(Question("hi"), 0)) == "<s>[INST]hi[/INST]"
    assert len(tokens.as_bytes()) == (len(VOCAB) if has_both else 131_072)
