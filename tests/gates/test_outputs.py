"""What a gate's folder and its reports may say, replace and give away."""

import errno
import json
import os
import subprocess
import sys

import pytest

import raydist
from benchmarks.gates import prompts
from raydist.report.markdown import render_markdown
from raydist.settings.gathering import gather
from raydist.studies.publishing import folder_for
from tests.studies.test_own_files import run
from tests.support.command import flags
from tests.support.endpoint import doctor, error
from tests.support.saved import chatter, two_models
from tests.support.workers import directly, without_ray


@pytest.fixture
def equal(tmp_path):
    return two_models(tmp_path, lambda _, rng: chatter(rng), each=10)


@pytest.mark.parametrize(
    "mistake", [["--answers", "gone.csv"], ["--alpha", "2"], ["--no-such"], ["--never", "tool:x"]]
)
def test_an_earlier_pass_is_not_reported_for_a_run_that_did_not_finish(mistake, equal, capsys):
    command = ["compare", *flags(**equal), "--never", "bold"]
    assert run(capsys, *command)[0] == 0
    stored = (equal["out"] / "result.json").read_bytes()
    assert run(capsys, *command, *mistake)[0] == 2
    for format in ("text", "md", "html", "json"):
        out = " ".join(run(capsys, "report", equal["out"], "--format", format)[1].split())
        assert ("did not finish" in out, "Passed" in out) == (True, False)
    assert json.loads(out)["gate"]["crossed"]
    assert (equal["out"] / "result.json").read_bytes() == stored
    assert run(capsys, *command)[0] == 0
    assert run(capsys, "report", equal["out"])[1].startswith("Passed")


@pytest.mark.parametrize(("line", "words"), [("alpha: 5", []), ("", ["--no-such"])])
def test_nor_where_the_folder_is_named_in_a_config_file(line, words, equal, tmp_path, capsys):
    raydist.compare(never="bold", **equal)
    (config := tmp_path / "study.yaml").write_text(f"out: {equal['out']}\n{line}")
    assert run(capsys, "compare", "--config", config, *words)[0] == 2
    assert "did not finish" in run(capsys, "report", equal["out"], "--format", "md")[1]


@pytest.mark.parametrize(("name", "text"), [("report.html", "<p>Mine"), ("result.json", "[1]")])
def test_someones_own_file_is_not_replaced(name, text, equal):
    equal["out"].mkdir()
    (equal["out"] / name).write_text(text)
    with pytest.raises(raydist.InputError, match=f"{name} is not raydist's"):
        raydist.compare(**equal)
    assert {file.name: file.read_text() for file in equal["out"].iterdir()} == {name: text}


SECRETS = json.dumps(
    {
        "api_key": "key-12345",
        "auth": {"user": "key-23456"},
        "properties": {"jwt": "key-34567", "url": "https://example.org/?token=key-45678"},
        "settings": [{"name": "password", "value": "key-56789"}],
        "min_tokens": 7,
    }
)


def test_no_key_is_written_and_markdown_has_no_system_prompt(endpoint, tmp_path):
    endpoint.models["m"] = doctor
    models = endpoint.spec("m"), endpoint.spec("m", f",system=Our recipe.,extra_body={SECRETS}")
    result = directly("compare", *models, questions=prompts(9), distance="lexical", out=tmp_path)
    assert any(call.body.get("api_key") == "key-12345" for call in endpoint.calls)
    markdown = render_markdown(result)
    assert ("Our recipe" in markdown, "key-" in markdown) == (False, False)
    assert '"min_tokens": 7' in result.command
    assert not any(b"key-" in file.read_bytes() for file in tmp_path.iterdir())

    endpoint.models["m"] = lambda call: error(401, f"{call.body.get('api_key')} is wrong")
    with pytest.raises(raydist.InputError, match=r"\[hidden\] is wrong"):
        directly("score", models[1], questions=prompts(2).with_columns(gold=1), out=tmp_path / "2")


def test_a_hidden_key_does_not_move_a_runs_folder():
    model = 'openai:m,extra_body={"api_key": "key-12345"}'
    folder = folder_for(gather("compare", [model, "openai:n"], None, {"max_tokens": 64}))
    assert folder.path.name == "compare-m-2b76b31f"


def test_a_snapshot_is_not_replaced_by_another_models(endpoint, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    without_ray(monkeypatch)
    endpoint.models |= {"m": doctor, "n": doctor}
    options = {"questions": prompts(4), "out": "baseline.jsonl"}
    raydist.answer(endpoint.spec("m"), **options)
    baseline, calls = (tmp_path / "baseline.jsonl").read_bytes(), len(endpoint.calls)
    for other in (endpoint.spec("n"), endpoint.spec("m", ",system=Be brief.")):
        with pytest.raises(raydist.InputError, match="snapshot of another model"):
            raydist.answer(other, **options)
    assert raydist.answer(endpoint.spec("m"), **options).calls.made == 0
    assert ((tmp_path / "baseline.jsonl").read_bytes(), len(endpoint.calls)) == (baseline, calls)
    assert (
        "replace the snapshot" in raydist.answer(endpoint.spec("n"), fresh=True, **options).summary
    )


def test_a_full_disk_is_named_with_its_path(equal, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("raydist.lab.lab.save_transcript", full)
    code, _, err = run(capsys, "compare", *flags(**equal))
    assert (code, str(equal["out"]) in err, "No space left" in err) == (1, True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_so_is_an_output_that_has_no_room(equal):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "raydist", "compare", *flags(**equal), "--json"]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (ended.returncode, "standard output" in ended.stderr) == (1, True)
    assert "Traceback" not in ended.stderr
    assert "Exception" not in ended.stderr
