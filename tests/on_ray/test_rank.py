from pathlib import Path

import pytest
import yaml
from ray import serve
from ray.serve._private.api import _get_global_client
from ray.serve.schema import ServeDeploySchema

import raydist
from tests.support.command import until
from tests.support.endpoint import doctor, doctor_except_on
from tests.support.workers import directly

OPTIONS = {"baseline": 10, "budget": 80, "top": 2, "confirm": 4, "distance": "lexical"}


def test_adding_a_model_repeats_nothing_and_leaves_finished_pairs(endpoint, icd10, tmp_path):
    odd = doctor_except_on([icd10.name(leaf) for leaf in icd10.leaves_under("VII")])
    endpoint.models |= {"a": doctor, "b": odd, "c": doctor}
    a, b, c = map(endpoint.spec, "abc")
    options = OPTIONS | {"include": "VII-X", "writer": endpoint.spec("writer"), "out": tmp_path}
    two, three = directly("rank", a, b, **options), raydist.rank(a, b, c, **options)

    requests = [str(call.body) for call in endpoint.asked]
    assert len(set(requests)) == len(requests)
    assert len(endpoint.calls) == two.calls.made + three.calls.made
    assert three.pairs[0] == two.pairs[0]
    (_, ab, ac), (_, _, bc), _ = three.matrix.distance
    assert min(ab, bc) > 0.3 > ac
    assert ab > three.baseline_matrix.distance[0][1]
    assert all(any(topic.id.startswith("H") for topic in top) for top in three.pairs[2].tuples)


def test_the_small_config_deploys_and_serves(endpoint, tmp_path):
    config = yaml.safe_load(
        (Path(__file__).parents[2] / "serve_configs/small_cpu.yaml").read_text()
    )
    _get_global_client().deploy_apps(ServeDeploySchema.model_validate(config))
    names = [app["name"] for app in config["applications"]]

    def statuses():
        return {name: app.status for name, app in serve.status().applications.items()}

    endpoint.models["a"] = doctor
    a, author = endpoint.spec("a"), endpoint.spec("writer")
    try:
        until(lambda: statuses() == dict.fromkeys(names, "RUNNING"), timeout=200)
        with pytest.raises(raydist.InputError, match="Did you mean 'smol-135m'"):
            raydist.compare("serve:smol135m", a, out=tmp_path)
        options = {"baseline": 3, "budget": 0, "max_tokens": 4, "distance": "lexical"}
        result = raydist.compare(a, "serve:flan-t5-small", writer=author, out=tmp_path, **options)
        assert (result.measure.estimator, result.baseline.n) == ("excess", 3)
        assert list(statuses()) == names
    finally:
        for name in names:
            serve.delete(name, _blocking=False)
        until(lambda: not statuses())
