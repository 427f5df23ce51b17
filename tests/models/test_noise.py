import numpy as np
import pytest
import torch
from scipy import stats

from raydist.models import noise

KEYS = noise.token_keys([bytes([byte]) for byte in range(40)])
LOGITS = torch.randn(40, generator=torch.Generator().manual_seed(0)) * 1.2
N = 40_000


def draw(logits, seeds, steps, temperature=0.7, top_p=1.0, keys=KEYS):
    return noise.sample(logits.expand(len(seeds), -1), keys, seeds, steps, temperature, top_p)


def nucleus(temperature, top_p):
    p = torch.softmax(LOGITS.double() / temperature, 0).numpy()
    order = np.argsort(-p)
    p[order[np.cumsum(p[order]) - p[order] >= top_p]] = 0
    return p / p.sum()


@pytest.mark.parametrize(("temperature", "top_p"), [(0.7, 1.0), (1.5, 1.0), (1.0, 0.8), (0.7, 0.5)])
@pytest.mark.parametrize("across", ["seeds", "steps"])
def test_samples_fit_the_models_own_distribution(temperature, top_p, across):
    counting, fixed = torch.arange(N), torch.full((N,), 3)
    seeds, steps = (counting, fixed) if across == "seeds" else (fixed, counting)
    counts = np.bincount(draw(LOGITS, seeds, steps, temperature, top_p), minlength=40)
    expected = nucleus(temperature, top_p) * N
    assert not counts[expected == 0].any()
    assert stats.chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 0.001


def test_successive_steps_are_independent():
    first, second = (draw(LOGITS[:6], torch.arange(N), torch.full((N,), s), 2.0) for s in (0, 1))
    assert stats.chi2_contingency(stats.contingency.crosstab(first, second).count).pvalue > 0.001


def test_near_models_mostly_agree_only_when_coupled():
    seeds, steps = torch.arange(4000), torch.zeros(4000, dtype=torch.int64)
    near = LOGITS + 0.05 * torch.randn(40, generator=torch.Generator().manual_seed(1))
    assert (draw(LOGITS, seeds, steps) == draw(near, seeds, steps)).float().mean() > 0.93
    assert (draw(LOGITS, seeds, steps) == draw(near, seeds + 4000, steps)).float().mean() < 0.4


def test_noise_follows_a_tokens_bytes_and_not_its_id():
    seeds, order = torch.arange(500), torch.arange(39, -1, -1)
    moved = draw(LOGITS[order], seeds, seeds, keys=KEYS[order])
    assert order[moved].equal(draw(LOGITS, seeds, seeds))


def test_ids_with_the_same_bytes_get_their_own_noise():
    assert len(set(noise.token_keys([b"a", b"a", b"b"]).tolist())) == 3


def test_skipping_hopeless_tokens_changes_no_pick():
    seeds, logits = torch.arange(5000), LOGITS * 8
    everything = logits / 0.7 + noise._gumbel(noise._states(seeds, seeds)[:, None], KEYS)
    assert draw(logits, seeds, seeds).equal(everything.argmax(dim=1))


@pytest.mark.parametrize("temperature", [0, 0.7])
def test_broken_logits_are_an_error_and_not_a_token(temperature):
    with pytest.raises(FloatingPointError):
        draw(LOGITS * torch.nan, torch.arange(2), torch.arange(2), temperature)
