import re

import pytest

import raydist
from tests.support.advice import EXPERT, advice, question
from tests.support.endpoint import doctor
from tests.support.families import CAPITAL, PICK, save_family
from tests.support.workers import directly


def test_a_local_model_against_itself_differs_by_nothing(tiny, tmp_path):
    (tmp_path / "q.csv").write_text(
        "question,gold\n" + "".join(f"Q{n}?,{n % 10}\n" for n in range(200))
    )
    options = {"questions": tmp_path / "q.csv", "max_tokens": 40, "out": tmp_path}
    scores = directly("score", tiny, tiny, temperature=100, **options)  # Digits come up by chance.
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

    result = directly(
        "compare", thinker, f'{thinker},template_args={{"enable_thinking": false}}', **options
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
