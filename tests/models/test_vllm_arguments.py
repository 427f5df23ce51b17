import pytest

from raydist import InputError
from raydist.models.model import resolve
from raydist.models.spec import parse_model
from raydist.models.vllm.arguments import engine_arguments


@pytest.mark.parametrize(
    ("keys", "gpus", "expected"),
    [
        ("", 4, {"tensor_parallel_size": 4, "gpu_memory_utilization": 0.9}),
        ("", 0.5, {"gpu_memory_utilization": 0.45}),
        (",quant=nf4", 1, {"quantization": "bitsandbytes", "dtype": "bfloat16"}),
        (',engine_args={"max_model_len": 99}', 1, {"max_model_len": 99}),
    ],
)
def test_a_models_keys_become_vllms_arguments(tiny, keys, gpus, expected):
    model = resolve(parse_model(f"vllm:{tiny}{keys}"), "m")
    assert expected.items() <= engine_arguments(model, str(tiny), gpus).items()


@pytest.mark.parametrize(
    ("spec", "fix"),
    [
        ("{},quant=awq", "Write vllm:"),
        ("vllm:{},quant=awq", "name an AWQ checkpoint"),
        ("vllm:{},quant=int8", "use the hf engine"),
        ("vllm:{},engine_args=[1]", "JSON object"),
    ],
)
def test_builds_that_an_engine_lacks(tiny, spec, fix):
    with pytest.raises(InputError, match=fix):
        resolve(parse_model(spec.format(tiny)), "m")
