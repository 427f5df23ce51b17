import json
import sys
from importlib.util import find_spec

import pytest

from raydist.store import RunFolder
from tests.support.command import Command, raydist
from tests.support.endpoint import Endpoint, doctor, error


def refused(done, code, message):
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr
    assert sum(" elapsed" not in line for line in done.stderr.splitlines()) <= 2, done.stderr


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["--budgit", "5"], 2, "--budget"),
        (["--budget", "many"], 2, "--budget"),
        (["--top-p", "2"], 2, "--top-p"),
        (["--strategy", "best"], 2, "'emd'"),
        (["third"], 2, "two models, not 3"),
        (["--include", "heart"], 2, "'heart'"),
        (["--config", "missing.yaml"], 2, "missing.yaml"),
        (["--writer", "./missing"], 2, "no folder ./missing"),
        (["--writer", "not a name"], 2, "Check the name"),
        (["--out", "/dev/null/run"], 2, "Can't write"),
        (["--address", "http://127.0.0.1:8265"], 2, "ray job submit"),
    ],
)
def test_bad_input_is_refused_before_ray_starts(endpoint, tmp_path, args, code, message):
    model = endpoint.spec("writer")
    done = raydist("compare", model, model, "--distance", "lexical", *args, cwd=tmp_path)
    refused(done, code, message)


def test_a_dead_endpoint_and_a_wrong_name(endpoint, tmp_path):
    dead = Endpoint()
    dead.close()
    rest = [endpoint.spec("writer"), "--distance", "lexical", "--out", tmp_path]
    refused(raydist("compare", dead.spec("writer"), *rest), 1, "Can't reach writer")
    refused(raydist("compare", endpoint.spec("nope"), *rest), 2, "no such model")


def test_a_folder_in_use(endpoint, tmp_path):
    model = endpoint.spec("writer")
    with RunFolder(tmp_path).claim():
        done = raydist("compare", model, model, "--distance", "lexical", "--out", tmp_path)
    refused(done, 2, "Another run")


def test_gpus_that_this_machine_lacks(tiny, tmp_path):
    args = ["compare", tiny, f"{tiny},quant=nf4,gpus=2", "--distance", "lexical", "--out", tmp_path]
    refused(raydist(*args, CUDA_VISIBLE_DEVICES=""), 2, "gpus=2")


@pytest.mark.skipif(find_spec("vllm") is not None, reason="vLLM is installed")
def test_an_engine_that_is_not_installed(tiny, tmp_path):
    done = raydist("compare", tiny, f"vllm:{tiny}", "--distance", "lexical", "--out", tmp_path)
    refused(done, 2, 'pip install ".[vllm]"')
    assert "Starting Ray" not in done.stderr


def test_help_loads_nothing_heavy():
    done = Command("--help", program=(sys.executable, "-X", "importtime", "-m", "raydist")).finish()
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "compare" in done.stdout
    assert not loaded & {"ray", "torch", "numpy", "networkx", "openai", "polars"}


def test_topics():
    nodes = json.loads(raydist("topics", "icd10", "--include", "E11", "--json").stdout)["nodes"]
    assert [(n["id"], n["parent"]) for n in nodes] == [
        ("IV", None),
        ("E10-E14", "IV"),
        ("E11", "E10-E14"),
    ]
    assert "Type 2 diabetes" in raydist("topics", "--include", "E11").stdout


def test_accents_in_an_ascii_terminal(tmp_path):
    (tmp_path / "t.txt").write_text("Café\nLaw")
    done = raydist("topics", tmp_path / "t.txt", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["Caf\\xe9", "Law"])


def test_a_model_that_cannot_answer_stops_the_run_before_any_other_is_paid(endpoint, tmp_path):
    endpoint.models |= {"a": doctor, "b": lambda call: error(400, "It only embeds")}
    done = raydist("compare", *map(endpoint.spec, "ab"), "--distance", "lexical", "--out", tmp_path)
    refused(done, 2, "It only embeds")
    assert {call.prompt for call in endpoint.calls} == {"Say OK."}


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("where", ["exec('stop()')", "class Made: field = Field()"])
def test_a_signal_in_the_middle_of_an_import_is_a_stop_like_any_other(name, where, tmp_path):
    (tmp_path / "importing.py").write_text(f"""
import signal, raydist
from raydist.cli import main
stop = lambda *_: signal.raise_signal(signal.{name})
class Field:
    __set_name__ = stop
def load(*_, **__):
    {where}
raydist.load_topics = load
main(["topics"])
""")
    done = Command(program=[sys.executable, "-m", "importing"], cwd=tmp_path).finish()
    assert (done.returncode, done.stderr[:17]) == (1, "raydist: Stopped.")
