"""The command on a Ray that it starts by itself."""

import json
import os
import re
import signal
import sys
import threading
import time
from contextlib import closing
from ipaddress import ip_address
from itertools import islice
from pathlib import Path

import psutil
import pytest

from raydist.store import Store
from tests.support.command import SMALL, Command, flags, raydist, until
from tests.support.endpoint import doctor, doctor_except_on
from tests.support.processes import commands, kill, read

pytestmark = pytest.mark.ray
KEY = "sk-made-up-4f1d"


def addresses(processes):
    for connections in read(processes, psutil.Process.net_connections).values():
        for connection in connections:
            for end in filter(None, (connection.laddr, connection.raddr)):
                address = ip_address(end.ip)
                yield getattr(address, "ipv4_mapped", None) or address


def test_ctrl_c_sends_no_more_and_keeps_what_was_on_its_way(endpoint, tmp_path):
    def slow(call):
        time.sleep(0.3)
        return doctor(call)

    endpoint.models |= {"a": slow, "b": slow}
    (tmp_path / "q.txt").write_text("\n".join(f"What is {n} squared?" for n in range(500)))
    options = flags(questions="q.txt", distance="lexical", out="run")
    command = Command("compare", *map(endpoint.spec, "ab"), *options, cwd=tmp_path)
    command.wait_for(lambda: min(len(endpoint.calls_to(name)) for name in "ab") > 30)
    os.killpg(command.process.pid, signal.SIGINT)
    assert command.finish().returncode == 1
    with closing(Store(tmp_path / "run" / "store.sqlite")) as store:
        assert 60 < len([*store.items("answer")]) == len(endpoint.asked) < 2000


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

    site = _install_wheel(tmp_path)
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


def _install_wheel(folder):
    """Ahead of the checkout on the path, so that a file left out of the wheel is missed."""
    project, site = Path(__file__).parents[2], folder / "site"
    pip = (sys.executable, "-m", "pip")
    done = Command("install", "--no-deps", "--target", site, project, program=pip).finish()
    assert done.returncode == 0, done.stderr
    return site


def test_hung_requests_are_named_and_a_kill_loses_no_other_reply(endpoint, tmp_path):
    release, hung = threading.Event(), {f"Day {n}?" for n in (5, 50, 95)}
    endpoint.models["a"] = doctor
    endpoint.models["b"] = lambda call: (
        (call.prompt in hung and release.wait(300) and "") or "Rest."
    )
    (tmp_path / "q.txt").write_text("\n".join(f"Day {n}?" for n in range(100)))
    options = flags(questions="q.txt", distance="lexical", temperature=0, out="run")
    command = Command("compare", *map(endpoint.spec, "ab"), *options, cwd=tmp_path)
    # An earlier line may come while fewer are late, or before the run has stalled.
    lines = islice((line for line in command.process.stderr if "owes" in line), 3)
    assert any(re.search(r"394/400, \S+ elapsed, b owes 6 replies", line) for line in lines)
    assert len(command.family()) > 8
    command.process.kill()
    # Ray's own agent takes a minute to give up on its raylet.
    until(lambda: all("Agent" in line for line in commands(command.family()).values()), 30)
    kill(command.family())
    release.set()
    with closing(Store(tmp_path / "run" / "store.sqlite")) as store:
        assert len([*store.items("answer")]) == 394 == len(endpoint.asked) - 6


def start_ray(tmp_path, in_the_agent):
    """Runs a line first in Ray's agent for runtime environments, and says what became of Ray."""
    (tmp_path / "sitecustomize.py").write_text(
        f"import os, sys, time\nif 'runtime_env/agent' in str(sys.orig_argv[1:3]): {in_the_agent}"
    )
    script = "from raydist.cluster.startup import ray_session\nwith ray_session(None): print('Up')"
    command = Command("-c", script, program=[sys.executable], PYTHONPATH=str(tmp_path))
    done = command.finish()
    until(lambda: not command.family(), timeout=10)
    return done


def test_ray_starts_though_its_agent_takes_longer_than_a_raylet_waits(tmp_path):
    done = start_ray(tmp_path, f"time.sleep(16); open({str(tmp_path / 'slept')!r}, 'w')")
    assert (done.stdout, (tmp_path / "slept").exists()) == ("Up\n", True), done.stderr


def test_a_raylet_that_dies_as_it_starts_is_not_waited_for(tmp_path):
    done = start_ray(tmp_path, "os.kill(os.getppid(), 9); os._exit(1)")
    assert "Can't start Ray: it ended" in done.stderr
