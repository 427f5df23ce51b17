"""The CPU's own linear layers give float32's products."""

import pytest
import torch

from raydist.models.hf.linear import HalvedLinear, can_pack, quick_linear

pytestmark = pytest.mark.skipif(not can_pack(torch.float32), reason="It needs an x86 CPU.")


@pytest.mark.parametrize(
    ("published", "scale", "is_halved"),
    [
        (torch.bfloat16, 0.1, True),
        (torch.float16, 0.1, True),
        (torch.float32, 0.1, False),
        (torch.bfloat16, 1e-6, False),
        (torch.bfloat16, 1e6, False),
    ],
)
def test_a_weight_is_halved_only_where_that_loses_nothing(published, scale, is_halved):
    torch.manual_seed(0)
    weight = (scale * torch.randn(300, 70)).to(published).float()
    bias, x, other = scale * torch.randn(300), torch.randn(2, 5, 70), torch.randn(2, 5, 300)
    layer = quick_linear(weight, bias)
    assert isinstance(layer, HalvedLinear) == is_halved
    exact = torch.nn.functional.linear(x.double(), weight.double(), bias.double())
    for ours, wanted in [
        (layer(x), exact),
        (layer(x, "swish"), torch.nn.functional.silu(exact)),
        (layer.then("add", x, other), exact + other),
        (layer.then("mul", x, other), exact * other),
    ]:
        assert (ours - wanted).norm() < 1e-6 * wanted.norm()
