"""What Tune's trials and Serve's scorers do."""

import asyncio
import json
import os
import pickle
import sys
import threading
from dataclasses import replace
from operator import methodcaller

import psutil
import pytest
import ray
from pydantic import SecretStr
from ray import serve, tune

import raydist
from raydist import search
from raydist.cluster import actors
from raydist.cluster.calls import Errand
from raydist.cluster.searcher import RoundSearcher
from raydist.cluster.supplies import Folders, Supplies
from raydist.dialogue import Answer
from raydist.distances import DistanceKind, DistanceSpec
from raydist.distances.base import AnswerPair
from raydist.distances.estimators import Scoring
from raydist.lab.placement import Capacity, Node
from raydist.models.checkpoint import find_checkpoint
from tests.support.command import SMALL, Command, until
from tests.support.endpoint import PROBE, doctor, doctor_except_on, error
from tests.support.processes import commands, kill
from tests.support.workers import directly


def test_trials_measure_a_rankings_rounds_and_change_nothing_in_it(endpoint, icd10, tmp_path):
    odd = doctor_except_on([icd10.name(leaf) for leaf in icd10.leaves_under("VII")])
    endpoint.models |= {f"m{n}": doctor if n else odd for n in range(10)}
    models = [endpoint.spec(f"m{n}") for n in range(10)]
    options = {"baseline": 6, "budget": 92, "top": 1, "confirm": 4, "include": "VII-VIII"}
    options |= {"writer": endpoint.spec("writer"), "distance": "lexical", "samples": 1}
    result = raydist.rank(*models, pairs=0.4, out=tmp_path / "ray", **options)
    assert len(endpoint.calls) == result.calls.made
    alone = directly("rank", *models, pairs=0.4, out=tmp_path, **options)
    assert result.model_dump(exclude={"out", "command", "calls"}) == alone.model_dump(
        exclude={"out", "command", "calls"}
    )
    first_questions = len(models) + 1  # The writer gets one too.
    assert result.calls == alone.calls.model_copy(
        update={"made": alone.calls.made + first_questions}
    )

    (folder,) = (tmp_path / "ray/tune").iterdir()
    load = "import ray.tune, sys; print(len(ray.tune.ExperimentAnalysis(sys.argv[1]).dataframe()))"
    without_ray = Command("-c", load, folder, program=[sys.executable]).finish()
    assert without_ray.stdout == "4\n", without_ray.stderr
    trials = [trial.last_result for trial in tune.ExperimentAnalysis(folder).trials]
    assert sorted(trial["config"]["round"] for trial in trials) == [1, 2, 3, 4]
    for trial in trials:
        assert trial["batches"] >= len(models)
        assert len(trial["distances"]) == len(trial["config"]["pairs"]) > 1
        assert len(trial["topic_distances"]) == len(trial["config"]["topics"]) > 1
        assert 0 <= min(trial["distances"]) <= trial["distance"] <= max(trial["distances"])
    assert len({trial["pid"] for trial in trials}) < len(trials)
    assert all(json.loads(file.read_text()) for file in folder.glob("*/result.json"))


def test_the_strategy_learns_from_what_the_trials_report(endpoint, icd10, tmp_path, monkeypatch):
    """The models are equal, and the trials' reports are altered on their way to the searcher."""
    eye, complete = set(icd10.leaves_under("VII")), RoundSearcher.on_trial_complete

    def misled(searcher, trial_id, result, error=False):
        questions = searcher._in_trials[trial_id].job.questions
        measured = [[float(not eye.isdisjoint(q.topics)) for q in questions]]
        complete(searcher, trial_id, result | {"measured": measured}, error)

    monkeypatch.setattr(RoundSearcher, "on_trial_complete", misled)
    endpoint.models |= {"a": doctor, "b": doctor}
    options = SMALL | {"writer": endpoint.spec("writer"), "include": "IV-XI", "samples": 1}
    result = raydist.compare(*map(endpoint.spec, "ab"), out=tmp_path, **options | {"themes": 1})
    assert [(theme.id, theme.confirmed) for theme in result.themes] == [("VII", False)]


def test_a_search_that_is_all_in_the_store_makes_no_trial(endpoint, tmp_path):
    endpoint.models |= {"a": doctor, "b": doctor}
    models, options = [*map(endpoint.spec, "ab")], SMALL | {"writer": endpoint.spec("writer")}
    first = directly("compare", *models, out=tmp_path, **options)
    more = raydist.compare(*models, out=tmp_path, **options | {"baseline": 22})
    assert more.calls.made == len(endpoint.calls) - first.calls.made > 0
    assert not (tmp_path / "tune").exists()


