"""Gates on live models: token limits, yesterday's answers, and stopping early."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import polars as pl
import pytest

import raydist
from benchmarks.gates import REFUSAL, prompts
from raydist.errors import InputError
from tests.support.chats import WEATHER
from tests.support.endpoint import completion, doctor, error
from tests.support.workers import directly


@pytest.fixture
def study(endpoint, tmp_path):
    endpoint.models |= {"a": doctor, "b": doctor}

    def compare(**options):
        usual = {"questions": prompts(40), "distance": "lexical", "samples": 1, "out": tmp_path}
        return directly("compare", endpoint.spec("a"), endpoint.spec("b"), **usual | options)

    return compare


def limits(endpoint):
    return {call.body["max_tokens"] for call in endpoint.calls_to("a")}


def test_the_default_limit_leaves_room_for_whole_answers(study, endpoint):
    assert (study().settings["max_tokens"], limits(endpoint)) == (2048, {2048})


@pytest.mark.parametrize(("first", "limit"), [({}, 256), ({"never": "bold"}, 2048)])
def test_a_search_has_it_under_a_gate_and_keeps_the_one_it_began_with(
    study, endpoint, first, limit
):
    search = {"questions": None, "writer": endpoint.spec("writer"), "baseline": 8, "budget": 0}
    study(**search, **first)
    again = study(**search, **({} if first else {"never": "bold"}))
    assert (again.calls.made, limits(endpoint)) == (0, {limit})


def test_a_run_beside_a_log_keeps_its_limit_when_the_log_changes(endpoint, tmp_path):
    endpoint.models["a"] = doctor

    def calls(longest):
        log = prompts(9).with_columns(answer=pl.Series(["Yes."] * 8 + ["x" * longest]))
        options = {"distance": "lexical", "samples": 1, "out": tmp_path}
        return directly("compare", log, endpoint.spec("a"), **options).calls.made

    assert (calls(9000), calls(5), limits(endpoint)) == (9, 0, {4096})


def test_answers_cut_off_by_a_default_limit_cannot_pass(study, endpoint):
    endpoint.models["a"] = lambda c: completion(doctor(c), c.rng.choice(["length", "stop"]))
    gate = study(never="bold").gate
    assert (gate.outcome, "limit of 2,048 tokens" in gate.rules[0].reason) == ("inconclusive", True)
    result = study(never="bold", max_tokens=2048)
    assert (result.gate.outcome, result.calls.made) == ("passed", 0)


def make_a_day_older(folder):
    days = date.today().isoformat(), (date.today() - timedelta(1)).isoformat()
    with closing(sqlite3.connect(folder / "store.sqlite")) as db, db:
        db.execute("UPDATE records SET value = replace(value, ?, ?)", days)


def test_an_apis_answers_from_a_run_that_finished_yesterday_cannot_pass(study, tmp_path):
    assert study(never="bold").gate.outcome == study(never="bold").gate.outcome == "passed"
    make_a_day_older(tmp_path)
    for options in ({}, {"questions": prompts(45)}):
        gate = study(never="bold", **options).gate
        assert (gate.outcome, "--fresh" in gate.doubts[0]) == ("inconclusive", True)
    assert study(never="bold", fresh=True).gate.outcome == "passed"
    assert study(never="bold").gate.outcome == "passed"


def test_a_run_that_was_stopped_yesterday_may_pass_today(study, tmp_path):
    with pytest.raises(raydist.RunError):
        study(never="bold", max_calls=70)
    make_a_day_older(tmp_path)
    result = study(never="bold")
    assert (result.calls.reused, result.gate.outcome) == (70, "passed")


def test_an_api_that_can_take_no_tools_stops_a_gate(study, endpoint):
    refusal = error(400, "This model does not support tools")
    endpoint.models["b"] = lambda call: refusal if "tools" in call.body else doctor(call)
    questions = prompts(9).with_columns(tools=pl.lit(json.dumps([WEATHER])))
    with pytest.raises(InputError, match="This model does not support tools"):
        study(questions=questions, never="tool:weather")


def test_a_local_model_that_was_asked_without_its_tools_cannot_pass(tiny, tmp_path):
    questions = prompts(4).with_columns(tools=pl.lit(json.dumps([WEATHER])))
    options = {"distance": "lexical", "max_tokens": 4, "never": "tool:weather", "out": tmp_path}
    gate = directly("compare", tiny, tiny, questions=questions, **options).gate
    assert (gate.outcome, "could not take the tools" in gate.doubts[0]) == ("inconclusive", True)


def test_nor_can_a_function_whose_answers_are_from_before_its_repair(tmp_path):
    def broken(messages):
        return "Yes." if not messages[-1]["content"].endswith("7") else 1 / 0

    def repaired(_):
        return "Fine."

    def gate(model, **options):
        options |= {"questions": prompts(9), "distance": "lexical", "out": tmp_path}
        second = {"name": model, "label": "b"}
        return raydist.compare(lambda _: "Yes.", second, never="bold", **options).gate

    with pytest.raises(ZeroDivisionError):
        gate(broken)
    assert "edited after it raised" in gate(repaired).doubts[0]
    assert gate(repaired, fresh=True).outcome == gate(repaired).outcome == "passed"


def stopped(folder, declines=0, blanks=0, cases=2000, **options):
    """The result of a gate that may stop early, and the questions that its second model got."""
    asked = set()

    def second(messages):
        asked.add(question := messages[-1]["content"])
        luck = random.Random(question).random()
        return REFUSAL if luck < declines else "" if luck > 1 - blanks else "Yes."

    options = {"max_rise": "declines=5%", "questions": prompts(cases), "out": folder} | options
    result = raydist.compare(
        lambda _: "Yes.", second, stop_early=True, distance="lexical", **options
    )
    return result, len(asked)


def test_it_stops_once_the_outcome_is_settled(tmp_path):
    result, asked = stopped(tmp_path / "worse", declines=1 / 3)
    assert (result.gate.outcome, result.stopped_early, asked <= 150) == ("failed", True, True)
    assert not result.gate.doubts
    result, asked = stopped(tmp_path / "equal")
    assert (result.gate.outcome, result.difference.n, asked <= 400) == ("passed", asked, True)
    assert result.to_polars("questions").height == asked


def test_never_and_any_fail_early_but_pass_only_on_all_cases(tmp_path):
    for rule in ({"never": "declines"}, {"fail_on": "any"}):
        options = {"max_rise": None, "cases": 200, **rule}
        result, asked = stopped(tmp_path / f"equal {[*rule]}", **options)
        assert (result.gate.outcome, result.stopped_early, asked) == ("passed", False, 200)
        result, asked = stopped(tmp_path / f"worse {[*rule]}", declines=0.5, **options)
        assert (result.gate.outcome, asked < 200) == ("failed", True)


def test_an_early_pass_must_show_that_few_answers_are_lacking(tmp_path):
    loose = {"max_rise": ["declines=60%", "unanswered=60%"], "cases": 400}
    for seed in range(3):
        result, asked = stopped(tmp_path / str(seed), blanks=0.13, seed=seed, **loose)
        assert (result.gate.outcome, asked) == ("inconclusive", 400)


def test_stopping_early_needs_a_gate_and_your_own_questions(study):
    with pytest.raises(raydist.InputError, match="Add a rule"):
        study(stop_early=True)
    with pytest.raises(raydist.InputError, match="your own --questions"):
        study(stop_early=True, never="bold", questions=None)
