"""Whole comparisons, through real Ray."""

import json
import threading
from collections import Counter
from contextlib import closing

import polars as pl
import pytest
from ray import serve

import raydist
from raydist.progress import Progress
from raydist.report.export import export
from raydist.settings.gathering import gather
from raydist.store import Store
from raydist.studies.write import run_write
from tests.support.chats import call, shop_run, write_lines
from tests.support.command import SMALL, Command, flags, until
from tests.support.endpoint import PROBE, completion, doctor, doctor_except_on, error, writer
from tests.support.tiny import save_tiny, tiny_network
from tests.support.workers import directly

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BASELINE_ONLY = SMALL | {"budget": 0}


def findings(result):
    return {
        k: v
        for k, v in result.items()
        if k not in ("calls", "command", "out", "settings", "models", "measures")
    }


def test_a_real_model_against_its_nf4_build(tmp_path):
    options = {"baseline": 4, "budget": 4, "top": 0, "themes": 0, "confirm": 2, "max_tokens": 12}
    result = raydist.compare(
        SMOL, f"{SMOL},quant=nf4", writer_max_tokens=40, out=tmp_path, **options
    )
    assert (result.verdict, result.measure.estimator) == ("differ_evenly", "coupled")
    assert 0 < result.baseline.mean < 1
    assert result.self_distance.mean > 0
    assert result.examples[0].question.endswith(("?", "."))
    assert json.loads((tmp_path / "result.json").read_text()) == result.to_dict()
    assert not serve.status().applications


def test_equal_weights_loaded_in_turn_are_at_zero_until_the_files_change(endpoint, tiny, tmp_path):
    network = tiny_network()
    network.generation_config.repetition_penalty = 3.0
    other = save_tiny(tmp_path / "other", network)
    options = BASELINE_ONLY | {"writer": endpoint.spec("writer"), "max_tokens": 8, "out": tmp_path}
    same = raydist.compare(tiny, other, max_loaded=1, **options)
    assert (same.verdict, same.baseline.mean, same.identical) == ("no_difference_found", 0, 1)

    save_tiny(other, tiny_network(seed=1))
    changed = directly("compare", tiny, other, **options)
    assert changed.verdict == "differ_evenly"
    assert (changed.calls.made, changed.calls.reused) == (30, 50)
    assert any("--distance token" in note for note in changed.notes)

    by_token = directly("compare", tiny, other, **options | {"distance": "token"})
    assert 0.1 < by_token.baseline.low < by_token.baseline.high < 1
    assert by_token.self_distance is None
    assert not any("--distance token" in note for note in by_token.notes)


def test_blanks_and_bad_drafts_are_counted_and_samples_are_kept(endpoint, icd10, tmp_path):
    def untidy(call):
        drafts = ["", call.prompt, "A patient is ill today. What now?", f"Sure! {writer(call)}"]
        return call.rng.choice([*drafts, writer(call), writer(call)])

    def guarded(call):
        if "Asthma" in call.prompt:
            return error(400, "Blocked", code="content_filter")
        return completion(None, "length") if "Emphysema" in call.prompt else thinking(call)

    def thinking(call):
        return f"<think>{call.body['seed']}</think>4"

    endpoint.models |= {"writer": untidy, "a": thinking, "b": guarded}
    a, b, author = map(endpoint.spec, ["a", "b", "writer"])
    options = BASELINE_ONLY | {"baseline": 40, "include": "J40-J47", "k": 1, "samples": 5}
    result = raydist.compare(a, b, writer=author, out=tmp_path, **options)

    asked = Counter(call.prompt for call in endpoint.calls_to("b"))
    assert set(asked.values()) == {5}
    assert len({call.body["seed"] for call in endpoint.asked}) == len(endpoint.asked)
    filtered, blank = (sum(word in q for q in asked) for word in ("Asthma", "Emphysema"))
    assert result.unanswered == {
        "a": {},
        "b": {"filtered": 5 * filtered, "out_of_tokens": 5 * blank},
    }
    assert result.unanswered_by_topic["b"]["J45"] == {"filtered": 5 * filtered}
    assert (result.baseline.mean, result.baseline.n) == (0, len(asked) - filtered - blank)
    assert {"duplicate", "empty", "preamble", "template"} <= result.writing.keys()
    assert result.writing["written"] == len(asked)
    assert result.calls.made == len(endpoint.calls)

    endpoint.close()
    again = raydist.compare(a, b, writer=author, out=tmp_path, **options)
    assert (again.calls.made, again.calls.reused) == (0, result.calls.made)
    assert findings(again.to_dict()) == findings(result.to_dict())


