"""Submitted jobs, on a cluster that the real autoscaler grows and shrinks."""

import json
import re
import threading

import psutil

from raydist.store import open_folder
from tests.support.command import flags, until
from tests.support.endpoint import doctor, doctor_except_on
from tests.support.head import ray_head
from tests.support.processes import commands, kill
from tests.support.workers import directly

OPTIONS = {
    "baseline": 8,
    "budget": 120,
    "top": 2,
    "confirm": 3,
    "distance": "lexical",
    "strategy": "random",
}


class Gate:
    """Holds the run in mid-round, at each of some numbers of calls, until the test lets it go."""

    def __init__(self, model, stops):
        self._model, self._stops, self._calls = model, list(stops), 0
        self.reached, self._open = threading.Event(), threading.Event()

    def __call__(self, call):
        self._calls += 1
        if self._stops and self._calls >= self._stops[0]:
            opened = self._open
            self.reached.set()
            opened.wait(200)
        return self._model(call)

    def release(self):
        self._stops.pop(0)
        self.reached.clear()
        opened, self._open = self._open, threading.Event()
        opened.set()


def findings(folder):
    result = json.loads(open_folder(folder).read("result.json"))
    return {key: value for key, value in result.items() if key not in ("calls", "command", "out")}


def generations_in(url):
    with (folder := open_folder(url)).visit(), folder.store() as store:
        return len([*store.items("answer"), *store.items("draft")])


def test_a_job_scales_survives_kills_and_a_new_head_resumes_it(endpoint, icd10, s3, tmp_path):
    planted = doctor_except_on([icd10.name(leaf) for leaf in icd10.leaves_under("XIX")])
    gate = Gate(planted, stops=[30, 110, 190])
    endpoint.models |= {"a": doctor, "c": gate}
    models, options = [*map(endpoint.spec, "ac")], OPTIONS | {"writer": endpoint.spec("writer")}

    with ray_head(autoscaling=True) as head:
        assert len(head.listed("nodes")) == 1
        job = head.submit("all_pairs", *models, *flags(**options, out=f"{s3}/run"))
        job.wait_for(gate.reached.is_set)
        assert len(head.listed("nodes")) == 2
        until(
            lambda: any(
                re.match(r"a vs c, round \d, on [A-Z]\d", t["name"]) for t in head.listed("tasks")
            ),
            60,
        )
        actors = {a["name"] + a["class_name"]: a["pid"] for a in head.listed("actors")}
        for mark in ("-c#c#", "-scorer-lexical", "-writer-writer", "RoundTrial"):
            pids = [pid for name, pid in actors.items() if mark in name]
            assert pids, actors
            psutil.Process(pids[0]).kill()
        gate.release()

        job.wait_for(gate.reached.is_set)
        wanted = ("raydist_progress", "raydist_generations", "raydist_tokens", 'model="c"')
        until(lambda: all(word in head.get(head.metrics).text for word in wanted), 60)
        (worker,) = [node["node_id"] for node in head.listed("nodes") if not node["is_head_node"]]
        family = commands(head.command.family())
        (raylet,) = [p for p in family if re.match(rf"\S*/raylet .*--node_id={worker}", family[p])]
        kill([*raylet.children(recursive=True), raylet])
        gate.release()

        job.wait_for(gate.reached.is_set)
        until(lambda: generations_in(f"{s3}/run") > 100)
    gate.release()
    paid, saved = len(endpoint.calls), generations_in(f"{s3}/run")

    with ray_head(autoscaling=True) as head:
        done = head.submit("all_pairs", *models, *flags(**options, out=f"{s3}/run")).finish()
        assert done.returncode == 0, done.stdout
        assert "(raylet)" not in done.stdout
        resumed = len(endpoint.calls) - paid
        joining = head.submit("complete_matrix", f"{s3}/run", "--out", f"{s3}/all")
        until(lambda: len(head.listed("nodes")) == 1)
        assert joining.finish().returncode == 0

    unbroken = directly("rank", *models, out=tmp_path, **options)
    assert findings(f"{s3}/run") == findings(str(tmp_path))
    assert findings(f"{s3}/all")["matrix"] == unbroken.matrix.model_dump()
    assert 0 < resumed <= unbroken.calls.made - saved
