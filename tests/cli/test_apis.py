"""APIs on the user's own questions, which the command calls with no Ray."""

import os
import re
import signal
import threading
import time
from contextlib import closing
from itertools import islice

from raydist.store import Store
from tests.support.command import Command, flags, raydist
from tests.support.endpoint import doctor


def stored_answers(folder):
    with closing(Store(folder / "run" / "store.sqlite")) as store:
        return len([*store.items("answer")])


def test_ray_is_not_even_imported_and_a_finished_run_needs_no_endpoint(endpoint, tmp_path):
    endpoint.models |= {"a": doctor, "b": doctor}
    (tmp_path / "q.txt").write_text("\n".join(f"What helps on day {n}?" for n in range(30)))
    (tmp_path / "ray.py").write_text("raise SystemExit('Ray was imported.')")
    args = "compare", *map(endpoint.spec, "ab"), *flags(questions="q.txt", distance="lexical")
    first = raydist(*args, cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert (first.returncode, len(endpoint.asked)) == (0, 120), first.stderr
    endpoint.close()
    again = raydist(*args, cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert again.stdout.splitlines()[0] == first.stdout.splitlines()[0]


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
    assert 60 < stored_answers(tmp_path) == len(endpoint.asked) < 2000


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
    command.process.kill()
    command.finish()
    release.set()
    assert stored_answers(tmp_path) == 394 == len(endpoint.asked) - 6
