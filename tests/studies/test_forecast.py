import pytest

import raydist
from raydist.report.forecast import render_forecast
from tests.support.saved import help_desk


@pytest.fixture(autouse=True)
def _nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not (tmp_path / "runs").exists()


def test_a_dry_run_shows_prompts_hosts_and_costs_and_calls_nothing(endpoint, tiny):
    api = endpoint.spec("big", ",system=Be brief")
    forecast = raydist.compare(
        api, tiny, writer="openai:w,base_url=http://127.0.0.1:9/v1", budget=100, dry_run=True
    )
    assert [(e.role, e.calls) for e in forecast.expected] == [
        ("writes", 650),
        *[("answers", 1300)] * 2,
    ]
    assert forecast.expected[1].completion_tokens == 1300 * 256
    assert list(forecast.hosts) == ["127.0.0.1:9", endpoint.url.split("/")[2]]
    shown = render_forecast(forecast)
    for piece in (
        "Conditions: ",
        "system: Be brief",
        "<s>[the written question]",
        "can't be coupled",
    ):
        assert piece in shown
    assert not endpoint.calls


def test_a_judge_and_saved_answers(endpoint, tiny, tmp_path):
    answers = help_desk(tmp_path)
    (judge,) = raydist.winrate(answers=answers, judge=endpoint.spec("j"), dry_run=True).expected
    assert (judge.role, judge.calls) == ("judges", 160)
    assert not raydist.rank(answers=answers, dry_run=True).expected
    (tmp_path / "q.csv").write_text("question,gold\n1+1?,2")
    scores = raydist.score(tiny, f"{tiny},quant=nf4", questions="q.csv", dry_run=True)
    assert (scores.coupled, scores.hosts) == (True, {})


def test_a_proxy_is_listed_without_its_login(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://user:secret@proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", "near.invalid")
    hosts = ["far.invalid", "near.invalid", "127.0.0.1:9"]
    models = [f"openai:m{n},base_url=http://{host}/v1" for n, host in enumerate(hosts)]
    found = raydist.compare(*models[:2], writer=models[2], distance="lexical", dry_run=True).hosts
    assert found.keys() == {*hosts, "proxy.invalid:3128"}
    assert found["proxy.invalid:3128"] == "as a proxy, questions, for m0"
