"""Real vLLM, on a CPU."""

import json
from dataclasses import replace

import pytest

from raydist.dialogue import Question
from raydist.models.engine import Request, Sampling
from tests.support.command import raydist
from tests.support.engines import SMOL, VLLM, VLLM_ON_A_CPU, needs_vllm, running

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