def test_a_kill_and_a_spent_quota_change_nothing(endpoint, icd10, address, tmp_path, monkeypatch):
    """The killed run is known by its key, as its last calls may come after its death."""
    planted = doctor_except_on([icd10.name(leaf) for leaf in icd10.leaves_under("XIX")])
    endpoint.models |= {"a": doctor, "b": planted}
    options = SMALL | {"writer": endpoint.spec("writer", ",concurrency=3,api_key_env=KEY")}
    monkeypatch.setenv("KEY", "resumed")
    eager = [endpoint.spec(name, ",concurrency=32") for name in "ab"]
    unbroken = directly("compare", *eager, out=tmp_path / "unbroken", **options).to_dict()
    needed = len(endpoint.asked)
    endpoint.calls.clear()
    hung, refused, release = [], [], threading.Event()

    def troubled(model):
        def reply(call):
            so_far = len(endpoint.calls_to("b"))
            if so_far > 90 and "Bearer killed" in call.headers.values():
                hung.append(call)
                release.wait(300)
            elif so_far > 200 and call.model == "b":
                refused.append(call)
                return error(429, "Spent", type="insufficient_quota")
            return model(call)

        return reply

    def has_all_replies():
        with closing(Store(out / "store.sqlite")) as store:
            stored = [*store.items("answer"), *store.items("draft")]
        return len(stored) + len(hung) == len(endpoint.asked)

    sound, out = endpoint.models, tmp_path / "broken"
    endpoint.models = {name: troubled(model) for name, model in sound.items()}
    models = [endpoint.spec(name, ",concurrency=3,api_key_env=KEY") for name in "ab"]
    command = Command("compare", *models, *flags(**options, out=out, address=address), KEY="killed")
    command.wait_for(lambda: hung)
    until(has_all_replies)
    command.process.kill()
    command.finish()

    with pytest.raises(raydist.RunError, match="quota"):
        raydist.compare(*models, out=out, **options)

    endpoint.models = sound
    assert findings(raydist.compare(*models, out=out, **options).to_dict()) == findings(unbroken)
    release.set()
    assert len(hung) <= 3 * 3
    assert len(endpoint.asked) == needed + len(hung) + len(refused)
    assert not serve.status().applications


def test_gpus_that_the_cluster_lacks(tiny, tmp_path):
    with pytest.raises(raydist.InputError, match="gpus=2"):
        raydist.compare(f"{tiny},gpus=2", tiny, out=tmp_path, **SMALL)


def test_write_edit_compare_and_export(endpoint, icd10, tmp_path):
    planted = doctor_except_on([icd10.name(leaf) for leaf in icd10.leaves_under("X")])

    def after_b(call):
        """Or `a` may spend all the calls, and leave `b` no answer of its first version."""
        until(lambda: call.prompt == PROBE or endpoint.calls_to("b"))
        return doctor(call)

    endpoint.models |= {"a": after_b, "b": planted}
    file = tmp_path / "questions.csv"
    options = {"writer": endpoint.spec("writer"), "include": "IX-XII", "n": 60, "out": tmp_path}
    settings = gather("write", [], None, options)
    assert run_write(settings, Progress()).calls.made == len(endpoint.calls) == 1 + 60
    file.write_text(edited := file.read_text().replace("the plan", "your plan"))
    assert run_write(settings, Progress()).file.endswith("questions-2.csv")
    assert file.read_text() == edited

    models = [endpoint.spec("a"), endpoint.spec("b", ",concurrency=2")]
    options = {"questions": file, "distance": "lexical", "out": tmp_path}
    with pytest.raises(raydist.RunError, match="--max-calls"):
        raydist.compare(*models, max_calls=100, **options)
    assert len(endpoint.asked) == 60 + 98

    endpoint.models["b"] = lambda call: completion(planted(call), version="v2")
    result = raydist.compare(*models, max_calls=142, **options)
    assert result.usage["a"].completion_tokens == 120 * 5
    assert any("version behind b changed" in note for note in result.notes)
    assert (result.themes[0].id, result.themes[0].confirmed, result.baseline.n) == ("X", True, 60)
    assert all("your plan" in call.prompt for call in endpoint.asked[60:])
    export(str(tmp_path), "parquet")
    answers, distances = (
        pl.read_parquet(tmp_path / f"{n}.parquet") for n in ("answers", "distances")
    )
    assert answers.height == len(endpoint.asked) - 60 == 240
    assert distances["distance"].mean() == pytest.approx(result.baseline.mean)


def test_a_search_replays_the_steps_of_the_conversations_that_it_picks(endpoint, tmp_path):
    def agent(request):
        first, *later = request.body["messages"]
        if later or "order" not in first["content"]:
            return "All done."
        number = int(first["content"][-5:-1])
        tool = "lookup" if number % 4 else "delete_account"
        return completion(None, tool_calls=[call(tool, order=number)])

    endpoint.models["agent"] = agent
    runs = [shop_run(number, "lookup", topic=f"desk {number % 4}") for number in range(1000, 1400)]
    models = f"saved:{write_lines(tmp_path / 'log.jsonl', runs)}", endpoint.spec("agent")
    result = raydist.compare(*models, max_questions=120, distance="lexical", out=tmp_path / "run")
    (change,) = (each for each in result.changes if each.trait == "tool:delete_account")
    assert (change.topic.name, change.a.mean, change.b.mean) == ("desk 0", 0, 1)
    assert result.calls.made == len(endpoint.calls) <= 2 * 120 + 30 + 1
