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
