"""What a release offered, and what it stored, still works."""

import json

import pytest
import torch
import typer

import raydist
from raydist.cli import app, main
from raydist.models import noise
from raydist.settings.gathering import gather
from raydist.store.records import FORMAT
from raydist.studies.publishing import folder_for
from tests.stored.runs import HERE, REPORTED, name_of, opened


def printed(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    assert ended.value.code == 0
    return capsys.readouterr().out


def holds(new, old):
    """Later releases may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def tables(folder):
    return {
        file.name: [json.loads(line) for line in file.read_text().splitlines()]
        for file in folder.glob("*.jsonl")
    }


def test_every_format_has_its_runs():
    def format_of(store):
        return int.from_bytes(store.read_bytes()[60:64])  # SQLite's user_version.

    assert {*map(format_of, HERE.glob("*/*/*/store.sqlite"))} == {*range(1, FORMAT + 1)}


@pytest.mark.parametrize("folder", REPORTED, ids=name_of)
def test_a_stored_run_opens_whole(folder, tmp_path, capsys):
    run, result = opened(folder, tmp_path)
    del result["out"], result["format"]
    assert holds(json.loads(printed(capsys, "report", run, "--json")), result)
    assert "</html>" in printed(capsys, "report", run, "--format", "html")
    if folder.name == "complete":  # It has no answers.
        return
    for file in run.glob("*.jsonl"):
        file.unlink()
    printed(capsys, "export", run, "--format", "jsonl")
    assert tables(folder)["answers.jsonl"]
    assert holds(exported := tables(run), tables(folder))
    assert [
        (r["case"], r["model"], r["sample"], r["length"]) for r in exported["evidence.jsonl"]
    ] == [
        (r["question_id"], r["model"], r["sample"], len(r["answer"]) or None)
        for r in exported["answers.jsonl"]
    ]


def test_a_stored_ranking_can_be_completed(tmp_path):
    run, _ = opened(HERE / "d4fb5eb/finished/rank", tmp_path)
    assert raydist.complete(run, out=tmp_path / "out").matrix.models == ["a", "b", "c"]


def test_released_flags_and_names_remain():
    released = json.loads((HERE / "interface.json").read_text())
    assert set(released.pop("python").split()) <= set(raydist.__all__)
    commands = typer.main.get_command(app).commands
    for name, flags in released.items():
        assert set(flags.split()) <= {opt for param in commands[name].params for opt in param.opts}


def test_a_command_finds_its_default_folder_again():
    settings = gather("compare", ["org/a", "org/b,quant=nf4"], None, {"budget": 20, "k": 2})
    assert folder_for(settings).path.name == "compare-a-4a27211b"


@pytest.mark.parametrize(
    ("model", "options", "earlier"),
    [
        ("org/a", {"baseline": 200}, "compare-a-7cfc8968"),
        ('vllm:org/a,engine_args={"seed": 1, "x": "a\\\\b"},label=a', {}, "compare-a-357cae3d"),
    ],
)
def test_a_command_finds_the_folder_that_format_1_named(
    model, options, earlier, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    settings = gather("compare", [model, "org/b"], None, options)
    assert folder_for(settings).path.name != earlier
    (tmp_path / "runs" / earlier).mkdir(parents=True)
    assert folder_for(settings).path.name == earlier


def test_the_noise_stays_the_same():
    seeds, keys = torch.arange(8), noise.token_keys([bytes([n]) for n in range(100)])
    assert noise.sample(torch.zeros(8, 100), keys, seeds, seeds, 1, 1).tolist() == [
        51,
        26,
        66,
        44,
        50,
        16,
        74,
        75,
    ]
