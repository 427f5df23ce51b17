import numpy as np
import pytest
import torch

from benchmarks.coverage import CASES, coverage
from raydist.models import noise
from raydist.readers.verdicts import Verdict
from raydist.stats import paired
from raydist.stats.looks import looks
from raydist.stats.wins import win_rates


def test_the_papers_identity_and_the_saving_that_follows_from_it():
    """Var(independent difference) = Var(coupled difference) + 2 Cov, on the real sampler."""
    questions, samples = 300, 200
    torch.manual_seed(0)
    first = torch.randn(questions, 4)
    second, keys = (
        first + 0.7 * torch.randn(questions, 4),
        noise.token_keys([b"A", b"B", b"C", b"D"]),
    )

    def marks(logits, stream):
        seeds = torch.arange(questions * samples) + stream * 10**9
        picks = noise.sample(logits.repeat_interleave(samples, 0), keys, seeds, seeds * 0, 0.7, 1)
        return (picks == 0).double().reshape(questions, samples).numpy()

    a, coupled, independent = marks(first, 0), marks(second, 0), marks(second, 1)
    covariance = np.mean([np.cov(x, y)[0, 1] for x, y in zip(a, coupled, strict=True)])
    assert covariance > 0.05
    assert np.var(a - independent) == pytest.approx(np.var(a - coupled) + 2 * covariance, rel=0.02)

    saved = 1 - np.var(a - coupled) / np.var(a - independent)
    assert paired.samples_saved(a, coupled).mean == pytest.approx(saved, abs=0.015)
    assert paired.samples_saved(a, independent).mean == pytest.approx(0, abs=0.015)
    few = paired.samples_saved(a[:, :2], coupled[:, :2])
    assert few.low < saved < few.high
    assert paired.samples_saved(a[:, :1], coupled[:, :1]) is None


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover(case):
    """A short run of benchmarks/coverage.py, with room for its own error."""
    assert min(coverage(CASES[case], 100).values()) >= 0.91


@pytest.mark.parametrize("questions", [1, 40, 45, 100, 14_000])
def test_looks_rise_to_the_last_question(questions):
    ends = looks(questions)
    assert ends == sorted(set(ends))
    assert ends[-1] == questions


def test_each_opponent_counts_the_same_however_often_it_was_met():
    verdicts = [Verdict(f"q{n}", "a", "b", 1) for n in range(90)]
    verdicts += [Verdict(f"r{n}", "c", "a", 1 if n % 2 else 0) for n in range(10)]
    rate = win_rates(verdicts, 0.05)["a"]
    assert rate.mean == 0.5
    assert rate.high > 0.6  # Ten verdicts leave much open.


@pytest.mark.parametrize("samples", [1, 10])
def test_on_ordinary_marks_an_interval_is_about_the_t_interval(samples):
    rng = np.random.default_rng(0)
    chances, noise = rng.beta(0.5, 0.5, (100, 1)), rng.random((100, samples))
    found, error = paired.difference(1.0 * (noise < chances), 1.0 * (noise < 0.6 * chances), 0.05)
    assert found.high - found.low == pytest.approx(2 * 1.984 * error, rel=0.04)


def test_marks_that_are_all_alike_keep_the_exact_interval():
    marks = np.ones((100, 3))
    assert paired.score(marks, 0.05).low == pytest.approx(0.025**0.01)
    assert paired.difference(marks, marks, 0.05)[0].high > 0.025
