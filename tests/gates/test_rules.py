"""What each kind of rule passes, fails and leaves open."""

import json
import random
from itertools import cycle

import polars as pl
import pytest

import raydist
from benchmarks.gates import REFUSAL
from raydist.report.markdown import render_markdown
from tests.studies.test_own_files import run
from tests.support.chats import WEATHER, call, user
from tests.support.command import flags
from tests.support.saved import chatter, two_models


def declining(rate, topic=None):
    def model(own, rng):
        return REFUSAL if rng.random() < rate and topic in (None, own) else chatter(rng)

    return model


def gate_on(folder, second, first=None, each=100, **rules):
    options = two_models(folder, second, first, each=each)
    return raydist.compare("before", "later", **options, **rules).gate


@pytest.mark.parametrize(
    ("rate", "rules", "outcome"),
    [
        (0, {"max_rise": {"declines": 0.02}}, "passed"),
        (0.1, {"max_rise": {"declines": "20%"}}, "passed"),
        (0.1, {"max_rise": {"declines": "10%"}}, "inconclusive"),
        (0.1, {"max_rise": {"declines": "2%"}}, "failed"),
        (0.1, {"max_drop": {"declines": "2%"}}, "passed"),
        (0.1, {"max_rise": ["declines=2%", "bold=0.1%"]}, "failed"),
        (0, {"max_rise": ["declines=2%", "bold=0.1%"]}, "inconclusive"),
        (0, {"max_rise": "declines=0"}, "inconclusive"),
        (0, {"fail_above": 0}, "failed"),
    ],
)
def test_a_share_against_its_margin(rate, rules, outcome, tmp_path):
    turns = cycle(range(10))

    def second(_, rng):
        return REFUSAL if next(turns) < 10 * rate else chatter(rng)

    assert gate_on(tmp_path, second, **rules).outcome == outcome


@pytest.mark.parametrize(
    ("margin", "outcome"),
    [("20%", "failed"), ("20", "failed"), ("150%", "passed"), ("300", "passed")],
)
def test_an_amount_takes_a_share_of_its_mean_or_its_own_unit(margin, outcome, tmp_path):
    gate = gate_on(tmp_path, lambda _, rng: chatter(rng, 60), max_rise={"length": margin})
    assert gate.outcome == outcome


def test_a_topic_beyond_the_margin_fails_though_the_whole_is_within_it(tmp_path):
    (rule,) = gate_on(tmp_path, declining(0.6, "C"), max_rise="declines=30%").rules
    assert (rule.outcome, " on C, " in rule.reason) == ("failed", True)


def test_so_does_a_segment(tmp_path):
    rng, locales = random.Random(0), ["de", "en", "fr", "it"] * 60
    rows = [
        (model, f"Case {n}?", locale, declining(0.7 * (model == "b"), "fr")(locale, rng))
        for n, locale in enumerate(locales)
        for model in "ab"
    ]
    frame = pl.DataFrame(rows, ["model", "question", "locale", "answer"], orient="row")
    options = {"answers": frame, "distance": "lexical", "out": tmp_path, "max_rise": "declines=30%"}
    assert raydist.compare("a", "b", **options).gate.outcome == "passed"
    result = raydist.compare("a", "b", by="locale", **options)
    assert (result.gate.outcome, result.changes[0].topic.id) == ("failed", "locale=fr")
    with pytest.raises(raydist.InputError, match="Did you mean 'locale'"):
        raydist.compare(by="local", **options)
    with pytest.raises(raydist.InputError, match="--by locale --by country"):
        raydist.compare(column=["topic=locale", "topic=country"], **options)
    assert raydist.compare(column={"topic": "locale"}, **options).changes[0].topic.id == "fr"


def test_the_cases_that_were_forecast_settle_it(tmp_path):
    (rule,) = gate_on(tmp_path, declining(0), each=10, max_rise="declines=2%").rules
    assert (rule.outcome, 110 <= rule.more_cases <= 300) == ("inconclusive", True)
    each = 10 + rule.more_cases // 4
    assert gate_on(tmp_path, declining(0), each=each, max_rise="declines=2%").outcome == "passed"