def test_what_a_killed_trial_had_asked_for_is_not_paid_for_again(endpoint, tmp_path):
    killed, lock = [], threading.Lock()

    def fatal(call):
        with lock:
            if len(endpoint.calls_to("b")) > 70 and not killed:
                family = commands(psutil.Process().children(recursive=True))
                killed.extend(kill(p for p in family if family[p].startswith("ray::RoundTrial")))
        return doctor(call)

    def choosy(call):
        """Its rejections are no more asked again than its answers are."""
        is_refused = call.prompt != PROBE and call.rng.random() < 0.05
        return error(400, f"Invalid prompt {call.prompt}") if is_refused else doctor(call)

    endpoint.models |= {"a": choosy, "b": fatal}
    options = {"baseline": 4, "budget": 160, "top": 1, "confirm": 2, "strategy": "random"}
    options |= {"writer": endpoint.spec("writer"), "distance": "lexical", "samples": 1}
    result = raydist.rank(endpoint.spec("a"), endpoint.spec("b"), out=tmp_path, **options)
    assert killed
    assert len(endpoint.asked) == 3 * 166 == result.calls.made - 3
    assert result.unanswered["a"]["rejected"]
    alone = directly("rank", endpoint.spec("a"), endpoint.spec("b"), out=tmp_path / "b", **options)
    assert result.pairs == alone.pairs


def test_scorers_are_added_while_work_waits_and_retired_when_idle(monkeypatch):
    monkeypatch.setattr(actors, "_SECONDS_IDLE", 1)
    slow = DistanceSpec("slow", DistanceKind("benchmarks.scaling.waiting:WaitingDistance"))
    batch = methodcaller(
        "measure", [AnswerPair([Answer("a b")], [Answer("a c")])] * 2, Scoring("raw", 1)
    )

    def replicas():
        return serve.status().applications[app].deployments["scorer"].replica_states.get("RUNNING")

    async def keep_busy():
        while await asyncio.to_thread(replicas) != 2:
            async for update in Errand(app, "", {"key": batch}).run():
                assert update.outcomes["key"][0].distance == 0.5

    @ray.remote(num_cpus=0)
    class Client:
        """A handle in this process would outlive Ray, and its thread would start another."""

        async def load(self):
            await asyncio.wait_for(asyncio.gather(*(keep_busy() for _ in range(8))), 150)

    cluster = Capacity((Node(1), Node(1), Node(8, gpus=1)), one_machine=False)
    app, _ = asyncio.run(actors.deploy_scorers("test", slow, cluster, 0, Supplies()))
    try:
        ray.get((client := Client.remote()).load.remote())
        until(lambda: replicas() == 1)
        ray.kill(client)
    finally:
        serve.delete(app)


def test_another_node_gets_the_token_and_a_copy_of_a_folder_that_is_not_what_it_has(tiny, tmp_path):
    mine = find_checkpoint(str(tiny), None)
    (tmp_path / "config.json").write_text("{}")
    folders = ray.remote(num_cpus=0)(Folders).remote([mine])
    supplies = Supplies(SecretStr("hf_made_up"), folders, home="another node")

    @ray.remote(num_cpus=0, max_calls=1)
    def seen_from(path):
        supplies.receive([checkpoint := replace(mine, location=str(path))])
        return find_checkpoint(checkpoint.folder(), None), os.environ["HF_TOKEN"]

    for path in (tmp_path, tmp_path / "nowhere", tiny):
        found, token = ray.get(seen_from.remote(path))
        assert (found.revision, token) == (mine.revision, "hf_made_up")
        assert (found.location == mine.location) == (path == tiny)
    assert "hf_made_up" not in repr(supplies)


@pytest.mark.parametrize("name", search.STRATEGIES)
def test_a_strategy_proposes_the_same_in_another_process(name, cache_home):
    tree = raydist.load_topics(include=["H10-H13", "H65-H75"])
    strategy = search.create(name, tree, budget=120)
    strategy.tell([(t, [len(tree.name(t[0])), 1]) for t in strategy.ask()])
    copy = pickle.loads(pickle.dumps(strategy))
    assert ray.get(ray.remote(num_cpus=0)(lambda: copy.ask(2)).remote()) == strategy.ask(2)
