"""A model's own extra_body, headers, max_tokens and template_args."""

import json
from pathlib import Path

import pytest

import raydist
from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.models.model import resolve
from raydist.models.request import Sampling
from raydist.models.spec import labels_for, parse_model
from raydist.settings.gathering import gather
from tests.models.test_openai import ask
from tests.support.endpoint import Raw, completion, doctor, error
from tests.support.workers import directly

SECRET = "sk-made-up-9"


@pytest.fixture
def study(endpoint, tmp_path):
    (tmp_path / "q.txt").write_text("\n".join(f"What helps case {n}?" for n in range(12)))
    options = {"questions": tmp_path / "q.txt", "distance": "lexical", "temperature": 0}

    def run(*extras, **more):
        models = [endpoint.spec("m", extra) for extra in extras]
        return directly("compare", *models, out=tmp_path / "run", **options | more)

    endpoint.models["m"] = doctor
    return run


def identity(text):
    return resolve(parse_model(text), "m").info.identity


def test_each_setting_but_headers_is_part_of_an_identity():
    keys = ['extra_body={"a": 1}', 'extra_body={"a": 2}', "max_tokens=9", 'template_args={"a": 1}']
    assert len({identity(f"openai:m,{key}") for key in ["label=m", *keys]}) == 5
    for same in ('headers={"X-Team": "a"}', "extra_body={}", "template_args={}"):
        assert identity(f"openai:m,{same}") == identity("openai:m")
    assert identity('openai:m,extra_body={"a":{"x":1,"y":2},"b":0}') == identity(
        {"name": "openai:m", "extra_body": {"b": 0, "a": {"y": 2, "x": 1}}}
    )


def test_a_models_text_reads_back_and_its_label_says_what_differs(tmp_path):
    (tmp_path / "body.json").write_text('{"reasoning_effort": "low", "top_k": 5}')
    low = parse_model(f"openai:m,extra_body=@{tmp_path}/body.json,max_tokens=900")
    high = parse_model('openai:m,extra_body={"reasoning_effort": "high", "top_k": 5}')
    assert [parse_model(str(spec)) for spec in (low, high)] == [low, high]
    assert labels_for([low, high]) == [
        "m (max_tokens=900, reasoning_effort=low)",
        "m (reasoning_effort=high)",
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('openai:m,extra_body={"seed": 1}', "Use --seed"),
        ('openai:m,extra_body={"model": "other"}', "can't set model"),
        ("openai:m,extra_body={a: 1, b: 2}", "not valid JSON"),
        (f'openai:m headers={{"a": "{SECRET}"}}', "a comma before headers"),
        ("openai:m,extra_body=[1]", "JSON object"),
        ('m,extra_body={"a": 1}', "write openai:m"),
        ('m,template_args={"messages": []}', "can't set messages"),
        (f'openai:m,headers={{"Bearer {SECRET}": "x"}}', "header's name"),
        (f"openai:m,base_url=http://127.0.0.1/v1?key={SECRET}", "api-version"),
    ],
)
def test_a_bad_setting_is_named_and_no_key_shown(text, said):
    with pytest.raises(InputError, match=said) as caught:
        parse_model(text)
    assert SECRET not in str(caught.value)


def test_two_reasoning_efforts_are_an_ordinary_comparison(endpoint, study):
    def reasoner(call):
        effort = call.body["reasoning_effort"]
        reply = completion("Rest." if effort == "low" else f"{doctor(call)} Then see a doctor.")
        reply.body["usage"]["completion_tokens_details"] = {"reasoning_tokens": len(effort)}
        return reply

    endpoint.models["m"] = reasoner
    low, high = (f',extra_body={{"reasoning_effort": "{e}"}}' for e in ("low", "high"))
    result = study(low, high + ",max_tokens=4000")
    assert result.verdict != "no_difference_found"
    assert {(c.body["reasoning_effort"], c.body["max_tokens"]) for c in endpoint.calls} == {
        ("low", 2048),
        ("high", 4000),
    }
    each = len(endpoint.calls) // 2
    assert sorted(usage.reasoning_tokens for usage in result.usage.values()) == [3 * each, 4 * each]
    assert study(high + ",max_tokens=4000", low).calls.made == 0


def test_a_cut_off_is_laid_to_max_tokens_only_where_that_is_the_limit(endpoint, study):
    endpoint.models["m"] = lambda call: completion(
        "Rest and", "length" if call.body["max_tokens"] < 5000 else "stop"
    )
    for limits, named in [("", "--max-tokens"), (",max_tokens=9", "their token limit")]:
        notes = study(limits, ",max_tokens=5000").notes
        assert any(note.startswith(f"Answers that were cut off at {named}: ") for note in notes)


def test_a_temperature_of_its_own_gets_second_samples(study):
    assert study("", ',extra_body={"temperature": 1}').measure.estimator == "excess"


def test_a_setting_that_is_refused_is_never_left_out(endpoint):
    def strict(call):
        return error(400, "Unsupported value", param="temperature")

    (outcome,) = ask(endpoint, strict, extra=',extra_body={"temperature": 0.2}')
    assert isinstance(outcome, InputError)
    assert {call.body["temperature"] for call in endpoint.calls} == {0.2}