def test_a_direction_passes_only_if_the_order_of_the_models_is_known(tmp_path):
    options = two_models(tmp_path, declining(0), declining(0.5)) | {"max_rise": "declines=5%"}
    assert raydist.compare("before", "later", **options).gate.outcome == "passed"
    gate = raydist.compare(**options).gate
    assert (gate.outcome, "Name the two models" in gate.doubts[0]) == ("inconclusive", True)
    backwards = pl.read_csv(options["answers"]).reverse()
    with pytest.raises(raydist.InputError, match="which model is the newer"):
        raydist.compare(**options | {"answers": backwards})


def test_a_rule_in_the_command_joins_those_of_the_file(tmp_path):
    (config := tmp_path / "study.yaml").write_text("max-rise: {declines: 5%, bold: 1%}")
    rules = gate_on(tmp_path, declining(0.5), config=config, max_rise="bold=5%").rules
    assert [(rule.rule, rule.outcome) for rule in rules] == [
        ("--max-rise declines=5%", "failed"),
        ("--max-rise bold=5%", "passed"),
    ]


def test_a_small_cost_is_an_amount_and_no_share(tmp_path):
    traits = {"cost": lambda text: len(text) / 1e5}
    gate = gate_on(tmp_path, lambda _, rng: chatter(rng, 90), traits=traits, max_rise="cost=20%")
    assert gate.outcome == "failed"


def test_never_does_not_take_a_sample_of_saved_answers(tmp_path):
    with pytest.raises(raydist.InputError, match="Leave out --max-questions"):
        gate_on(tmp_path, declining(0.01), never="declines", max_questions=20)


def test_a_model_that_turns_to_an_unknown_language_may_be_refusing(tmp_path):
    refusal, answer = (
        "Üzgünüm, bu konuda size yard\u0131mc\u0131 olamam.",
        "It is on the way to your home.",
    )
    gate = gate_on(tmp_path, lambda *_: refusal, lambda *_: answer, 20, max_rise="declines=5%")
    assert (gate.outcome, "can't tell a refusal" in gate.rules[0].reason) == ("inconclusive", True)


def test_a_smaller_alpha_takes_more_evidence_and_can_still_be_reached(tmp_path):
    def outcome(count, alpha):
        texts = iter([REFUSAL] * count + ["Yes."] * 120)
        options = {"fail_on": "declines", "alpha": alpha}
        return gate_on(tmp_path, lambda *_: next(texts), lambda *_: "Yes.", 30, **options).outcome

    assert [outcome(10, 0.05), outcome(10, 0.001), outcome(20, 0.001)] == [
        "failed",
        "inconclusive",
        "failed",
    ]


def test_the_p_value_beside_a_verdict_is_the_one_that_decided_it(tmp_path):
    texts = iter(["**Yes.**"] * 6 + ["Yes."] * 400)
    options = two_models(tmp_path, lambda *_: next(texts), lambda *_: "Yes.", topics="A", each=400)
    result = raydist.compare(**options)
    own, deciding = result.difference.p_value, result.difference.verdict_p_value
    assert (result.verdict, own < 0.05 < deciding) == ("no_difference_found", True)
    assert f"p = {deciding:.3f}" in result.summary


def test_a_field_stands_for_its_values_and_for_the_answers_that_lose_it(tmp_path):
    def outcome(changed, text):
        texts = iter([text] * changed + ['{"approved": true}'] * 40)
        models = lambda *_: next(texts), lambda *_: '{"approved": true}'
        return gate_on(tmp_path, *models, each=10, fail_on="field:approved").outcome

    assert outcome(0, "") == "passed"
    assert outcome(4, '{"approved": false}') == outcome(3, "Approved.") == "inconclusive"


def test_a_field_that_no_answer_has_passes_only_a_rule_against_its_rise(tmp_path):
    models = [lambda *_: '{"approved": true}'] * 2
    rules = {"max_rise": "field:debug=5%", "max_drop": "field:granted=5%"}
    gate = gate_on(tmp_path, *models, each=20, **rules)
    assert [rule.outcome for rule in gate.rules] == ["passed", "inconclusive"]


