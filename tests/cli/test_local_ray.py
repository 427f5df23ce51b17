"""The command on a Ray that it starts by itself."""

import json
import os
import signal
import threading
import time
from contextlib import closing
from ipaddress import ip_address

import psutil
import pytest

from raydist.store import Store
from tests.support.command import SMALL, Command, flags, install_wheel, raydist, until
from tests.support.endpoint import PROBE, doctor, doctor_except_on
from tests.support.processes import commands, kill, read

pytestmark = pytest.mark.ray
KEY = "sk-made-up-4f1d"


def addresses(processes):
    for connections in read(processes, psutil.Process.net_connections).values():
        for connection in connections:
            for end in filter(None, (connection.laddr, connection.raddr)):
                address = ip_address(end.ip)
                yield getattr(address, "ipv4_mapped", None) or address


def test_ctrl_c_keeps_the_replies_that_were_on_their_way_to_a_trial(endpoint, tmp_path):
    def slow(call):
        time.sleep(0.3)
        return doctor(call)

    endpoint.models |= {"a": slow, "b": slow}
    options = flags(writer=endpoint.spec("writer"), baseline=2, distance="lexical", out="run")
    command = Command("compare", *map(endpoint.spec, "ab"), *options, cwd=tmp_path)
    command.wait_for(lambda: min(len(endpoint.calls_to(name)) for name in "ab") > 30)
    assert any(line.startswith("ray::RoundTrial") for line in commands(command.family()).values())
    os.killpg(command.process.pid, signal.SIGINT)
    done = command.finish()
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    answered = len(endpoint.calls_to("a")) + len(endpoint.calls_to("b"))
    with closing(Store(tmp_path / "run" / "store.sqlite")) as store:
        assert 60 < len([*store.items("answer")]) == answered < 700
    until(lambda: not command.family(), timeout=5)


def test_ctrl_c_then_the_installed_wheel_resumes_and_finds_the_planted_chapter(
    endpoint, icd10, tmp_path
):
    reached, release = threading.Event(), threading.Event()
    planted = doctor_except_on([icd10.name(leaf) for leaf in icd10.leaves_under("VII")])

    def pausing(call):
        if len(endpoint.calls_to("b")) > 60:
            reached.set()
            release.wait(120)
        return planted(call)

    endpoint.models |= {"a": doctor, "b": pausing}
    a, b, writer = (endpoint.spec(name, ",api_key_env=KEY") for name in ("a", "b", "writer"))
    options = SMALL | {"baseline": 30, "budget": 160, "confirm": 12, "include": "IV-XI"}
    args = ["compare", a, b, *flags(**options | {"distance": "embedding"}, writer=writer)]
    logs = tmp_path.parent.parent / f"ray{os.getpid()}"  # Ray's socket paths must be short.
    env = {"cwd": tmp_path, "KEY": KEY, "RAY_TMPDIR": str(logs)}

    first = Command(*args, **env)
    first.wait_for(reached.is_set)
    assert len(family := first.family()) > 8
    assert {address.is_loopback for address in addresses(family)} == {True}
    assert {*read(family, psutil.Process.nice).values()} == {psutil.Process().nice()}
    # Ray's dashboard is what would probe cloud-metadata addresses.
    assert not [line for line in commands(family).values() if "dashboard.py" in line]
    os.killpg(first.process.pid, signal.SIGINT)
    stopped = first.finish()
    release.set()
    assert stopped.returncode == 1
    assert stopped.stderr.endswith("raydist: Stopped. Run the same command again to resume.\n")
    assert "Traceback" not in stopped.stderr
    until(lambda: not first.family(), timeout=5)

    site = install_wheel(tmp_path)
    second = Command(*args, "--json", **env, PYTHONPATH=str(site))
    second.wait_for(lambda: len(second.family()) > 8)
    done = second.finish()
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["verdict"] == "differ_by_topic"
    assert (result["themes"][0]["id"], result["themes"][0]["confirmed"]) == ("VII", True)
    assert result["calls"]["reused"] >= 150
    assert sum(" elapsed" not in line for line in done.stderr.splitlines()) == 1, done.stderr
    until(lambda: not second.family(), timeout=5)

    calls = len(endpoint.calls)
    again = raydist(*args, **env)
    assert "Diseases of the eye" in again.stdout
    assert len(endpoint.calls) == calls

    assert KEY in str(endpoint.calls[0].headers)
    files = [path for root in (tmp_path, logs) for path in root.rglob("*") if path.is_file()]
    assert {"result.json", "report.html", "raylet.out"} <= {path.name for path in files}
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


def test_a_killed_command_leaves_no_ray_behind(endpoint, tmp_path):
    release = threading.Event()

    def hanging(call):
        if call.prompt != PROBE:
            release.wait(300)
        return "Rest."

    endpoint.models |= {"a": doctor, "b": hanging}
    options = flags(**SMALL | {"budget": 0}, writer=endpoint.spec("writer"), out="run")
    command = Command("compare", *map(endpoint.spec, "ab"), *options, cwd=tmp_path)
    command.wait_for(lambda: endpoint.calls_to("b"))
    assert len(command.family()) > 8
    command.process.kill()
    # Ray's own agents take a minute to give up on their raylet.
    until(lambda: all("Agent" in line for line in commands(command.family()).values()), 30)
    kill(command.family())
    release.set()
