"""Whole studies of APIs that reject requests, or that ignore temperature 0."""

import json
import sqlite3
from contextlib import closing

import pytest

from raydist.errors import InputError
from raydist.report.markdown import render_markdown
from tests.support.chats import WEATHER
from tests.support.endpoint import doctor, error
from tests.support.workers import directly

QUESTIONS = 40


@pytest.fixture
def compare(endpoint, tmp_path):
    rows = ({"question": f"What helps on day {n}?", "tools": [WEATHER]} for n in range(QUESTIONS))
    (file := tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def run(a, b, **options):
        endpoint.models |= {"a": a, "b": b}
        endpoint.calls.clear()
        specs = [endpoint.spec(name, f",label={name}") for name in "ab"]
        out = tmp_path / "run"
        return directly("compare", *specs, questions=file, distance="lexical", out=out, **options)

    return run


def day_of(call):
    return int("".join(filter(str.isdigit, call.prompt)) or -1)


def rejecting(days):
    def model(call):
        said = f"Bad turn at position {day_of(call)} (request id r{call.body['seed']})"
        return error(400, said) if day_of(call) in days else doctor(call)

    return model


def test_the_result_has_the_reason_for_a_few_rejections_which_then_stand(compare, endpoint):
    result = compare(doctor, rejecting(range(5)))
    ((said, count),) = result.rejected["b"].items()
    assert (count, result.unanswered["b"]) == (10, {"rejected": 10})
    assert said.startswith("HTTP 400: Bad turn at position")
    assert any(said in note for note in result.notes)
    assert compare(doctor, doctor, alpha=0.01).rejected == result.rejected
    assert endpoint.calls == []


@pytest.mark.parametrize("rejected", [30, QUESTIONS])
def test_most_rejections_stop_the_run_and_are_asked_again(compare, endpoint, rejected):
    with pytest.raises(
        InputError, match=rf"b rejected {2 * rejected} of 80 .*Bad turn at position"
    ):
        compare(doctor, rejecting(range(rejected)))
    result = compare(doctor, doctor)
    assert (result.rejected, result.unanswered["b"]) == ({}, {})
    assert (len(endpoint.calls), len(endpoint.calls_to("b"))) == (2 * rejected,) * 2


def test_what_a_release_asked_without_its_tools_is_asked_with_them(compare, endpoint, tmp_path):
    compare(doctor, doctor)
    with closing(sqlite3.connect(tmp_path / "run" / "store.sqlite")) as db, db:
        db.execute(
            """UPDATE records SET value = json_set(value, '$.not_taken', json('["tools"]'))
            WHERE kind = 'answer' AND value ->> 'label' = 'b'"""
        )
    assert compare(doctor, doctor).not_taken == {}
    assert [call.model for call in endpoint.calls] == ["b"] * 2 * QUESTIONS


def test_the_noise_of_an_api_that_ignores_temperature_0_is_subtracted(compare, endpoint):
    result = compare(doctor, doctor, temperature=0, fail_above=0.3)
    assert (result.measure.estimator, result.gate.outcome) == ("excess", "passed")
    assert abs(result.baseline.mean) < 0.1
    assert any("vary even at temperature 0 (a, b)" in note for note in result.notes)
    assert (result.calls.made, result.calls.reused) == (len(endpoint.calls), 0)
    assert len(endpoint.calls) == 4 * QUESTIONS


def test_apis_that_repeat_themselves_cost_no_more_for_the_check(compare, endpoint):
    result = compare(lambda _: "Rest.", lambda _: "Drink.", temperature=0)
    assert (result.measure.estimator, result.baseline.mean) == ("raw", 1)
    assert result.calls.made == len(endpoint.calls) == 4 * QUESTIONS


def test_a_few_questions_with_tools_that_are_all_rejected_stop_the_run(compare, tmp_path):
    with (tmp_path / "q.jsonl").open("a") as file:
        file.writelines(f'\n{{"question": "And on day {n}?"}}' for n in range(100, 200))
    with pytest.raises(InputError, match="80 of 80 requests with tools"):
        compare(doctor, rejecting(range(QUESTIONS)))


def test_the_markdown_has_none_of_the_servers_words_which_may_quote_a_prompt(compare):
    result = compare(doctor, rejecting(range(5)))
    assert "rejected requests" in (text := render_markdown(result))
    assert "Bad turn" not in text


@pytest.mark.parametrize("varies", [True, False])
def test_a_ranking_at_temperature_0_counts_each_call_once(endpoint, tmp_path, varies):
    endpoint.models |= {"a": doctor if varies else lambda _: "Rest.", "b": lambda _: "Drink."}
    options = {"baseline": 24, "budget": 8, "top": 1, "confirm": 2, "distance": "lexical"}
    options |= {"writer": endpoint.spec("writer"), "temperature": 0, "out": tmp_path}
    result = directly("rank", *map(endpoint.spec, "ab"), **options)
    assert result.measure.estimator == ("excess" if varies else "raw")
    assert (result.calls.made, result.calls.reused) == (len(endpoint.calls), 0)
