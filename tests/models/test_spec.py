import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydist.errors import InputError
from raydist.models.spec import ModelSpec, labels_for, parse_model


def test_engine_name_and_keys():
    spec = parse_model(
        'openai:llama3:8b, base_url=http://127.0.0.1:1/v1,system="Be brief, be kind"'
    )
    assert (spec.engine, spec.name, spec.system) == ("openai", "llama3:8b", "Be brief, be kind")


def test_a_mapping_is_the_same_model():
    assert parse_model({"name": "org/m", "quant": "nf4"}) == parse_model("hf:org/m,quant=nf4")


def test_a_system_prompt_from_a_file(tmp_path):
    (tmp_path / "s.txt").write_text("Sé breve, por favor.\r\n", encoding="utf-16")
    assert parse_model(f"m,system=@{tmp_path}/s.txt").system == "Sé breve, por favor."


@given(st.text(min_size=1))
def test_any_system_prompt_survives_being_written_out(system):
    spec = ModelSpec(name="m", system=system)
    assert parse_model(str(spec)) == spec


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m,qaunt=nf4", "Did you mean 'quant'"),
        ("m,quant=4bit", "'nf4'"),
        ("opnai:m", "Did you mean 'openai'"),
        ("m,base_url=http://127.0.0.1", "write openai:m"),
        ("m,system=Be brief, be kind", "double quotes"),
        ("openai:m,base_url=127.0.0.1:80", "must look like"),
        ("openai:m,api_key_env=sk-123", "not the key"),
        ("m,system=@missing.txt", "Can't read"),
        (",quant=nf4", "needs a name"),
    ],
)
def test_a_wrong_model_names_the_fix(text, message):
    with pytest.raises(InputError, match=message):
        parse_model(text)


def test_labels_are_names_made_unique():
    specs = map(parse_model, ["m", "m,quant=nf4", "m", "other", "m,label=mine"])
    assert labels_for(list(specs)) == ["m", "m (nf4)", "m #2", "other", "mine"]


@pytest.mark.parametrize("given", ['{"b":1,  "a":2}', {"b": 1, "a": 2}])
def test_engine_args_have_one_spelling(given):
    spec = parse_model({"name": "vllm:m", "engine_args": given})
    assert spec.engine_args == '{"a": 2, "b": 1}'
    assert parse_model(str(spec)) == spec


def test_engine_args_need_no_quotes():
    spec = parse_model('vllm:m,engine_args={"b": {"c": "},"}, "a": 2} ,gpus=2')
    assert (spec.engine_args, spec.gpus) == ('{"a": 2, "b": {"c": "},"}}', 2)


def test_labels_tell_engines_apart():
    specs = map(parse_model, ["m", "vllm:m", 'vllm:m,engine_args={"a":1}'])
    assert labels_for(list(specs)) == ["m (hf)", "m (vllm)", "m (vllm, engine args)"]