def test_template_args_go_to_a_server_under_its_name_for_them(endpoint, study):
    study("", ',template_args={"enable_thinking": false}')
    sent = {json.dumps(call.body.get("chat_template_kwargs")) for call in endpoint.calls}
    assert sent == {"null", '{"enable_thinking": false}'}


def test_a_header_comes_from_the_environment_and_is_not_repeated(endpoint, monkeypatch):
    extra = ',headers={"authorization": "Bearer $GATE", "X-Price": "$$5"}'
    with pytest.raises(InputError, match="set GATE"):
        ask(endpoint, doctor, extra=extra)
    monkeypatch.setenv("GATE", SECRET)
    (outcome,) = ask(endpoint, lambda call: error(401, f"Bad key {SECRET}"), extra=extra)
    sent = {name.lower(): value for name, value in endpoint.calls[0].headers.items()}
    assert (sent["authorization"], sent["x-price"]) == (f"Bearer {SECRET}", "$5")
    assert "Bad key" in str(outcome)
    assert SECRET not in str(outcome)


def test_no_file_has_a_headers_value_and_a_new_value_costs_nothing(study):
    result = study(f',headers={{"X-Key": "{SECRET}"}},label=a', ',extra_body={"a": 1}')
    files = [path.read_bytes() for path in Path(result.out).iterdir()]
    assert len(files) >= 3
    assert not any(SECRET.encode() in content for content in files)
    assert "$HEADER_X_KEY" in result.command
    assert study(',headers={"X-Key": "new"},label=a', ',extra_body={"a": 1}').calls.made == 0


def test_models_that_differ_only_in_their_headers_are_two(endpoint, tmp_path):
    models = [endpoint.spec("m", f',headers={{"X-Route": "{to}"}}') for to in "ab"]
    (tmp_path / "q.txt").write_text("Why?\nHow?")
    forecast = raydist.compare(*models, questions=tmp_path / "q.txt", dry_run=True)
    assert len({model.identity for model in forecast.models}) == 2


@pytest.mark.parametrize(
    ("usage", "message", "counts"),
    [
        ({"completion_tokens": 50, "reasoning_tokens": 40}, {}, (50, 40)),
        ({"completion_tokens": 10, "total_tokens": 57}, {}, (50, 40)),
        ({"completion_tokens": 50}, {"reasoning_content": "Hm." * 4}, (50, 40)),
        ({"completion_tokens": 50, "completion_tokens_details": None}, {}, (50, 0)),
    ],
)
def test_reasoning_tokens_are_counted_however_they_are_given(endpoint, usage, message, counts):
    body = completion("Yes", **message).body | {"usage": {"prompt_tokens": 7} | usage}
    (answer,) = ask(endpoint, lambda call: Raw(body))
    assert (answer.tokens, answer.reasoning_tokens) == counts


def test_its_max_tokens_replaces_that_of_any_role():
    model = resolve(parse_model("openai:m,max_tokens=9"), "m")
    assert model.request(Question("?"), 0, Sampling(0, 1, 1024)).sampling == Sampling(0, 1, 9)


def test_values_in_a_config_keep_their_types(tmp_path):
    (tmp_path / "study.yaml").write_text(
        "models:\n- name: openai:m\n  label: no\n  template_args: {enable_thinking: false}\n"
        "  extra_body: {top_k: 20, p: 0.5, id: '20', stop: [END, null], route: {fall_back: no}}"
    )
    (spec,) = gather("compare", [], tmp_path / "study.yaml", {}).models
    assert (spec.label, spec.template_args) == ("no", '{"enable_thinking": false}')
    route = {"fall_back": False}
    assert spec.body == {"top_k": 20, "p": 0.5, "id": "20", "stop": ["END", None], "route": route}


def test_such_models_keep_their_answers_with_a_new_key_and_stay_two_in_the_command(study):
    def routed(key):
        return study(*(f',headers={{"X-Route": "{to}", "X-Key": "{key}"}}' for to in "ab"))

    first, second = routed("one"), routed("two")
    assert (bool(first.calls.made), second.calls.made) == (True, 0)
    assert ["$HEADER_X_ROUTE_1" in first.command, "$HEADER_X_ROUTE_2" in first.command] == [
        True
    ] * 2


def test_a_key_inside_a_headers_value_is_not_repeated(endpoint):
    extra = f',headers={{"Cookie": "session={SECRET}; a=b"}}'
    (outcome,) = ask(endpoint, lambda call: error(401, f"Bad key {SECRET}"), extra=extra)
    assert "Bad key [Cookie]" in str(outcome)


def test_a_refused_field_is_not_taken_for_a_filter(endpoint):
    refusal = error(400, "Unknown parameter: 'safety_settings'")
    (outcome,) = ask(endpoint, lambda call: refusal, extra=',extra_body={"safety_settings": []}')
    assert (type(outcome), "refuses safety_settings" in str(outcome)) == (InputError, True)
