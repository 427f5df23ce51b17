import shlex
from pathlib import Path

import botocore.session
import kubernetes_validate
import pytest
import yaml
from botocore.validate import validate_parameters
from ray.autoscaler._private.aws.config import _check_ami
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.autoscaler.v2.instance_manager import config as autoscaler
from ray.scripts.scripts import start
from ray.serve.config import AutoscalingConfig
from ray.serve.schema import ServeDeploySchema

from raydist.cluster.apps import build
from raydist.cluster.capacity import possible_workers
from raydist.models.spec import parse_model

ROOT = Path(__file__).parents[2]
CLUSTER = yaml.safe_load((ROOT / "cluster.yaml").read_text())
JOB = yaml.safe_load((ROOT / "rayjob.yaml").read_text())
KUBERAY = JOB["spec"]["rayClusterSpec"]
GROUPS = [KUBERAY["headGroupSpec"], *KUBERAY["workerGroupSpecs"]]
RAY = next(pin[5:] for pin in (ROOT / "requirements.txt").read_text().split() if pin[:5] == "ray==")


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
    assert [worker.gpus for worker in possible_workers(config)] == [1] * 8 + [0] * 2
    assert config["max_workers"] == 10
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    assert not any(word in str(config) for word in ("0.0.0.0", "ray-wheels"))


@pytest.mark.parametrize("kind", CLUSTER["available_node_types"])
def test_each_node_has_an_image_for_its_hardware_and_a_request_that_ec2_takes(kind):
    config = prepare_config(CLUSTER)
    _check_ami(config)  # It puts Ray's old default wherever there is none.
    node = config["available_node_types"][kind]
    assert node["node_config"]["ImageId"].startswith("resolve:ssm:/aws/service/deeplearning/")
    launch = botocore.session.Session().get_service_model("ec2").operation_model("RunInstances")
    validate_parameters(node["node_config"] | {"MinCount": 1, "MaxCount": 1}, launch.input_shape)

    docker = autoscaler.AutoscalingConfig(config, skip_content_hash=True).get_docker_config(kind)
    has_gpu = "GPU" in node["resources"]
    assert docker["image"] == f"rayproject/ray:{RAY}-py311-{'gpu' if has_gpu else 'cpu'}"
    assert ("--gpus all" in docker.get("worker_run_options", [])) == has_gpu


def test_the_ray_job_scales_from_zero_with_a_token():
    """No package has KubeRay's schema. Hold a field against its types before you add it here."""
    assert set(JOB) == {"apiVersion", "kind", "metadata", "spec"}
    assert (JOB["apiVersion"], JOB["kind"]) == ("ray.io/v1", "RayJob")
    fields = "entrypoint backoffLimit shutdownAfterJobFinishes rayClusterSpec"
    assert set(JOB["spec"]) == set(fields.split())
    assert {k: v for k, v in KUBERAY.items() if k not in ("headGroupSpec", "workerGroupSpecs")} == {
        "rayVersion": RAY,
        "authOptions": {"mode": "token"},
        "enableInTreeAutoscaling": True,
        "autoscalerOptions": {"version": "v2", "idleTimeoutSeconds": 300},
    }
    common, sizes = {"rayStartParams", "template"}, {"replicas", "minReplicas", "maxReplicas"}
    assert [set(group) for group in GROUPS] == [common] + [{"groupName", *common, *sizes}] * 2
    assert all(group["replicas"] == group["minReplicas"] == 0 for group in GROUPS[1:])

    cluster = {"metadata": JOB["metadata"] | {"namespace": "default"}, "spec": KUBERAY}
    config = _derive_autoscaling_config_from_ray_cr(cluster)
    assert [worker.gpus for worker in possible_workers(config)] == [1] * 8 + [0] * 2
    assert config["available_node_types"]["headgroup"]["resources"]["GPU"] == 0


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.get("groupName", "head"))
def test_each_pod_is_valid_and_only_the_head_has_secrets(group):
    pod = {"apiVersion": "v1", "kind": "PodTemplate", "template": group["template"]}
    kubernetes_validate.validate(pod, "1.33", strict=True)
    options = {name for option in start.params for name in option.opts}
    assert all(f"--{k}" in options and type(v) is str for k, v in group["rayStartParams"].items())
    (container,) = group["template"]["spec"]["containers"]
    assert container["image"].startswith("REGISTRY/raydist:")
    assert ("secret" in str(container).lower()) == ("groupName" not in group)


def test_the_image_has_this_ray_and_the_script_of_the_job():
    assert f"FROM rayproject/ray:{RAY}-py311-gpu\n" in (ROOT / "Dockerfile").read_text()
    _, script, *models, option, out = shlex.split(JOB["spec"]["entrypoint"])
    assert (ROOT / script).is_file()
    assert f"!{Path(script).parent}" in (ROOT / ".dockerignore").read_text().split()
    assert [parse_model(model).quant for model in models] == [None, None, None, "nf4"]
    assert (option, out) == ("--out", "s3://BUCKET/NAME")