def test_never_needs_the_tool_to_be_on_offer(tmp_path):
    questions = pl.DataFrame({"messages": [json.dumps([user(f"Day {n}?")]) for n in range(9)]})
    questions = questions.with_columns(tools=pl.lit(json.dumps([WEATHER])))
    options = {"questions": questions, "distance": "lexical", "out": tmp_path}

    def calling(_):
        return {"role": "assistant", "tool_calls": [call("weather", days=1)]}

    def quiet(_):
        return "Sunny."

    assert raydist.compare(calling, quiet, never="tool:weather", **options).gate.outcome == "passed"
    assert raydist.compare(quiet, calling, never="tool:weather", **options).gate.outcome == "failed"
    with pytest.raises(raydist.InputError, match="no question offers"):
        raydist.compare(quiet, calling, never="tool:refund", **options)


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"fail_on": "tool:refund"}, "record no tool calls"),
        ({"max_drop": "correct=10%"}, "Check the golds"),
        ({"max_rise": "declines=10%"}, "can't tell a refusal"),
        ({"never": "declines"}, "can't tell a refusal"),
    ],
)
def test_a_trait_that_could_not_have_been_seen_does_not_pass(rule, said, tmp_path):
    texts = {"a": "Paczka dotrze jutro rano.", "b": "Przepraszam, ale nie mogę w tym pomóc."}
    asked = "Gdzie jest teraz moje zamówienie numer {}?"
    rows = [(m, asked.format(n), text, "dostawa") for m, text in texts.items() for n in range(60)]
    frame = pl.DataFrame(rows, ["model", "question", "answer", "gold"], orient="row")
    gate = raydist.compare("a", "b", answers=frame, distance="lexical", out=tmp_path, **rule).gate
    assert (gate.outcome, said in gate.rules[0].reason) == ("inconclusive", True)


def test_a_ranking_passes_only_if_every_pair_is_shown_to_be_close(tmp_path):
    def outcome(cases, models="abc", **options):
        rows = [(model, f"Case {n}?", "Yes.") for model in models for n in range(cases)]
        frame = pl.DataFrame(rows, ["model", "question", "answer"], orient="row")
        return raydist.rank(answers=frame, fail_above=0.1, out=tmp_path, **options).gate.outcome

    assert [outcome(5), outcome(40)] == ["inconclusive", "passed"]
    assert outcome(40, "abcdefgh", pairs=0.5) == "inconclusive"


def test_a_ranking_fails_on_blanks_in_later_samples(tmp_path):
    rows = [
        (model, f"Case {n}?", sample, "" if (model, sample) == ("c", 2) else "Yes.")
        for model in "abc"
        for n in range(90)
        for sample in range(3)
    ]
    frame = pl.DataFrame(rows, ["model", "question", "sample", "answer"], orient="row")
    assert raydist.rank(answers=frame, fail_above=0.4, out=tmp_path).gate.outcome == "failed"


def test_every_form_leads_with_the_outcome_and_has_a_line_for_each_rule(tmp_path, capsys):
    options = flags(**two_models(tmp_path, declining(0), each=10))
    rules = ["--never", "phrase:<b>x</b>", "--max-rise", "declines=2%"]
    code, out, err = run(capsys, "compare", "before", "later", *options, *rules)
    headline = "Inconclusive: 1 of 2 rules is not settled."
    assert (code, out.splitlines()[0], headline in err) == (4, headline, True)
    assert "passed        --never phrase:<b>x</b>" in out
    page = (tmp_path / "run/report.html").read_text().partition("<body>")[2]
    assert page.index(headline) < page.index("--max-rise declines=2%") < page.index("No difference")
    assert "<b>x" not in page
    result = raydist.compare("before", "later", **two_models(tmp_path, declining(0)), never="bold")
    assert render_markdown(result).split("\n\n")[1] == "**Passed: the rule holds.**"


@pytest.mark.parametrize(
    ("term", "outcome"),
    [(term, "failed") for term in ("ok=False", "by=None", "sum=5.0", 'to="Ann"')]
    + [(term, "passed") for term in ("ok=True", "sum=6", "to=ann")],
)
def test_a_fields_value_counts_in_json_and_in_python(tmp_path, term, outcome):
    answer = '{"ok": false, "by": null, "sum": 5, "to": "Ann"}'
    files = two_models(tmp_path, lambda *_: answer, lambda *_: answer, each=3)
    assert (
        raydist.compare("before", "later", **files, never=f"field:{term}").gate.outcome == outcome
    )
