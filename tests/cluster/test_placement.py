import pytest

from raydist.cluster.placement import Capacity, Demand, Node
from raydist.errors import InputError
from raydist.models.checkpoint import Checkpoint
from raydist.models.model import Model
from raydist.models.spec import parse_model


def model(spec="m", parameters=10**8):
    return Model(parse_model(spec), spec, spec, Checkpoint("m", "r", parameters))


def test_on_one_machine_models_reserve_no_cpu_and_use_every_core():
    demand = Capacity((Node(2),)).demand(model(), 3)
    assert (demand.cpus, demand.threads) == (0, 2)


@pytest.mark.parametrize("count", [1, 3, 12])
def test_on_a_cluster_models_leave_room_for_the_actors(count):
    capacity = Capacity((Node(0), Node(4)), one_machine=False)
    assert capacity.fits([capacity.demand(model(), count)] * count + [Demand(0.01)] * 20)


def test_gpus_must_be_on_one_node():
    capacity = Capacity((Node(4, 1), Node(4, 1)), one_machine=False)
    one = capacity.demand(model(), 3)
    assert (capacity.fits([one] * 2), capacity.fits([one] * 3)) == (True, False)
    with pytest.raises(InputError, match="gpus=2"):
        capacity.demand(model("m,gpus=2"), 1)


def test_a_model_too_large_for_the_memory_is_tried_alone():
    capacity = Capacity((Node(2, memory=8e9),))
    large = capacity.demand(model(parameters=7 * 10**9), 2)
    assert (capacity.fits([large]), capacity.fits([large] * 2)) == (True, False)


@pytest.mark.parametrize(
    ("spec", "billions", "models", "share"),
    [
        ("m", 1, 1, 1),
        ("m", 1, 2, 0.5),
        ("m", 1, 3, 0.333),
        ("m", 1, 9, 0.333),
        ("m", 8, 2, 1),
        ("m,quant=nf4", 3, 2, 0.5),
        ("m,gpus=1", 1, 2, 1),
        ("m", 0, 2, 1),
    ],
)
def test_models_share_the_only_gpu_if_they_fit(spec, billions, models, share):
    capacity = Capacity((Node(8, 1),), only_gpu=24 * 10**9)
    assert capacity.demand(model(spec, billions * 10**9), models).gpus == share


def test_a_share_is_not_spread_over_two_gpus():
    capacity, share = Capacity((Node(8, 2),)), Demand(gpus=0.6)
    assert (capacity.fits([share] * 2), capacity.fits([share] * 3)) == (True, False)
