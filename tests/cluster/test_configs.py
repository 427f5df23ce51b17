from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.serve.config import AutoscalingConfig
from ray.serve.schema import ServeDeploySchema

from raydist.cluster.apps import build
from raydist.cluster.capacity import possible_workers

ROOT = Path(__file__).parents[2]
CLUSTER = yaml.safe_load((ROOT / "cluster.yaml").read_text())


@pytest.mark.parametrize("name", ["small_cpu", "paper_gpu", "llama_vllm", "api"])
def test_a_serve_config_is_valid_and_scales_to_zero(name):
    given = yaml.safe_load((ROOT / "serve_configs" / f"{name}.yaml").read_text())
    ServeDeploySchema.model_validate(given, extra="forbid")
    assert given["proxy_location"] == "Disabled"
    (worker, *_) = possible_workers(CLUSTER)
    for app in given["applications"]:
        (override,) = app["deployments"]
        scaling = AutoscalingConfig.model_validate(override["autoscaling_config"], extra="forbid")
        assert scaling.min_replicas == 0 < scaling.max_replicas
        assert override["ray_actor_options"].get("num_gpus", 0) <= worker.gpus
        assert app["import_path"] == f"{build.__module__}:{build.__name__}"
        assert build(app["args"])._bound_deployment.name == override["name"] == app["name"]


def test_the_cluster_has_a_cpu_head_gpu_workers_a_token_and_no_open_dashboard():
    config = prepare_config(CLUSTER)
    validate_config(config)
    head = config["available_node_types"][config["head_node_type"]]
    assert (config["auth_mode"], head["resources"].get("GPU")) == ("token", None)
    assert [worker.gpus for worker in possible_workers(config)] == [1] * 8
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    assert not any(word in str(config) for word in ("0.0.0.0", "ray-wheels"))
    assert "ray==2.61.0" in (ROOT / "requirements.txt").read_text().split()
    assert config["docker"]["image"].startswith("rayproject/ray:2.61.0-")
