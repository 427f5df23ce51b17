from dataclasses import replace

import pytest

from raydist.errors import InputError
from raydist.lab.placement import Capacity, Demand, Node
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


def test_where_the_node_types_are_unknown_a_model_waits_and_never_falls_back_on_cpus():
    capacity = Capacity((Node(0),), one_machine=False, may_grow_unseen=True)
    assert capacity.demand(model("m,gpus=2"), 1) == Demand(0.01, 2)
    with pytest.raises(InputError, match=r"gpus=1 to wait.*gpus=0"):
        capacity.demand(model(), 1)
    on_cpus = capacity.demand(model("m,gpus=0"), 1)
    assert (on_cpus.cpus, on_cpus.gpus) == (0.01, 0)  # So it waits for a worker, off the head.
    assert replace(capacity, nodes=(Node(0), Node(4, 1))).demand(model(), 1).gpus == 1


def test_a_model_too_large_for_the_memory_is_tried_alone():
    capacity = Capacity((Node(2, memory=8e9),))
    large = capacity.demand(model(parameters=7 * 10**9), 2)
    assert (capacity.fits([large]), capacity.fits([large] * 2)) == (True, False)


def gpus_of(models, gigabytes=24, max_loaded=None):
    capacity = Capacity((Node(8, 1),), only_gpu=gigabytes * 10**9)
    shares = capacity.shares(models, max_loaded)
    return [capacity.demand(m, len(models), shares.get(m.identity, 1)).gpus for m in models]


@pytest.mark.parametrize(
    ("billions", "count", "max_loaded", "share"),
    [
        (1, 1, None, 1),
        (1, 2, None, 0.5),
        (1, 9, None, 0.333),
        (1, 9, 2, 0.5),
        (1, 2, 1, 1),
        (8, 2, None, 1),
        (0, 2, None, 1),
    ],
)
def test_models_share_the_only_gpu_if_they_fit(billions, count, max_loaded, share):
    models = [model(f"m{n}", billions * 10**9) for n in range(count)]
    assert gpus_of(models, 24, max_loaded) == [share] * count


def test_the_only_gpu_is_divided_by_need_around_a_share_that_was_given():
    builds = [model(spec, 8 * 10**9) for spec in ("m", "m,quant=nf4")]
    assert gpus_of(builds, 48) == [0.632, 0.367]
    assert gpus_of([model("a,gpus=1"), model("b")]) == [1, 1]
    given, other = gpus_of([model("a,gpus=0.7"), model("b")])
    assert (given, 0 < other <= 0.3) == (0.7, True)


def test_a_checkpoint_that_was_saved_quantised_is_not_taken_for_a_small_one(tmp_path):
    (tmp_path / "config.json").write_text('{"quantization_config": {"quant_method": "gptq"}}')
    checkpoint = Checkpoint(str(tmp_path), "r", 11 * 10**9)
    assert gpus_of([Model(parse_model(n), n, n, checkpoint) for n in "ab"], 85) == [1, 1]


def test_a_share_is_not_spread_over_two_gpus():
    capacity, share = Capacity((Node(8, 2),)), Demand(gpus=0.6)
    assert (capacity.fits([share] * 2), capacity.fits([share] * 3)) == (True, False)
