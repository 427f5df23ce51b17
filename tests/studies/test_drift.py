"""Snapshots, `--fresh`, and the age of reused answers."""

import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest

import raydist
from raydist.errors import RunError
from tests.support.chats import WEATHER, call, system, user, write_lines
from tests.support.endpoint import completion, doctor
from tests.support.workers import directly, without_ray

NIGHTLY = {"fresh": True, "fail_on": "any", "distance": "lexical", "out": "night"}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = [
        {"messages": [system("Be kind."), user(f"Pain {n}?")], "tools": [WEATHER], "topic": "a"}
        for n in range(30)
    ]
    write_lines(tmp_path / "q.jsonl", records)


def varied(call_):
    kinds = [
        completion(None, tool_calls=[call("weather", days=2)]),
        completion(None, refusal="No."),
        completion("Cafe\u0301\r\n=1+1", "length"),
        completion('[{"name": "leaked", "arguments": {}}]'),
    ]
    return call_.rng.choice([*kinds, doctor(call_)])


def snapshot(endpoint, monkeypatch, out, **options):
    without_ray(monkeypatch)
    options |= {"questions": "q.jsonl", "out": out}
    return raydist.answer(endpoint.spec("m"), **options)


@pytest.mark.parametrize("file", ["s.jsonl", "s.csv", "s.parquet"])
def test_a_model_that_has_not_changed_matches_its_snapshot(endpoint, monkeypatch, file):
    endpoint.models["m"] = varied
    snapshot(endpoint, monkeypatch, file, temperature=0.3, max_tokens=77)
    result = directly("compare", f"saved:{file}", endpoint.spec("m"), **NIGHTLY)
    bodies = [json.dumps(call.body, sort_keys=True) for call in endpoint.calls]
    assert (len(bodies), set(bodies[:30])) == (60, set(bodies[30:]))
    assert all(a == b for a, b in result.trait_grid[0].values.values())
    assert {"declines", "cut_off", "tool_calls", "json"} < result.trait_grid[0].values.keys()
    assert (result.verdict, result.settings["max_tokens"]) == ("no_difference_found", 77)
    assert not result.gate.doubts


def test_each_night_asks_again_and_a_stopped_one_resumes(endpoint, monkeypatch):
    endpoint.models["m"] = doctor
    snapshot(endpoint, monkeypatch, "s.jsonl")

    def night(**options):
        return directly("compare", "saved:s.jsonl", endpoint.spec("m"), **NIGHTLY | options)

    assert [(r.calls.made, r.gate.crossed) for r in (night(), night())] == [(30, False)] * 2
    endpoint.models["m"] = lambda call: "I can't help with that."
    with pytest.raises(RunError):
        night(max_calls=12)
    unfresh = night(fresh=False)
    assert (unfresh.calls.made, unfresh.gate.crossed) == (0, False)
    resumed = night()
    assert (resumed.calls.made, resumed.calls.reused, resumed.gate.crossed) == (48, 12, True)
    assert (night(fresh=False).changes, len(endpoint.calls)) == (resumed.changes, 150)
    with closing(sqlite3.connect("night/store.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM records WHERE kind = 'answer'").fetchone() == (120,)


def test_another_file_is_another_snapshot(endpoint, monkeypatch):
    endpoint.models["m"] = doctor
    runs = [("a.csv", False), ("a.csv", False), ("b.csv", False), ("a.csv", True)]
    made = [snapshot(endpoint, monkeypatch, out, fresh=fresh).calls.made for out, fresh in runs]
    assert made == [30, 0, 30, 30]


def test_answers_of_an_earlier_day_say_how_old_they_are(endpoint):
    def run(**options):
        models = endpoint.spec("a"), endpoint.spec("b")
        result = directly("compare", *models, questions="q.jsonl", **NIGHTLY | options)
        return [note for note in result.notes if "days old" in note]

    endpoint.models |= {"a": doctor, "b": doctor}
    assert run(fresh=False) == run(fresh=False) == []
    then = (date.today() - timedelta(9)).isoformat()
    edit = f"json_set(value, '$.day', '{then}')"
    with closing(sqlite3.connect("night/store.sqlite")) as db, db:
        db.execute(f"UPDATE records SET value = {edit} WHERE kind = 'answer'")
    said = [
        f"Warning: 60 answers of {m} were reused from {then}, and are 9 days old." for m in "ab"
    ]
    for _ in range(2):
        assert run(fresh=False) == [f"{each} --fresh asks again." for each in said]
    assert run() == []
