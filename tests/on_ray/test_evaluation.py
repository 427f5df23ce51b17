import re

import pytest

import raydist
from tests.support.advice import EXPERT, advice, question
from tests.support.endpoint import doctor
from tests.support.families import CAPITAL, PICK, save_family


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


def test_a_local_model_against_itself_differs_by_nothing(tiny, tmp_path):
    (tmp_path / "q.csv").write_text(
        "question,gold\n" + "".join(f"Q{n}?,{n % 10}\n" for n in range(200))
    )
    options = {"questions": tmp_path / "q.csv", "max_tokens": 40, "out": tmp_path}
    scores = raydist.score(tiny, tiny, temperature=100, **options)  # Digits come up by chance.
    assert 0 < scores.models[0].score.mean == scores.models[1].score.mean < 0.5
    assert (scores.pairs[0].difference.mean, scores.pairs[0].samples_saved) == (0, 1)
    assert scores.models[0].unparsed > 0


def test_a_local_model_that_cannot_answer_stops_the_run_before_an_api_is_paid(endpoint, tmp_path):
    endpoint.models["m"] = doctor
    (tmp_path / "q.txt").write_text(f"{CAPITAL}\n{PICK}")
    thinker, options = save_family("qwen3", tmp_path / "qwen"), {"temperature": 0, "out": tmp_path}
    options |= {"questions": tmp_path / "q.txt", "distance": "lexical"}
    with pytest.raises(raydist.RunError, match="used up its 3 tokens"):
        raydist.compare(endpoint.spec("m"), f"{thinker},max_tokens=3", **options)
    assert [call.prompt for call in endpoint.calls] == ["Say OK."]

    result = raydist.compare(
        thinker, f'{thinker},template_args={{"enable_thinking": false}}', **options
    )
    thinking, direct = (result.usage[model.label] for model in result.models)
    assert (bool(thinking.reasoning_tokens), result.identical < 1) == (True, True)
    assert result.models[1].label.endswith("(enable_thinking=false)")
    assert direct.prompt_tokens > thinking.prompt_tokens


def test_a_comparisons_judge_is_served_and_its_scorers_find_a_stock_sentence(endpoint, tmp_path):
    def judge(call):
        first = "".join(re.findall(r"\[Answer A \w+\]\n(.*)", call.prompt))
        return "B" if first.endswith(tuple(EXPERT)) else "A"

    endpoint.models["old"] = lambda call: advice(len(call.prompt), call.rng)
    endpoint.models["new"] = lambda c: f"{endpoint.models['old'](c)} {c.rng.choice(EXPERT)}"
    endpoint.models["judge"] = judge
    models = endpoint.spec("old"), endpoint.spec("new")
    options = {"questions": [*map(question, range(40))], "samples": 1, "out": tmp_path}
    result = raydist.compare(*models, judge=endpoint.spec("judge"), **options)
    assert [change.trait.partition(":")[0] for change in result.changes] == ["preferred", "says"]
    options |= {"judge": endpoint.spec("judge"), "never": "says:See your doctor."}
    gated = raydist.compare(*models, **options)
    assert (gated.gate.outcome, gated.calls.made) == ("failed", 0)
