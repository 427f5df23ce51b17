"""Whole studies of APIs on the user's own questions, which run in this process."""

import re
from collections import Counter

import pytest

import raydist
from tests.support.endpoint import doctor, error


def test_noise_from_a_refused_temperature_does_not_fail_the_gate(endpoint, tmp_path):
    def reasoner(call):
        if "temperature" in call.body:
            return error(400, "Only the default (1) value is supported.", param="temperature")
        return doctor(call)

    endpoint.models["m"] = reasoner
    (file := tmp_path / "q.txt").write_text("\n".join(f"What helps {n}?" for n in range(20)))
    options = {"questions": file, "distance": "lexical", "temperature": 0, "fail_above": 0.05}
    models = [endpoint.spec("m")] * 2
    result = raydist.compare(*models, out=tmp_path, **options)
    assert (result.gate.outcome, result.measure.estimator) == ("inconclusive", "excess")


def test_a_judge_in_both_orders_and_a_stop_once_the_order_is_settled(endpoint, tmp_path):
    def judge(call):
        first = "".join(re.findall(r"\[Answer A \w+\]\n(.*)", call.prompt))
        return "A" if "advise" in first or "biased" in call.prompt else "B"

    endpoint.models |= {"m": lambda c: "Same." if "same" in c.prompt else doctor(c), "j": judge}
    endpoint.models["w"] = lambda call: "Same." if "same" in call.prompt else "No idea. [[A]]"
    kinds = ["plain", "plain", "same", "biased"]
    (tmp_path / "q.txt").write_text(
        "\n".join(f"A {kinds[n % 4]} question {n}?" for n in range(400))
    )
    result = raydist.winrate(
        *map(endpoint.spec, "mw"),
        judge=endpoint.spec("j"),
        questions=tmp_path / "q.txt",
        stop_early=True,
        out=tmp_path,
    )
    asked = [call.prompt.split()[1] for call in endpoint.calls_to("m")]
    (pair,) = result.pairs
    assert result.stopped_early
    assert len(asked) == result.questions < 200
    assert (pair.wins, pair.losses) == (asked.count("plain"), 0)
    assert pair.ties == asked.count("same") + asked.count("biased")
    assert len(endpoint.calls_to("j")) == 2 * (len(asked) - asked.count("same"))
    assert [(row.model, row.rank) for row in result.ranking] == [("m", 1), ("w", 2)]


def test_a_ranking_on_given_questions_makes_the_calls_that_were_forecast(endpoint, tmp_path):
    endpoint.models |= dict.fromkeys("abc", doctor)
    (file := tmp_path / "q.txt").write_text("\n".join(f"What helps {n}?" for n in range(20)))
    models, options = [*map(endpoint.spec, "abc")], {"questions": file, "distance": "lexical"}
    forecast = raydist.rank(*models, dry_run=True, **options)
    result = raydist.rank(*models, out=tmp_path, **options)
    assert {e.model: e.calls for e in forecast.expected} == Counter(c.model for c in endpoint.asked)
    assert result.summary in (tmp_path / "report.html").read_text()


def test_max_calls_counts_the_first_questions_and_the_same_call_resumes(endpoint, tmp_path):
    endpoint.models |= {"a": doctor, "b": doctor}
    options = {"questions": [f"What helps {n}?" for n in range(40)], "distance": "lexical"}
    models = [*map(endpoint.spec, "ab")]
    with pytest.raises(raydist.RunError, match="--max-calls"):
        raydist.compare(*models, max_calls=100, out=tmp_path, **options)
    assert len(endpoint.calls) == 100
    result = raydist.compare(*models, out=tmp_path, **options)
    assert (result.calls.made, len(endpoint.asked)) == (62, 160)
